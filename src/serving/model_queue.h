#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "serving/metrics.h"
#include "serving/scheduler.h"

namespace inferry::serving {

// Takes one version's requests through their steps, and merges those that are waiting together.
class ModelQueue final : public Lane {
 public:
  ModelQueue(const ServedModel& model, Scheduler& scheduler, std::shared_ptr<ModelMetrics> metrics, bool log_requests);

  void submit(Ticket ticket);

 private:
  void serve(Ticket first) override;

  bool try_inline(Ticket& ticket);
  void enqueue(Ticket& ticket);
  // False if the request has failed, and so is finished.
  bool parse(Ticket& ticket, Clock::time_point now);
  int64_t most_rows() const;
  // Adds waiting requests to the one in `batch`. Returns those that it took and could not use.
  std::vector<Ticket> gather(std::vector<Ticket>& batch);

  void run(std::span<Ticket> batch);
  // False if it was stopped at `limit`, before its own deadline, and so is not finished.
  bool run_alone(Ticket& ticket, Clock::time_point limit = Clock::time_point::max());
  // False if the merged run failed, and then none is finished.
  bool run_merged(std::span<Ticket> batch);
  void learn_cost(Clock::duration time, int64_t rows);
  void answer(Ticket& ticket, const TensorMap& outputs, Clock::time_point computed);
  void fail(Ticket& ticket, const Error& error) { finish(ticket, &error); }
  void finish(Ticket& ticket, const Error* failure);

  Scheduler& scheduler_;
  const std::shared_ptr<ModelMetrics> metrics_;
  const QueueSettings settings_;
  const bool may_inline_;
  const bool log_requests_;

  // Estimates, so an update that is lost in a race does no harm.
  std::atomic<float> seconds_per_row_;
  std::atomic<int64_t> quickness_{0};  // Rises with each quick request, and falls with each slow one.
};

// `failure` is null for one that succeeded.
void log_request(const RequestInfo& info, std::string_view model, std::optional<int64_t> version, Clock::duration time,
                 const Error* failure);

}  // namespace inferry::serving
