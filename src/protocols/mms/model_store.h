#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "protocols/mms/registry.h"

namespace inferry::protocols::mms {

struct StoreOptions {
  std::filesystem::path folder;
  // The URLs, and the folders of URLs, that a request may have the server fetch.
  std::vector<std::string> allowed_urls;
  // Whether the handler of an archive so fetched may run.
  bool allow_fetched_python = false;
  // For archives that name none.
  std::string default_handler;
  // Without it, a model has one for each core at start-up, and none when it is registered.
  std::optional<int> default_workers;
  // What every model starts from.
  serving::ServiceOptions service;
};

// What a request, or the operator, asks to have registered. The archive fills in what is empty.
struct Registration {
  std::string url;
  std::string name;
  std::string handler;
  std::string runtime;
  serving::PoolOptions pool;
  bool from_operator = false;
};

// Where Multi Model Server's archives come from, and what may be run of them.
class ModelStore {
 public:
  explicit ModelStore(StoreOptions options) : options_(std::move(options)) {}

  const StoreOptions& options() const { return options_; }
  Registry& models() { return models_; }

  // The model has no workers yet. Throws a Refusal.
  ModelPointer add(const Registration& registration);

  // Each is [NAME=]LOCATION, or ALL for the whole folder. One that fails is only logged.
  void load_at_startup(const std::vector<std::string>& arguments);

 private:
  serving::Archive open(const Registration& registration) const;
  std::vector<Registration> everything() const;

  StoreOptions options_;
  Registry models_;
};

}  // namespace inferry::protocols::mms
