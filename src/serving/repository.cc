#include "serving/repository.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/json_writer.h"
#include "base/machine.h"
#include "serving/repeat.h"
#include "serving/watched_model.h"

namespace inferry::serving {
namespace {

namespace fs = std::filesystem;
using Models = std::vector<std::shared_ptr<WatchedModel>>;

// Models that have been unloaded, and whose status can still be asked for.
constexpr size_t kMostUnloaded = 32;

// A route could not spell another.
bool is_name(std::string_view name) {
  return !name.empty() && name.find_first_of("/:") == std::string::npos && is_utf8(name);
}

void check_config(const ModelConfig& config) {
  if (!is_name(config.name)) {
    throw invalid("'{}' cannot be a model's name", config.name).with_remedy("Give a name with no / or : in it.");
  }
  if (config.path.empty()) throw invalid("model '{}' has no path", config.name);
  refuse_remote_path(config.path);
}

void check_configs(const std::vector<ModelConfig>& configs) {
  std::set<std::string_view> names;
  for (const ModelConfig& config : configs) {
    check_config(config);
    if (names.insert(config.name).second) continue;
    throw invalid("two models are named '{}'", config.name).with_remedy("Give each its own name.");
  }
}

Error unavailable_label(const ModelConfig& config, const std::string& label, int64_t version) {
  return {Status::failed_precondition,
          fmt::format("Request to assign label to version {} of model {}, which is not currently available for "
                      "inference (the label is '{}')",
                      version, config.name, label)};
}

// Waits for them all, and returns what went wrong.
std::vector<Error> wait_for(const Models& models) {
  std::vector<Error> errors;
  for (const auto& model : models) {
    try {
      model->wait();
    } catch (const Error& error) {
      errors.push_back(error);
    }
  }
  return errors;
}

}  // namespace

Repository::Repository(RepositoryOptions options, Scheduler& scheduler, Metrics& metrics)
    : context_(new LoadContext{std::move(options), scheduler, metrics,
                               std::counting_semaphore<>(std::max(usable_cores() / 2, 2))}) {}

Repository::~Repository() { halt(); }

void Repository::halt() {
  const std::scoped_lock lock(mutex_);
  halted_ = true;
  tree_watcher_.request_stop();
  for (const auto& [name, entry] : entries_) entry.model->halt();
}

std::shared_ptr<WatchedModel> Repository::watched(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.find(name);
  return entry != entries_.end() ? entry->second.model : nullptr;
}

ModelHandle Repository::find(std::string_view name, std::optional<int64_t> version) const {
  const auto model = watched(name);
  return model ? model->find(version) : nullptr;
}

std::optional<int64_t> Repository::labelled_version(std::string_view name, std::string_view label) const {
  const auto model = watched(name);
  return model ? model->labelled_version(label) : std::nullopt;
}

std::optional<ModelStatus> Repository::status(std::string_view name) const {
  const auto model = watched(name);
  return model ? std::optional(model->status()) : std::nullopt;
}

std::vector<ModelStatus> Repository::list() const {
  const std::scoped_lock lock(mutex_);
  std::vector<ModelStatus> statuses;
  statuses.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) statuses.push_back(entry.model->status());
  return statuses;
}

bool Repository::has_path(const fs::path& path) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(entries_, [&](const auto& entry) { return entry.second.config.path == path; });
}

void Repository::start(const std::vector<ModelConfig>& configs) {
  check_configs(configs);
  const RepositoryOptions& options = context_->options;
  refuse_remote_path(options.tree);
  if (!options.tree.empty() && !list_folders(options.tree)) {
    throw not_found("cannot list the repository {}", options.tree.string()).with_remedy("Give a folder of models.");
  }
  Models named;
  for (const ModelConfig& config : configs) {
    const std::scoped_lock lock(mutex_);
    named.push_back(want(config, Urgency::start_up).model);
  }
  const Models found = scan_tree(Urgency::call);
  for (const auto& model : named) model->wait();
  for (const ModelConfig& config : configs) check_labels(config);
  wait_for(found);

  if (options.tree.empty() || options.poll <= Seconds::zero()) return;
  const std::scoped_lock lock(mutex_);
  tree_watcher_ = repeat_every(options.poll, [this] { scan_tree(Urgency::routine); });
}

void Repository::load(std::string_view name) {
  scan_tree(Urgency::routine);
  std::unique_lock lock(mutex_);
  Entry& entry = known(name);
  const auto model = want(entry.config, Urgency::call, entry.in_tree).model;
  lock.unlock();
  model->wait();
}

void Repository::unload(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  known(name).drop();
}

void Repository::replace(std::vector<ModelConfig> configs) {
  check_configs(configs);
  for (const ModelConfig& config : configs) check_labels(config);
  forget_unloaded();
  Models models;
  {
    const std::scoped_lock lock(mutex_);
    for (auto& [name, entry] : entries_) {
      if (!entry.in_tree && std::ranges::find(configs, name, &ModelConfig::name) == configs.end()) entry.drop();
    }
    for (ModelConfig& config : configs) {
      // A model that is served already is not the caller's concern, whatever has become of its files.
      const auto before = entries_.find(config.name);
      const bool same = before != entries_.end() && before->second.config.path == config.path &&
                        before->second.config.policy == config.policy && before->second.model->find(std::nullopt);
      const Entry& entry = want(std::move(config), same ? Urgency::routine : Urgency::call);
      if (!same) models.push_back(entry.model);
    }
  }
  const std::vector<Error> errors = wait_for(models);
  if (errors.empty()) return;
  std::string causes;
  for (const Error& error : errors) causes += fmt::format("{}{}", causes.empty() ? "" : " ", error.what());
  throw Error(Status::unknown, fmt::format("{} model(s) did not become available: {}", errors.size(), causes));
}

// A label that is in use may never move to a version that would refuse its clients.
void Repository::check_labels(const ModelConfig& config) const {
  for (const auto& [label, version] : config.labels) {
    const std::optional<int64_t> before = labelled_version(config.name, label);
    const bool allowed = context_->options.allow_labels_for_unavailable && before.value_or(version) == version;
    if (!allowed && !find(config.name, version)) throw unavailable_label(config, label, version);
  }
}

Repository::Entry& Repository::known(std::string_view name) {
  const auto entry = entries_.find(name);
  if (entry != entries_.end()) return entry->second;
  throw not_found("there is no model '{}'", name).with_remedy("Use a name from the list of models.");
}

Repository::Entry& Repository::want(ModelConfig config, Urgency urgency, bool in_tree) {
  if (halted_) throw Error(Status::unavailable, "the server is stopping");
  auto entry = entries_.find(config.name);
  if (entry == entries_.end()) {
    entry = entries_.emplace(config.name, Entry{std::make_shared<WatchedModel>(config.name, *context_)}).first;
  }
  entry->second.model->configure(config, urgency);
  return entry->second = {entry->second.model, std::move(config), in_tree, true};
}

void Repository::Entry::drop() {
  wanted = false;
  model->unload();
}

// Returns the models that are new.
Models Repository::scan_tree(Urgency urgency) {
  const fs::path& tree = context_->options.tree;
  const std::optional<std::vector<fs::path>> folders = tree.empty() ? std::nullopt : list_folders(tree);
  if (!folders) return {};
  forget_unloaded();
  const std::scoped_lock lock(mutex_);
  if (halted_) return {};
  for (auto& [name, entry] : entries_) {
    if (!entry.in_tree || std::ranges::binary_search(*folders, entry.config.path)) continue;
    entry.in_tree = false;
    entry.drop();
  }
  Models added;
  for (const fs::path& folder : *folders) {
    const std::string name = folder.filename().string();
    const auto entry = entries_.find(name);
    const bool taken = entry != entries_.end() && (entry->second.wanted || entry->second.in_tree);
    if (!taken && is_name(name)) added.push_back(want({.name = name, .path = folder}, urgency, true).model);
  }
  return added;
}

void Repository::forget_unloaded() {
  Models forgotten;  // Ending one waits for its thread, so the lock goes first.
  const std::scoped_lock lock(mutex_);
  size_t unloaded = 0;
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    const bool surplus = !entry->second.wanted && !entry->second.in_tree && ++unloaded > kMostUnloaded;
    if (surplus) forgotten.push_back(entry->second.model);
    entry = surplus ? entries_.erase(entry) : std::next(entry);
  }
}

}  // namespace inferry::serving
