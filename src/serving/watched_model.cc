#include "serving/watched_model.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "serving/loading.h"
#include "serving/log.h"
#include "serving/model_queue.h"

namespace inferry::serving {
namespace {

using namespace std::chrono_literals;
using Layout = ModelConfig::Layout;

constexpr Seconds kLongestSettling = 1s;
constexpr Clock::duration kShortestSettling = 50ms;
constexpr Clock::duration kReleaseInterval = 10ms;
constexpr size_t kMostEndedVersions = 32;

Clock::duration ticks(Seconds time) { return std::chrono::duration_cast<Clock::duration>(time); }

bool contains(const std::vector<int64_t>& numbers, int64_t number) {
  return std::ranges::find(numbers, number) != numbers.end();
}

// Lets go of a lock for its own lifetime.
class Unlocked {
 public:
  explicit Unlocked(std::unique_lock<std::mutex>& lock) : lock_(lock) { lock_.unlock(); }
  ~Unlocked() { lock_.lock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  std::unique_lock<std::mutex>& lock_;
};

template <class Work>
auto unlocked(std::unique_lock<std::mutex>& lock, const Work& work) {
  const Unlocked meanwhile(lock);
  return work();
}

Error stopping() { return {Status::unavailable, "the server is stopping"}; }

}  // namespace

std::string_view to_string(VersionState state) {
  switch (state) {
    case VersionState::start: return "START";
    case VersionState::loading: return "LOADING";
    case VersionState::available: return "AVAILABLE";
    case VersionState::unloading: return "UNLOADING";
    default: return "END";
  }
}

WatchedModel::WatchedModel(std::string name, LoadContext& context)
    : name_(std::move(name)),
      context_(context),
      metrics_(context.metrics.of_model(name_)),
      settling_time_(
          ticks(context.options.poll > 0s ? std::min(context.options.poll, kLongestSettling) : kLongestSettling)) {
  const Lock lock(mutex_);
  thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

ModelHandle WatchedModel::find(std::optional<int64_t> version) const {
  const Lock lock(mutex_);
  for (const auto& [number, entry] : versions_) {
    if (entry.live && number == version.value_or(number)) return entry.live;
  }
  return nullptr;
}

std::optional<int64_t> WatchedModel::labelled_version(std::string_view label) const {
  const Lock lock(mutex_);
  if (!config_) return std::nullopt;
  const auto entry = config_->labels.find(label);
  return entry != config_->labels.end() ? std::optional(entry->second) : std::nullopt;
}

ModelStatus WatchedModel::status() const {
  const Lock lock(mutex_);
  ModelStatus status{.name = name_};
  if (config_) status.labels = config_->labels;
  for (const auto& [number, entry] : versions_) {
    status.versions.push_back({number, entry.state, entry.state == VersionState::end ? entry.error : std::nullopt});
  }
  return status;
}

void WatchedModel::configure(ModelConfig config, Urgency urgency) {
  const Lock lock(mutex_);
  config_ = std::move(config);
  urgency_ = std::max(urgency_, urgency);
  hurried_ = urgency_ != Urgency::routine && !is_serving();
  ++generation_;
  // Whoever asks may have mended the cause of a failure.
  for (auto& [number, entry] : versions_) {
    if (entry.error && urgency != Urgency::routine) entry.tried.reset();
  }
  changed_.notify_all();
}

void WatchedModel::wait() {
  Lock lock(mutex_);
  if (!changed_.wait(lock, thread_.get_stop_token(), [this] { return urgency_ == Urgency::routine; })) throw stopping();
  if (outcome_) throw Error(*outcome_);
}

void WatchedModel::unload() {
  const Lock lock(mutex_);
  config_.reset();
  ++generation_;
  retire_all_but({});
  urgency_ = Urgency::routine;
  outcome_ = Error(Status::cancelled, fmt::format("model '{}' was unloaded meanwhile", name_));
  changed_.notify_all();
}

void WatchedModel::watch(const std::stop_token& stop) {
  Lock lock(mutex_);
  uint64_t generation = 0;
  Clock::time_point next_look = Clock::time_point::max();
  while (!stop.stop_requested()) {
    const bool due = std::exchange(generation, generation_) != generation_ || Clock::now() >= next_look;
    if (!config_) {
      forget_ended({});
      next_look = Clock::time_point::max();
    } else if (due) {
      Pass pass{*config_, urgency_, generation};
      try {
        look(pass, lock, stop);
      } catch (const std::exception&) {
        pass.error = current_error();
        log(LogLevel::error, fmt::format("Cannot look at the files of '{}': {}", name_, pass.error->what()));
      }
      const bool polls = context_.options.poll > 0s && pass.config.layout != Layout::fixed;
      if (polls) pass.look_by(Clock::now() + ticks(context_.options.poll));
      if (generation == generation_ && !stop.stop_requested()) conclude(pass);
      if (urgency_ != Urgency::routine) pass.look_by(Clock::now() + settling_time_);
      next_look = pass.next_look;
    }
    release_retired(lock);
    const Clock::time_point wake = std::min(next_look, Clock::now() + (retired_.empty() ? 24h : kReleaseInterval));
    changed_.wait_until(lock, stop, wake, [&] { return generation != generation_; });
  }
}

std::optional<VersionPaths> WatchedModel::find_versions(const ModelConfig& config) {
  if (config.layout == Layout::fixed) return VersionPaths{{1, config.path}};
  std::optional<VersionPaths> versions = list_versions(config.path);
  if (config.layout == Layout::versions || (versions && !versions->empty())) versioned_path_ = config.path;
  return versioned_path_ == config.path ? versions : VersionPaths{{1, config.path}};
}

// Goes down from the highest version until the policy has its fill. One that is not ready is passed over, so that
// whatever would be served without it goes on being served.
void WatchedModel::look(Pass& pass, Lock& lock, const std::stop_token& stop) {
  const ModelConfig& config = pass.config;
  const RepositoryOptions& options = context_.options;
  const std::optional<VersionPaths> found = unlocked(lock, [&] { return find_versions(config); });
  const size_t quota = config.policy.kind == VersionPolicy::Kind::latest ? config.policy.count : SIZE_MAX;
  std::vector<int64_t> in_view;
  std::vector<int64_t> kept;
  for (const auto& [number, path] : found.value_or(VersionPaths())) {
    if (kept.size() == quota || pass.generation != generation_ || stop.stop_requested()) break;
    if (config.policy.kind == VersionPolicy::Kind::specific && !contains(config.policy.versions, number)) continue;
    in_view.push_back(number);
    advance({name_, number, path, config.path, options.read, options.compile, options.settings}, pass, lock, stop);
    if (versions_[number].live) kept.push_back(number);
  }
  if (pass.generation != generation_ || stop.stop_requested()) return;

  // Emptying the folder unloads the model. A folder that cannot be read may be a mount that is about to come back.
  bool emptied = false;
  if (found && found->empty() && is_serving()) {
    empty_since_ = empty_since_.value_or(Clock::now());
    emptied = Clock::now() >= *empty_since_ + settling_time_;
    pass.look_by(*empty_since_ + settling_time_);
  } else {
    empty_since_.reset();
  }
  if (emptied || !kept.empty()) retire_all_but(kept);
  forget_ended(in_view);
  if (!in_view.empty()) return;
  pass.error = not_found("no version of model '{}' that is to be served is in {}", name_, config.path.string())
                   .with_remedy("Put each version in a folder there that is named by its number.");
  pass.changing = pass.urgency == Urgency::start_up;
}

void WatchedModel::advance(const LoadOrder& order, Pass& pass, Lock& lock, const std::stop_token& stop) {
  const bool fixed = pass.config.layout == Layout::fixed;
  const Fingerprint files = fixed ? Fingerprint() : unlocked(lock, [&] { return take_fingerprint(order); });
  const Clock::time_point now = Clock::now();
  const bool urgent = pass.urgency != Urgency::routine;
  const bool old = files.age >= settling_time_;
  Version& version = versions_[order.version];
  const bool changed = version.seen && version.seen != files.hash;
  if (std::exchange(version.seen, files.hash) != files.hash) version.seen_since = now;

  const auto may_retry = [&] {
    return version.error && version.error->status() != Status::unimplemented &&
           version.failures <= context_.options.retries;
  };
  if (version.tried != files.hash || (may_retry() && now >= version.retry_at)) {
    // A lone model that is named outright has nothing to fall back on, and may lie among files that never rest.
    const bool trusted = fixed || (hurried_ && order.path == order.base);
    const Clock::time_point settled =
        version.seen_since + (hurried_ ? std::min(kShortestSettling, settling_time_) : settling_time_);
    if (!trusted && !(urgent && old) && now < settled) {
      pass.look_by(settled);
      (changed ? pass.changing : pass.undecided) = true;
      return;
    }
    // A higher version is about to be loaded, in all likelihood.
    if (pass.undecided && pass.config.policy.kind == VersionPolicy::Kind::latest) return;
    if (version.tried != files.hash) version.failures = 0;
    load(order, !trusted, pass, lock, stop);
    if (version.tried != files.hash) return;
  }

  pass.current = pass.current || (version.live && !version.error);
  if (!version.error) return;
  if (!pass.error) pass.error = version.error;
  if (may_retry()) pass.look_by(version.retry_at);
  // A copy may only have paused.
  const bool young = order.path != order.base && !old && Clock::now() < version.seen_since + settling_time_;
  const bool patient = pass.urgency == Urgency::start_up && pass.config.layout == Layout::versions;
  pass.changing = pass.changing || young || (patient && may_retry());
}

// If `checked`, a load counts only if the files are afterwards as they were seen before.
void WatchedModel::load(const LoadOrder& order, bool checked, Pass& pass, Lock& lock, const std::stop_token& stop) {
  Version& version = versions_[order.version];
  if (!version.live) version.state = VersionState::loading;
  release_retired(lock);
  std::shared_ptr<ServedModel> model;
  std::optional<Error> error;
  const std::optional<uint64_t> before = version.seen;
  const std::optional<uint64_t> after = unlocked(lock, [&] {
    try {
      model = build(order, pass.config.loader ? pass.config.loader : context_.options.loader, stop);
    } catch (const std::exception&) {
      error = current_error();
    }
    return_free_memory();
    return checked ? take_fingerprint(order).hash : before;
  });

  if (after != before || pass.generation != generation_ || stop.stop_requested()) {
    if (model) retired_.push_back(std::move(model));
    if (!version.live) version.state = config_ ? VersionState::start : VersionState::end;
    pass.changing = true;
    pass.look_by(Clock::now());
    return;
  }
  version.tried = before;
  version.error = error;
  metrics_->count_load(!error);
  if (error) {
    ++version.failures;
    version.retry_at = Clock::now() + ticks(context_.options.retry_interval);
    if (!version.live) version.state = VersionState::end;
  } else {
    if (version.live) retired_.push_back(version.live);
    version.live = model;
    version.state = VersionState::available;
  }
  const Unlocked while_logging(lock);
  if (error) {
    log(LogLevel::error, fmt::format("Cannot load '{}', version {}: {}", name_, order.version, error->what()));
  } else {
    log(LogLevel::info, fmt::format("Loaded '{}', version {} ({}{})", name_, order.version, model->format,
                                    model->pipeline ? ", with a pipeline" : ""));
  }
}

std::shared_ptr<ServedModel> WatchedModel::build(const LoadOrder& order, const Loader& loader,
                                                 const std::stop_token& stop) {
  while (!context_.load_slots.try_acquire_for(kReleaseInterval)) {
    if (stop.stop_requested()) throw stopping();
  }
  const auto release = [](std::counting_semaphore<>* slots) { slots->release(); };
  const std::unique_ptr<std::counting_semaphore<>, decltype(release)> slot(&context_.load_slots);

  auto model = std::make_shared<ServedModel>(loader(order));
  model->name = order.name;
  model->version = order.version;
  model->queue = std::make_shared<ModelQueue>(*model, context_.scheduler, metrics_, context_.options.log_requests);
  if (context_.options.warm_up) {
    const Clock::time_point start = Clock::now();
    warm_up(*model, order, context_.options, stop);
    metrics_->count_warm_up(order.path, Clock::now() - start);
  }
  return model;
}

void WatchedModel::retire_all_but(const std::vector<int64_t>& kept) {
  for (auto& [number, version] : versions_) {
    if (!version.live || contains(kept, number)) continue;
    retired_.push_back(std::move(version.live));
    version = {.state = VersionState::unloading};
  }
}

// Only the watching thread erases entries, since it holds references to them while the lock is open.
void WatchedModel::forget_ended(const std::vector<int64_t>& in_view) {
  size_t ended = 0;
  for (auto entry = versions_.begin(); entry != versions_.end();) {
    Version& version = entry->second;
    const bool gone = !contains(in_view, entry->first);
    const bool forgotten = gone && (version.state == VersionState::start ||
                                    (version.state == VersionState::end && ++ended > kMostEndedVersions));
    entry = forgotten ? versions_.erase(entry) : std::next(entry);
  }
}

// Here and not in the last request, which would be held up and may be on a network thread.
void WatchedModel::release_retired(Lock& lock) {
  const auto is_idle = [](const ModelHandle& model) { return model.use_count() == 1; };
  for (auto idle = std::ranges::find_if(retired_, is_idle); idle != retired_.end();
       idle = std::ranges::find_if(retired_, is_idle)) {
    ModelHandle model = std::move(*idle);
    retired_.erase(idle);
    const int64_t number = model->version;
    unlocked(lock, [&] {
      model.reset();
      return_free_memory();
    });
    const auto entry = versions_.find(number);
    if (entry == versions_.end() || entry->second.state != VersionState::unloading) continue;
    entry->second.state = VersionState::end;
    unlocked(lock, [&] { log(LogLevel::info, fmt::format("Unloaded '{}', version {}", name_, number)); });
  }
}

// Answers those who wait, unless a further look could change the answer.
void WatchedModel::conclude(const Pass& pass) {
  if (urgency_ == Urgency::routine || pass.undecided) return;
  const bool good = pass.current && !(pass.error && pass.config.policy.kind == VersionPolicy::Kind::specific);
  hurried_ = false;
  if (!good && pass.changing) {
    if (versions_.empty() && pass.error && !std::exchange(said_waiting_, true)) {
      log(LogLevel::warning, fmt::format("Waiting: {}", pass.error->what()));
    }
    return;
  }
  outcome_ = good ? std::nullopt : pass.error;
  urgency_ = Urgency::routine;
  changed_.notify_all();
}

bool WatchedModel::is_serving() const {
  return std::ranges::any_of(versions_, [](const auto& entry) { return entry.second.live != nullptr; });
}

}  // namespace inferry::serving
