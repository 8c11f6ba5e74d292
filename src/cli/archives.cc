#include "cli/archives.h"

#include <future>

#include "base/errors.h"
#include "base/json_writer.h"
#include "serving/metrics.h"
#include "serving/signals.h"

namespace inferry::cli {
namespace {

using serving::Archive;
using serving::Reply;
using serving::ServiceInput;

std::future<Reply> ask(serving::Service& service, const Item& item) {
  const auto promise = std::make_shared<std::promise<Reply>>();
  const auto prepare = [&service, &item] {
    if (item.failure) throw Error(*item.failure);
    const char* const type = item.file.empty() ? "text/plain" : "";
    // A 1.x handler may look under either name.
    if (service.inputs().empty())
      return serving::Call{.fields = {{"body", item.bytes, type}, {"data", item.bytes, type}}};
    const auto& [name, kind] = service.inputs().front();
    return serving::Call{.fields = {{name, item.bytes, kind == ServiceInput::Kind::list ? "application/json" : ""}}};
  };
  service.pool().submit({prepare, [promise](Reply reply) { promise->set_value(std::move(reply)); }});
  return promise->get_future();
}

// Returns whether the item was answered.
bool print_reply(const Item& item, const Reply& reply) {
  const bool answered = reply.outcome == Reply::Outcome::answered && reply.status < 400;
  JsonWriter json;
  json.begin_object();
  answered ? json.key("prediction").raw(reply.body) : json.field("error", reply.body);
  if (!answered || item.from_folder) {
    if (!item.file.empty()) json.field("file", item.file);
    if (item.line > 0) json.field("line", item.line);
  }
  fmt::print("{}\n", json.end_object().take());
  return answered;
}

serving::Loader loader_of_files(const Archive& archive) {
  return [archive, files = archive.model_files()](serving::LoadOrder order) {
    order.path = order.base = files.path;
    order.read.weights = files.weights;
    return serving::load_with_engine(order);
  };
}

// Nothing if the handler runs without a model, or with one that inferry cannot read.
serving::Loader loader_of_handler(const protocols::mms::RegisteredModel& model) {
  try {
    return [cached = model.service.model()](const serving::LoadOrder& order) {
      return serving::ServedModel{cached.format, cached.compiled, std::nullopt, order.settings};
    };
  } catch (const Error& error) {
    log(serving::LogLevel::info, fmt::format("'{}' takes no tensors: {}", model.options.name, error.cause()));
    return nullptr;
  }
}

}  // namespace

CallArguments unpacked(CallArguments call) {
  ModelArguments& model = call.model;
  if (!serving::is_archive(model.path)) return call;
  try {
    model.archive = std::make_shared<const Archive>(model.path);
    const serving::ModelFiles files = model.archive->model_files();
    model.path = files.path;
    if (model.read.weights.empty()) model.read.weights = files.weights;
  } catch (const Error& error) {
    throw serving::naming_archive(error, model.path);
  }
  return call;
}

bool has_handler(const ModelArguments& model) { return model.archive && !model.archive->manifest().handler.empty(); }

void run_handler(const CallArguments& call, const ItemArguments& items) {
  if (!items.drawing.empty()) throw invalid("--draw needs a pipeline, but the archive has a handler");
  serving::configure_log({});
  const Archive& archive = *call.model.archive;
  serving::Service service(archive,
                           {.name = archive.manifest().name,
                            .dialect = serving::Generation::zero,
                            .explains_errors = true,
                            .allow_python = call.allow_python,
                            .compile = call.compile,
                            .pool = {.queue_length = SIZE_MAX, .timeout = serving::PoolOptions::kLongestTimeout}});
  if (service.inputs().size() > 1) {
    throw invalid("the archive takes {} inputs, but an item is one", service.inputs().size()).with_remedy("Serve it.");
  }
  service.start();

  const bool takes_files =
      service.inputs().empty() ? items.texts.empty() : service.inputs()[0].kind == ServiceInput::Kind::picture;
  size_t count = 0;
  size_t failures = 0;
  for_each_batch(items, takes_files ? ItemKind::picture : ItemKind::text, [&](const std::vector<Item>& batch) {
    std::vector<std::future<Reply>> replies;
    replies.reserve(batch.size());
    for (const Item& item : batch) replies.push_back(ask(service, item));
    // The workers read the items, so all must be done with before anything can throw.
    for (const std::future<Reply>& reply : replies) reply.wait();
    for (size_t i = 0; i < batch.size(); ++i) failures += print_reply(batch[i], replies[i].get()) ? 0 : 1;
    count += batch.size();
    std::fflush(stdout);
  });
  if (failures > 0)
    throw invalid("{} of {} items failed", failures, count).with_remedy("Their lines give the reasons.");
}

std::shared_ptr<protocols::mms::Registry> load_archives(const ServeArguments& arguments,
                                                        serving::ServerOptions& options) {
  serving::catch_stop_signals();
  const auto archives = std::make_shared<protocols::mms::Registry>();
  const size_t length = options.repository.settings.length;
  serving::ServiceOptions service{.explains_errors = true,
                                  .allow_python = arguments.allow_python,
                                  .compile = options.repository.compile,
                                  .pool = {.queue_length = length > 0 ? length : serving::kDefaultQueueLength,
                                           .timeout = options.timeout,
                                           .queue_timeout = options.timeout,
                                           .log_requests = options.repository.log_requests}};
  options.metrics = std::make_shared<serving::Metrics>();
  std::vector<serving::ModelConfig> kept;
  for (serving::ModelConfig& model : options.models) {
    const bool is_archive = serving::is_archive(model.path);
    try {
      if (is_archive) {
        if (std::ranges::count(options.models, model.name, &serving::ModelConfig::name) > 1) {
          throw invalid("another model is named '{}' too", model.name).with_remedy("Give each as NAME=PATH.");
        }
        const Archive archive(model.path);
        service.name = model.name;
        service.pool.metrics = options.metrics->of_model(model.name);
        model.layout = serving::ModelConfig::Layout::fixed;
        model.loader = archive.manifest().handler.empty()
                           ? loader_of_files(archive)
                           : loader_of_handler(*archives->load(archive, service, arguments.python_workers));
      }
    } catch (const Error& error) {
      throw serving::naming_archive(error, model.path);
    }
    if (!is_archive || model.loader) kept.push_back(model);
  }
  options.models = std::move(kept);
  return archives->all().empty() ? nullptr : archives;
}

}  // namespace inferry::cli
