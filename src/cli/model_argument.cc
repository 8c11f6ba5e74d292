#include "cli/model_argument.h"

#include <utility>

#include "base/errors.h"
#include "cli/archives.h"
#include "serving/model_files.h"

namespace inferry::cli {
namespace {

// A model's folder may also have folders that are named by numbers, such as those of epochs.
bool holds_model(const ModelArguments& model) {
  try {
    Core().read_model(model.path, model.read);
    return true;
  } catch (const Error& error) {
    return error.status() != Status::not_found;
  }
}

}  // namespace

CallArguments located(CallArguments call) {
  ModelArguments& model = call.model;
  const std::optional<serving::VersionPaths> versions = serving::list_versions(model.path);
  if (!versions || versions->empty() || holds_model(model)) return unpacked(std::move(call));
  model.versions = std::exchange(model.path, versions->begin()->second);
  fmt::print(stderr, "Using the highest version, {}\n", model.path);
  return call;
}

std::optional<std::filesystem::path> find_settings(const ModelArguments& model) {
  return serving::settings_file({.path = model.path, .base = model.versions.value_or(model.path)});
}

Model read_model(const ModelArguments& model) {
  const Model read = Core().read_model(model.path, model.read);
  const std::optional<std::filesystem::path> settings = find_settings(model);
  return settings && settings != Pipeline::find_file(model.path) ? read.with_signatures_from(*settings) : read;
}

}  // namespace inferry::cli
