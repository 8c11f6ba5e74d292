#include "serving/metrics.h"

#include <prometheus/histogram.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <ctime>
#include <list>

#include "base/resident_memory.h"

namespace inferry::serving {
namespace {

using prometheus::ClientMetric;
using prometheus::Histogram;
using prometheus::MetricType;
using Labels = std::vector<ClientMetric::Label>;

// By gRPC's numbers.
constexpr auto kStatusNames = std::to_array<std::string_view>(
    {"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS",
     "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED",
     "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED"});

std::vector<double> exponential(double first, double growth, size_t count) {
  std::vector<double> bounds{first};
  while (bounds.size() < count) bounds.push_back(bounds.back() * growth);
  return bounds;
}

// Those of TensorFlow Serving's latencies, which are in microseconds.
std::vector<double> latency_buckets() { return exponential(10, 1.8, 33); }
std::vector<double> row_buckets() { return exponential(1, 2, 15); }
std::vector<double> stage_buckets() { return exponential(1e-6, 4, 14); }

double microseconds(Clock::duration time) { return std::chrono::duration<double, std::micro>(time).count(); }
double seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

// Groups series by their names.
class Report {
 public:
  void histogram(const std::string& name, Labels labels, const Histogram& values) {
    ClientMetric metric = values.Collect();
    if (metric.histogram.sample_count > 0) add(name, MetricType::Histogram, std::move(labels), std::move(metric));
  }
  void counter(const std::string& name, Labels labels, double value) {
    add(name, MetricType::Counter, std::move(labels), {.counter = {value}});
  }
  void gauge(const std::string& name, Labels labels, double value) {
    add(name, MetricType::Gauge, std::move(labels), {.gauge = {value}});
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  void add(const std::string& name, MetricType type, Labels labels, ClientMetric metric) {
    auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
    if (family == families_.end()) family = families_.insert(family, {.name = name, .type = type});
    metric.label = std::move(labels);
    family->metric.push_back(std::move(metric));
  }

  std::vector<prometheus::MetricFamily> families_;
};

struct RouteSeries {
  RouteSeries(std::string_view api_name, std::string_view entrypoint_name)
      : api(api_name), entrypoint(entrypoint_name) {}

  std::string_view api;
  std::string_view entrypoint;
  Histogram latency{latency_buckets()};
};

struct ApiSeries {
  Histogram runtime{latency_buckets()};
};

}  // namespace

std::string_view status_name(Status status) { return kStatusNames.at(static_cast<size_t>(status)); }

struct ModelMetrics::Series {
  std::array<double, kStatusNames.size()> requests{};
  std::list<RouteSeries> routes;
  std::map<std::string_view, ApiSeries> apis;
  Histogram queuing{latency_buckets()};
  Histogram request_rows{row_buckets()};
  Histogram run_rows{row_buckets()};
  Histogram queue{stage_buckets()};
  Histogram parse{stage_buckets()};
  Histogram compute{stage_buckets()};
  Histogram encode{stage_buckets()};
  double runs = 0;
  double merged_requests = 0;
  std::atomic<int> in_flight{0};
  double loads = 0;
  double failed_loads = 0;
  std::string warmed_folder;  // The latest only, or each version would leave a series behind.
  std::optional<Histogram> warm_up;

  void report(Report& out, const std::string& model) const {
    const std::string tf = ":tensorflow:serving:";
    const ClientMetric::Label name{"model_name", model};
    for (size_t code = 0; code < requests.size(); ++code) {
      if (requests[code] == 0 && (code > 0 || model.empty())) continue;
      out.counter(tf + "request_count", {name, {"status", std::string(kStatusNames[code])}}, requests[code]);
    }
    if (model.empty()) return;
    for (const RouteSeries& route : routes) {
      out.histogram(tf + "request_latency",
                    {name, {"API", std::string(route.api)}, {"entrypoint", std::string(route.entrypoint)}},
                    route.latency);
    }
    for (const auto& [api, series] : apis) {
      out.histogram(tf + "runtime_latency", {name, {"API", std::string(api)}, {"runtime", "TF1"}}, series.runtime);
    }
    out.histogram(tf + "request_example_counts", {{"model", model}}, request_rows);
    out.counter(tf + "request_example_count_total", {{"model", model}}, request_rows.Collect().histogram.sample_sum);
    if (warm_up) {
      out.histogram(tf + "model_warmup_latency", {name, {"model_path", warmed_folder}, {"status", "OK"}}, *warm_up);
    }
    out.histogram(tf + "batching_session:queuing_latency", {name}, queuing);
    out.histogram(tf + "batching_session:input_batch_size", {name}, run_rows);
    out.histogram(tf + "batching_session:processed_batch_size", {name}, run_rows);
    out.counter(tf + "batching_session:wrapped_run_count", {name}, runs);

    out.histogram("inferry_queue_seconds", {name}, queue);
    out.histogram("inferry_parse_seconds", {name}, parse);
    out.histogram("inferry_compute_seconds", {name}, compute);
    out.histogram("inferry_encode_seconds", {name}, encode);
    out.counter("inferry_merged_requests_total", {name}, merged_requests);
    out.gauge("inferry_requests_in_flight", {name}, in_flight);
    out.counter("inferry_loads_total", {name, {"outcome", "loaded"}}, loads);
    out.counter("inferry_loads_total", {name, {"outcome", "failed"}}, failed_loads);
  }
};

ModelMetrics::ModelMetrics() : series_(std::make_unique<Series>()) {}

ModelMetrics::~ModelMetrics() = default;

void ModelMetrics::count_success(const RequestInfo& info, const StageTimes& times, int64_t rows) {
  const std::scoped_lock lock(mutex_);
  Series& series = *series_;
  ++series.requests[0];
  auto route = std::ranges::find_if(series.routes, [&](const RouteSeries& known) {
    return known.api == info.api && known.entrypoint == info.entrypoint;
  });
  if (route == series.routes.end()) route = series.routes.emplace(route, info.api, info.entrypoint);
  route->latency.Observe(microseconds(times.queue + times.parse + times.compute + times.encode));
  series.apis[info.api].runtime.Observe(microseconds(times.compute));
  series.queuing.Observe(microseconds(times.queue));
  if (rows > 0) series.request_rows.Observe(static_cast<double>(rows));
  series.queue.Observe(seconds(times.queue));
  series.parse.Observe(seconds(times.parse));
  series.compute.Observe(seconds(times.compute));
  series.encode.Observe(seconds(times.encode));
}

void ModelMetrics::count_failure(Status status) {
  const std::scoped_lock lock(mutex_);
  ++series_->requests.at(static_cast<size_t>(status));
}

void ModelMetrics::count_run(size_t requests, int64_t rows) {
  const std::scoped_lock lock(mutex_);
  ++series_->runs;
  if (requests > 1) series_->merged_requests += static_cast<double>(requests);
  if (rows > 0) series_->run_rows.Observe(static_cast<double>(rows));
}

void ModelMetrics::count_in_flight(int change) { series_->in_flight.fetch_add(change, std::memory_order_relaxed); }

void ModelMetrics::count_load(bool succeeded) {
  const std::scoped_lock lock(mutex_);
  ++(succeeded ? series_->loads : series_->failed_loads);
}

void ModelMetrics::count_warm_up(const std::filesystem::path& folder, Clock::duration time) {
  const std::scoped_lock lock(mutex_);
  series_->warmed_folder = folder.string();
  series_->warm_up.emplace(latency_buckets()).Observe(microseconds(time));
}

std::shared_ptr<ModelMetrics> Metrics::of_model(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(models_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<ModelMetrics> model = models_[name].lock();
  if (!model) models_[name] = model = std::make_shared<ModelMetrics>();
  return model;
}

void Metrics::count_refusal(std::string_view model_name, Status status) {
  const std::scoped_lock lock(mutex_);
  const auto entry = models_.find(model_name);
  const std::shared_ptr<ModelMetrics> model = entry != models_.end() ? entry->second.lock() : nullptr;
  (model ? model : unknown_)->count_failure(status);
}

std::string Metrics::text() const {
  Report report;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [name, weak] : models_) {
      const std::shared_ptr<ModelMetrics> model = weak.lock();
      if (!model) continue;
      const std::scoped_lock reading(model->mutex_);
      model->series_->report(report, name);
    }
  }
  report.counter("process_cpu_seconds_total", {}, static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  report.gauge("process_resident_memory_bytes", {}, static_cast<double>(resident_memory().all));
  return report.text();
}

}  // namespace inferry::serving
