#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "serving/ticket.h"

namespace inferry::serving {

// As gRPC spells it, such as "NOT_FOUND".
std::string_view status_name(Status status);

// What one model has done, over all of its versions. Any thread may call it.
class ModelMetrics {
 public:
  ModelMetrics();
  ~ModelMetrics();

  void count_success(const RequestInfo& info, const StageTimes& times, int64_t rows);
  void count_failure(Status status);
  void count_run(size_t requests, int64_t rows);
  // Requests that have been submitted and not yet answered.
  void count_in_flight(int change);
  void count_load(bool succeeded);
  void count_warm_up(const std::filesystem::path& folder, Clock::duration time);

 private:
  friend class Metrics;
  struct Series;

  mutable std::mutex mutex_;
  std::unique_ptr<Series> series_;
};

class Metrics {
 public:
  // A model's series are shown for as long as somebody holds them.
  std::shared_ptr<ModelMetrics> of_model(const std::string& name);
  // A name that no model has is counted as the empty one, so that clients cannot add series.
  void count_refusal(std::string_view model_name, Status status);

  // In Prometheus's text format.
  std::string text() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::weak_ptr<ModelMetrics>, std::less<>> models_;
  std::shared_ptr<ModelMetrics> unknown_ = of_model("");
};

}  // namespace inferry::serving
