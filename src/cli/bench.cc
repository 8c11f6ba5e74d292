#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>

#include "base/errors.h"
#include "base/json_writer.h"
#include "base/pending_file.h"
#include "cli/call.h"
#include "cli/made_up.h"
#include "cli/table.h"
#include "cli/trace.h"

namespace inferry::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kLeastRuns = 3;
// These bound the memory that the samples of a very fast model take.
constexpr size_t kMostRuns = 1'000'000;
constexpr size_t kMostProfiledRuns = 1000;

struct StepCost {
  StepTime step;
  double median_ms = 0;
};

struct KernelCost {
  std::string kernel;
  int steps = 0;
  double total_ms = 0;
};

struct Report {
  double load_ms = 0;
  double first_run_ms = 0;
  double peak_rss_mb = 0;
  std::vector<double> run_ms;  // Ascending.
  TensorMap made_up;
  std::vector<StepCost> steps;
};

double milliseconds(Clock::duration time) { return std::chrono::duration<double, std::milli>(time).count(); }

double percentile(const std::vector<double>& ascending, double share) {
  return ascending[static_cast<size_t>(std::lround(share * static_cast<double>(ascending.size() - 1)))];
}

// getrusage would count the memory of the process that started this one.
double peak_rss_mb() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes / 1024;
}

// The times of calls repeated for `seconds`, ascending.
std::vector<double> repeat(double seconds, size_t least, size_t most, FunctionRef<void()> call) {
  std::vector<double> times;
  double spent_ms = 0;
  while (times.size() < least || (spent_ms < seconds * 1000 && times.size() < most)) {
    const auto start = Clock::now();
    call();
    spent_ms += times.emplace_back(milliseconds(Clock::now() - start));
  }
  std::ranges::sort(times);
  return times;
}

std::vector<StepCost> profile_steps(InferRequest& request, double seconds) {
  std::vector<StepTime> profile;
  std::vector<std::vector<double>> samples;
  repeat(seconds, kLeastRuns, kMostProfiledRuns, [&] {
    profile.clear();
    request.infer({.profile = &profile});
    samples.resize(profile.size());
    for (size_t i = 0; i < profile.size(); ++i) samples[i].push_back(milliseconds(profile[i].time));
  });
  std::vector<StepCost> steps;
  for (size_t i = 0; i < profile.size(); ++i) {
    std::ranges::sort(samples[i]);
    steps.push_back({profile[i], percentile(samples[i], 0.5)});
  }
  return steps;
}

// The costliest comes first.
std::vector<KernelCost> total_by_kernel(const std::vector<StepCost>& steps) {
  std::vector<KernelCost> kernels;
  for (const auto& [step, median_ms] : steps) {
    auto cost = std::ranges::find(kernels, step.kernel, &KernelCost::kernel);
    if (cost == kernels.end()) cost = kernels.insert(cost, {step.kernel});
    ++cost->steps;
    cost->total_ms += median_ms;
  }
  std::ranges::sort(kernels, std::greater(), &KernelCost::total_ms);
  return kernels;
}

void print_json(const Report& report, bool profiled) {
  JsonWriter json;
  json.begin_object()
      .field("median_ms", percentile(report.run_ms, 0.5))
      .field("p99_ms", percentile(report.run_ms, 0.99))
      .field("min_ms", report.run_ms.front())
      .field("runs", report.run_ms.size())
      .field("load_ms", report.load_ms)
      .field("first_run_ms", report.first_run_ms)
      .field("peak_rss_mb", report.peak_rss_mb);
  json.key("made_up_inputs").begin_object();
  for (const auto& [name, tensor] : report.made_up) json.field(name, tensor.shape());
  json.end_object();
  if (profiled) {
    json.key("profile").begin_array();
    for (const auto& [step, median_ms] : report.steps) {
      json.begin_object().field("node", step.node).field("kernel", step.kernel).field("shape", step.shape);
      json.field("median_ms", median_ms).end_object();
    }
    json.end_array().key("kernels").begin_array();
    for (const auto& [kernel, steps, total_ms] : total_by_kernel(report.steps)) {
      json.begin_object().field("kernel", kernel).field("steps", steps).field("total_ms", total_ms).end_object();
    }
    json.end_array();
  }
  fmt::print("{}\n", json.end_object().take());
}

void print_profile(const std::vector<StepCost>& steps) {
  double all_ms = 0;
  for (const StepCost& cost : steps) all_ms += cost.median_ms;
  const auto time = [&](double ms) { return fmt::format("{:9.4f} {:5.1f}%", ms, all_ms > 0 ? 100 * ms / all_ms : 0); };
  const std::string heading = "       ms  share";

  Table nodes{{heading, "kernel", "shape", "node"}};
  for (const auto& [step, median_ms] : steps) nodes.push_back({time(median_ms), step.kernel, step.shape, step.node});
  print_table(nodes);
  fmt::print("\n");
  Table kernels{{heading, "steps", "kernel"}};
  for (const KernelCost& cost : total_by_kernel(steps)) {
    kernels.push_back({time(cost.total_ms), std::to_string(cost.steps), cost.kernel});
  }
  print_table(kernels);
  fmt::print("\n");
}

void print_text(const Report& report, bool profiled) {
  if (profiled) print_profile(report.steps);
  fmt::print("median {:.3f} ms, p99 {:.3f} ms, min {:.3f} ms over {} runs\n", percentile(report.run_ms, 0.5),
             percentile(report.run_ms, 0.99), report.run_ms.front(), report.run_ms.size());
  fmt::print("load {:.1f} ms, first run {:.1f} ms, peak memory {:.0f} MiB\n", report.load_ms, report.first_run_ms,
             report.peak_rss_mb);
}

}  // namespace

void bench(const CallArguments& call, const BenchArguments& arguments) {
  std::optional<PendingFile> trace;
  if (arguments.trace) trace.emplace(*arguments.trace);
  Report report;
  TensorMap inputs = read_inputs(call);
  const auto start = Clock::now();
  const CompiledModel model = load_model(call, inputs);
  report.load_ms = milliseconds(Clock::now() - start);

  report.made_up = make_up_missing(model, call, inputs);
  for (const auto& [name, tensor] : report.made_up) {
    fmt::print(stderr, "Made up input '{}': {} {}\n", name, to_string(tensor.type()), to_string(tensor.shape()));
    inputs.emplace(name, tensor);
  }

  InferRequest request = make_request(model, call, inputs);
  const auto infer = [&] { request.infer(); };
  report.first_run_ms = repeat(0, 1, 1, infer).front();
  repeat(arguments.seconds / 10, 1, kMostRuns, infer);
  report.run_ms = repeat(arguments.seconds, kLeastRuns, kMostRuns, infer);
  report.peak_rss_mb = peak_rss_mb();
  // Profiling has a cost of its own, so it gets separate runs.
  if (arguments.profile) report.steps = profile_steps(request, arguments.seconds / 2);
  if (trace) {
    trace->append(trace_runs(request, arguments.seconds / 2));
    trace->commit();
  }

  if (arguments.json) {
    print_json(report, arguments.profile);
  } else {
    print_text(report, arguments.profile);
  }
}

}  // namespace inferry::cli
