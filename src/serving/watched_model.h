#pragma once

#include <condition_variable>
#include <mutex>
#include <semaphore>
#include <thread>

#include "serving/metrics.h"
#include "serving/model_files.h"
#include "serving/scheduler.h"

namespace inferry::serving {

// What the models of a repository share.
struct LoadContext {
  const RepositoryOptions options;
  Scheduler& scheduler;
  Metrics& metrics;
  std::counting_semaphore<> load_slots;
};

enum class Urgency {
  routine,   // Nobody is waiting.
  call,      // Somebody wants the model now, or to hear why not.
  start_up,  // Likewise, but versions that are yet to come are waited for, and their retries too.
};

// One model's versions, kept in step with its files. It has a thread of its own, so that neither a slow load nor a
// stalled file system holds up another model.
class WatchedModel {
 public:
  WatchedModel(std::string name, LoadContext& context);

  // Without a version, the highest.
  ModelHandle find(std::optional<int64_t> version) const;
  std::optional<int64_t> labelled_version(std::string_view label) const;
  ModelStatus status() const;

  // Sets what to serve, and has the files looked at now.
  void configure(ModelConfig config, Urgency urgency);
  // Waits for an urgent configure() to take effect. Throws if it could not.
  void wait();
  // Takes every version out of service at once.
  void unload();
  // Loads nothing more, and ends the waits. What is being served stays.
  void halt() { thread_.request_stop(); }

 private:
  struct Version {
    VersionState state = VersionState::start;
    ModelHandle live;
    std::optional<uint64_t> seen;  // The files' fingerprint,
    Clock::time_point seen_since;  // and since when they have had it.
    std::optional<uint64_t> tried;
    std::optional<Error> error;  // Of the load that was tried.
    int failures = 0;
    Clock::time_point retry_at;
  };

  // What one look at the files has found.
  struct Pass {
    ModelConfig config;
    Urgency urgency;
    uint64_t generation;
    Clock::time_point next_look = Clock::time_point::max();
    bool undecided = false;  // A version seems to be at rest, but has not been for long enough.
    bool changing = false;   // A version may yet come good.
    bool current = false;    // A wanted version is served as its files now are.
    std::optional<Error> error;

    void look_by(Clock::time_point time) { next_look = std::min(next_look, time); }
  };

  using Lock = std::unique_lock<std::mutex>;

  // These are called with the lock held, and let go of it while they read files.
  void watch(const std::stop_token& stop);
  void look(Pass& pass, Lock& lock, const std::stop_token& stop);
  std::optional<VersionPaths> find_versions(const ModelConfig& config);
  void advance(const LoadOrder& order, Pass& pass, Lock& lock, const std::stop_token& stop);
  void load(const LoadOrder& order, bool checked, Pass& pass, Lock& lock, const std::stop_token& stop);
  std::shared_ptr<ServedModel> build(const LoadOrder& order, const Loader& loader, const std::stop_token& stop);
  void retire_all_but(const std::vector<int64_t>& kept);
  void forget_ended(const std::vector<int64_t>& in_view);
  void release_retired(Lock& lock);
  void conclude(const Pass& pass);
  bool is_serving() const;

  const std::string name_;
  LoadContext& context_;
  const std::shared_ptr<ModelMetrics> metrics_;
  // How long files must stay as they are.
  const Clock::duration settling_time_;

  // For the thread alone.
  std::filesystem::path versioned_path_;  // A path that has held versions is not taken for a model when they go.
  std::optional<Clock::time_point> empty_since_;
  bool said_waiting_ = false;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<ModelConfig> config_;
  Urgency urgency_ = Urgency::routine;
  bool hurried_ = false;     // Somebody waits, nothing is served meanwhile, and no copy has been seen under way.
  uint64_t generation_ = 0;  // Counts the changes to config_.
  std::optional<Error> outcome_;
  std::map<int64_t, Version, std::greater<>> versions_;
  std::vector<ModelHandle> retired_;  // Until the requests in flight have let go of them.
  std::jthread thread_;
};

}  // namespace inferry::serving
