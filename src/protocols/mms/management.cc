#include "protocols/mms/management.h"

#include <fmt/chrono.h>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/json_writer.h"
#include "protocols/json_reader.h"
#include "protocols/mms/replies.h"

namespace inferry::protocols::mms {
namespace {

constexpr int kLongestPage = 100;
constexpr size_t kLongestJson = size_t{64} << 10;

// From the query, or from a JSON body.
class Parameters {
 public:
  explicit Parameters(const HttpRequest& request) {
    for (auto& [name, value] : request.query()) values_.emplace(std::move(name), std::move(value));
  }

  void replace_with_json(std::string& body) {
    if (body.size() > kLongestJson) throw bad_request("The body is too long.");
    values_.clear();
    read_json(body, [&](JsonObject object) {
      for (auto field : object) {
        const std::string name(field.unescaped_key().value());
        JsonValue value = field.value();
        if (starts_with(value, 'n')) continue;
        const bool is_text = starts_with(value, '"');
        const std::string_view token = is_text ? as_string(value, name) : value.raw_json_token();
        values_[name] = is_text ? token : token.substr(0, token.find_first_of(" \t\r\n"));
      }
    });
  }

  std::string text(const std::string& name) const { return values_.contains(name) ? values_.at(name) : ""; }

  // As in Multi Model Server, what is not a number counts as absent.
  int number(const std::string& name, int fallback) const { return to_number<int>(text(name)).value_or(fallback); }

  bool flag(const std::string& name, bool fallback) const {
    return values_.contains(name) ? transport::same_token(text(name), "true") : fallback;
  }

 private:
  std::map<std::string, std::string> values_;
};

HttpResponse list_models(const Registry& registry, const Parameters& parameters) {
  const int asked = parameters.number("limit", kLongestPage);
  const int64_t first = std::max(parameters.number("next_page_token", 0), 0);
  const int64_t last = first + (asked < 0 || asked > kLongestPage ? kLongestPage : asked);
  const std::vector<ModelPointer> models = registry.all();
  JsonWriter json;
  json.begin_object();
  if (last <= std::ssize(models)) json.field("nextPageToken", std::to_string(last));
  json.key("models").begin_array();
  for (int64_t i = first; i < std::min<int64_t>(last, std::ssize(models)); ++i) {
    const RegisteredModel& model = *models[static_cast<size_t>(i)];
    json.begin_object().field("modelName", model.options.name).field("modelUrl", model.url).end_object();
  }
  return json_response(json.end_array().end_object().take());
}

std::string timestamp(std::chrono::system_clock::time_point time) {
  const auto milliseconds = std::chrono::duration_cast<std::chrono::milliseconds>(time.time_since_epoch()).count();
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(time)), milliseconds % 1000);
}

HttpResponse describe_model(RegisteredModel& model) {
  const std::vector<serving::WorkerStatus> workers = model.service.pool().workers();
  JsonWriter json;
  json.begin_object().field("modelName", model.options.name);
  if (!model.manifest.version.empty()) json.field("modelVersion", model.manifest.version);
  json.field("modelUrl", model.url);
  if (!model.manifest.engine.empty()) json.field("engine", model.manifest.engine);
  json.field("runtime", model.manifest.runtime);
  json.field("minWorkers", workers.size()).field("maxWorkers", model.most_workers.load());
  json.field("batchSize", model.options.pool.batch_size).field("maxBatchDelay", model.options.pool.batch_delay.count());
  json.field("loadedAtStartup", model.at_startup).key("workers").begin_array();
  for (const serving::WorkerStatus& worker : workers) {
    json.begin_object().field("id", std::to_string(worker.id)).field("startTime", timestamp(worker.started));
    json.field("status", worker.ready ? "READY" : "UNLOADING");
    json.field("gpu", model.options.compile.device.starts_with("gpu"));
    json.field("memoryUsage", worker.memory_bytes).end_object();
  }
  return json_response(json.end_array().end_object().take());
}

void check_worker_count(int count) {
  if (count > serving::WorkerPool::kMostWorkers) {
    throw bad_request(fmt::format("A model may have at most {} workers.", serving::WorkerPool::kMostWorkers));
  }
}

void scale(RegisteredModel& model, int least, int most) {
  model.most_workers = most;
  model.service.pool().resize(least);
}

HttpResponse scaling_begun() { return status_response("Processing worker updates...", 202); }

HttpResponse await_workers(RegisteredModel& model) {
  if (const std::optional<Error> failure = model.service.pool().settle()) {
    throw Refusal(500, "InternalServerException", fmt::format("Failed to start workers: {}", failure->what()));
  }
  return status_response("Workers scaled");
}

void unregister(Registry& models, const std::string& name) {
  const ModelPointer model = models.remove(name);
  if (!model) throw model_not_found(name);
  scale(*model, 0, 0);
  model->service.pool().settle();
}

using Work = std::function<HttpResponse()>;

Work plan_registration(ModelStore& store, HttpRequest& request) {
  Parameters parameters(request);
  const std::string_view type = request.header("Content-Type").value_or("");
  const bool is_json = transport::same_token(type.substr(0, type.find(';')), "application/json");
  if (is_json) parameters.replace_with_json(request.body);

  Registration wanted{parameters.text("url"), parameters.text("model_name"), parameters.text("handler"),
                      parameters.text("runtime"), store.options().service.pool};
  if (wanted.url.empty()) throw bad_request("Parameter url is required.");
  if (const std::string& runtime = wanted.runtime;
      !runtime.empty() && runtime != "python" && runtime != "python2" && runtime != "python3") {
    throw bad_request("Invalid RuntimeType value: " + runtime);
  }
  wanted.pool.batch_size = static_cast<size_t>(std::max(parameters.number("batch_size", 1), 1));
  wanted.pool.batch_delay = std::chrono::milliseconds(std::max(parameters.number("max_batch_delay", 100), 0));
  // A query gives it in minutes.
  if (const int timeout = parameters.number("response_timeout", 0); timeout > 0) {
    wanted.pool.timeout = std::min(std::chrono::duration<double>(timeout * (is_json ? 1.0 : 60.0)),
                                   serving::PoolOptions::kLongestTimeout);
  }
  const int workers = parameters.number("initial_workers", store.options().default_workers.value_or(0));
  check_worker_count(workers);

  return [&store, wanted, workers, synchronous = parameters.flag("synchronous", true)] {
    const ModelPointer model = store.add(wanted);
    if (workers <= 0) return status_response(fmt::format("Model \"{}\" registered", model->options.name));
    scale(*model, workers, workers);
    try {
      return synchronous ? await_workers(*model) : scaling_begun();
    } catch (const Refusal&) {
      if (store.models().find(model->options.name) == model) unregister(store.models(), model->options.name);
      throw;
    }
  };
}

}  // namespace

void route_management(ModelStore& store, const Manage& manage, HttpRequest& request, const std::string* name,
                      const Respond& respond) {
  const auto later = [&](Work work) {
    manage([work = std::move(work), respond] {
      try {
        respond(work());
      } catch (const std::exception&) {
        respond(current_error_response());
      }
    });
  };
  const auto named_model = [&] {
    ModelPointer model = store.models().find(*name);
    if (!model) throw model_not_found(*name);
    return model;
  };

  if (request.method == "GET") {
    respond(name == nullptr ? list_models(store.models(), Parameters(request)) : describe_model(*named_model()));
  } else if (request.method == "POST" && name == nullptr) {
    later(plan_registration(store, request));
  } else if (request.method == "PUT" && name != nullptr) {
    const Parameters parameters(request);
    const int least = parameters.number("min_worker", 1);
    const int most = parameters.number("max_worker", least);
    if (most < least) throw bad_request("max_worker cannot be less than min_worker.");
    check_worker_count(least);
    const ModelPointer model = named_model();
    scale(*model, least, most);
    parameters.flag("synchronous", false) ? later([model] { return await_workers(*model); }) : respond(scaling_begun());
  } else if (request.method == "DELETE" && name != nullptr) {
    later([&store, model_name = *name] {
      unregister(store.models(), model_name);
      return status_response(fmt::format("Model \"{}\" unregistered", model_name));
    });
  } else {
    throw method_not_allowed();
  }
}

}  // namespace inferry::protocols::mms
