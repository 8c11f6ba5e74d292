#include "cli/trace.h"

#include <fmt/core.h>

#include <chrono>

#include "base/json_writer.h"

namespace inferry::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMostRuns = 20;

double microseconds(Clock::duration time) { return std::chrono::duration<double, std::micro>(time).count(); }

// Leaves the event open.
JsonWriter& begin_event(JsonWriter& json, std::string_view name, std::string_view category, Clock::duration start,
                        Clock::duration time) {
  json.begin_object().field("name", name).field("cat", category).field("ph", "X").field("pid", 1).field("tid", 1);
  return json.field("ts", microseconds(start)).field("dur", microseconds(time));
}

}  // namespace

std::string trace_runs(InferRequest& request, double seconds) {
  JsonWriter json;
  json.begin_object().field("displayTimeUnit", "ns").key("traceEvents").begin_array();
  std::vector<StepTime> steps;
  Clock::duration spent{};
  for (int run = 1; run == 1 || (run <= kMostRuns && spent < std::chrono::duration<double>(seconds)); ++run) {
    const Clock::time_point start = Clock::now();
    request.infer({.profile = &steps});
    const Clock::duration time = Clock::now() - start;
    begin_event(json, fmt::format("run {}", run), "run", spent, time).end_object();
    // Steps run one after another. What a run spends between them shows at its end.
    for (Clock::duration at = spent; const StepTime& step : steps) {
      begin_event(json, step.kernel, "step", at, step.time).key("args").begin_object();
      json.field("node", step.node).field("shape", step.shape).end_object().end_object();
      at += step.time;
    }
    spent += time;
  }
  return json.end_array().end_object().take();
}

}  // namespace inferry::cli
