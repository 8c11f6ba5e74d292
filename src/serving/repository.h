#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "serving/config.h"

namespace inferry::serving {

class Metrics;
class Scheduler;
class WatchedModel;
struct LoadContext;
enum class Urgency;

// The models that a server offers, kept in step with their files. Any thread may call it.
class Repository {
 public:
  Repository(RepositoryOptions options, Scheduler& scheduler, Metrics& metrics);
  ~Repository();

  // These are quick.

  // Null if it is not being served. Without a version, the highest.
  ModelHandle find(std::string_view name, std::optional<int64_t> version = std::nullopt) const;
  // Empty if the model has no such label.
  std::optional<int64_t> labelled_version(std::string_view name, std::string_view label) const;
  // Empty if the model is unknown. One that has been unloaded is still known for a while, with its versions at `end`.
  std::optional<ModelStatus> status(std::string_view name) const;
  // Every model that is known, by name.
  std::vector<ModelStatus> list() const;
  // Whether a model that is known comes from there.
  bool has_path(const std::filesystem::path& path) const;

  // These block until the change is made, so a request calls them through Server::manage. They throw if a new model
  // has no version that can be served.

  // Loads the first models, and the tree. Unlike the calls below, it waits for versions that are yet to come. A model
  // of the tree that fails is only logged.
  void start(const std::vector<ModelConfig>& configs);
  // Loads a model of the tree, or one that has been unloaded. If it is loaded, this takes up changes to its files now.
  void load(std::string_view name);
  // Requests in flight finish. A model of the tree stays unloaded until it is asked for. Throws not_found.
  void unload(std::string_view name);
  // Makes these the models, besides those of the tree: new ones load and the rest unload. A list that is wrong in
  // itself changes nothing (invalid_argument), and nor does a label on an unavailable version (failed_precondition).
  void replace(std::vector<ModelConfig> configs);

  // Loads nothing more, and ends the calls that wait for a load. What is being served stays.
  void halt();

 private:
  struct Entry {
    std::shared_ptr<WatchedModel> model;
    ModelConfig config;
    bool in_tree = false;
    bool wanted = false;

    void drop();
  };

  std::shared_ptr<WatchedModel> watched(std::string_view name) const;
  void check_labels(const ModelConfig& config) const;
  // These two need the lock.
  Entry& known(std::string_view name);
  Entry& want(ModelConfig config, Urgency urgency, bool in_tree = false);
  std::vector<std::shared_ptr<WatchedModel>> scan_tree(Urgency urgency);
  void forget_unloaded();

  const std::unique_ptr<LoadContext> context_;
  mutable std::mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_;
  bool halted_ = false;
  std::jthread tree_watcher_;
};

}  // namespace inferry::serving
