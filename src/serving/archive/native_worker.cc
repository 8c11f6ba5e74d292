#include "serving/archive/native_worker.h"

#include <fmt/format.h>

#include "base/errors.h"
#include "base/json_indent.h"
#include "base/json_writer.h"
#include "serving/log.h"
#include "serving/request.h"

namespace inferry::serving {
namespace {

using Outcome = Reply::Outcome;
using AnswerCall = std::function<Reply(const Call&, const RunOptions&)>;

class NativeWorker final : public Worker {
 public:
  explicit NativeWorker(const AnswerCall& answer) : answer_(answer) {}

  std::vector<Reply> answer(std::span<const Call> calls, Deadline deadline) override {
    std::vector<Reply> replies;
    for (const Call& call : calls) {
      try {
        replies.push_back(answer_(call, {.deadline = deadline}));
      } catch (const std::exception&) {
        replies.push_back(reply_to(current_error()));
      }
    }
    return replies;
  }

 private:
  static Reply reply_to(const Error& error) {
    if (error.status() == Status::deadline_exceeded) return {Outcome::timed_out, 504, error.what()};
    if (error.status() == Status::internal) return {Outcome::failed, 500, error.what()};
    return {Outcome::refused, 400, error.what()};
  }

  const AnswerCall& answer_;
};

MakeWorker native_workers(AnswerCall answer) {
  return [answer = std::move(answer)](const std::stop_token&, const std::function<void()>&) {
    return std::make_unique<NativeWorker>(answer);
  };
}

std::string_view item_for(const Call& call, const std::string& input, size_t input_count) {
  const Field* const field = call.field_for(input, input_count == 1);
  if (field == nullptr) {
    throw invalid("the request has no field named '{}'", input)
        .with_remedy(fmt::format("Send it as `curl -F {}=@FILE` does.", input));
  }
  return field->content;
}

struct StockAnswer {
  StockService service;
  StockRunner runner;
  StockManners manners;
  std::string model_name;

  Reply operator()(const Call& call, const RunOptions& options) const {
    std::vector<std::string_view> items;
    std::optional<Prepared> prepared;
    try {
      for (const DeclaredInput& input : runner.inputs()) {
        items.push_back(item_for(call, input.name, runner.inputs().size()));
      }
      prepared = runner.prepare(items);
      return reply_with(runner.run(*prepared, items.front(), options));
    } catch (const Error& error) {
      const bool bad_item = !prepared;
      if (manners.explains_errors || error.status() == Status::deadline_exceeded) throw;
      if (bad_item && service == StockService::lists && manners.wrapped) throw;
      log(LogLevel::warning, error.what(), {{"model", model_name}});
      if (bad_item && service == StockService::classify && manners.generation == Generation::one && !manners.wrapped) {
        return {.body = items.empty() || items.front().empty() ? "Empty image input" : "Corrupted image input"};
      }
      return {Outcome::failed, 503, "Prediction failed"};
    }
  }

  Reply reply_with(std::vector<std::string> results) const {
    const auto list = [&] { return fmt::format("[{}]", fmt::join(results, ",")); };
    if (service == StockService::detect && manners.generation == Generation::one) results = {list()};
    if (manners.wrapped && manners.generation == Generation::zero) {
      if (service != StockService::lists) return {.body = list()};
      for (std::string& text : results) text = JsonWriter().value(text).take();
      return {.body = list()};
    }
    if (results.size() != 1) return {Outcome::failed, 503, "number of batch response mismatched"};
    return {.body = service == StockService::lists || manners.wrapped ? results.front() : indent_json(results.front())};
  }
};

}  // namespace

MakeWorker pipeline_workers(Pipeline pipeline) {
  return native_workers([pipeline = std::move(pipeline)](const Call& call, const RunOptions& options) {
    const std::vector<std::string> inputs = pipeline.input_names();
    Items items;
    for (const std::string& input : inputs) items.emplace(input, item_for(call, input, inputs.size()));
    return Reply{.body = to_json(pipeline.run(items, options)), .headers = {{"Content-Type", "application/json"}}};
  });
}

MakeWorker stock_workers(StockService service, StockRunner runner, const StockManners& manners,
                         std::string model_name) {
  return native_workers(StockAnswer{service, std::move(runner), manners, std::move(model_name)});
}

}  // namespace inferry::serving
