#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "serving/archive/service.h"

namespace inferry::protocols::mms {

struct RegisteredModel {
  RegisteredModel(const serving::Archive& archive, serving::ServiceOptions how)
      : options(std::move(how)), manifest(archive.manifest()), service(archive, options) {}

  serving::ServiceOptions options;
  serving::Manifest manifest;
  serving::Service service;

  // For the management API.
  std::string url;
  bool at_startup = false;
  // Only reported: as in Multi Model Server, the workers are always the least number asked for.
  std::atomic<int> most_workers = 0;
};

using ModelPointer = std::shared_ptr<RegisteredModel>;

// The archives that a server offers, by name. Any thread may call it.
class Registry {
 public:
  // Throws already_exists if the name is taken.
  void add(const ModelPointer& model);
  // These give null if there is no such model.
  ModelPointer find(std::string_view name) const;
  ModelPointer remove(std::string_view name);
  // In the order of their names.
  std::vector<ModelPointer> all() const;

  // Adds the archive once its workers have started.
  ModelPointer load(const serving::Archive& archive, const serving::ServiceOptions& options, int python_workers);

 private:
  mutable std::mutex mutex_;
  std::map<std::string, ModelPointer, std::less<>> models_;
};

}  // namespace inferry::protocols::mms
