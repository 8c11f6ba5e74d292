#include "protocols/mms/registry.h"

#include "base/errors.h"
#include "serving/log.h"

namespace inferry::protocols::mms {

void Registry::add(const ModelPointer& model) {
  const std::string& name = model->options.name;
  if (name.empty()) throw invalid("a model needs a name").with_remedy("Give it as NAME=PATH.");
  if (const std::lock_guard lock(mutex_); !models_.emplace(name, model).second) {
    throw Error(Status::already_exists, fmt::format("there is a model named '{}' already", name));
  }
  serving::log(serving::LogLevel::info, fmt::format("Loaded '{}', which runs {}", name, model->service.description()));
}

ModelPointer Registry::find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto entry = models_.find(name);
  return entry == models_.end() ? nullptr : entry->second;
}

ModelPointer Registry::remove(std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto entry = models_.find(name);
  return entry == models_.end() ? nullptr : models_.extract(entry).mapped();
}

std::vector<ModelPointer> Registry::all() const {
  const std::lock_guard lock(mutex_);
  std::vector<ModelPointer> models;
  models.reserve(models_.size());
  for (const auto& [name, model] : models_) models.push_back(model);
  return models;
}

ModelPointer Registry::load(const serving::Archive& archive, const serving::ServiceOptions& options,
                            int python_workers) {
  auto model = std::make_shared<RegisteredModel>(archive, options);
  model->service.start(python_workers);
  add(model);
  return model;
}

}  // namespace inferry::protocols::mms
