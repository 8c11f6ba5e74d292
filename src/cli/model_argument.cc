#include "cli/model_argument.h"

#include <algorithm>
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

std::vector<serving::DeclaredInput> declared_inputs(const ModelArguments& model) {
  const auto file = model.archive ? model.archive->folder() / model.archive->manifest().signature
                                  : Pipeline::file_for(model.path).replace_filename(serving::kSignatureFile);
  if (std::error_code ignored; !exists(file, ignored)) return {};
  try {
    return model.archive ? model.archive->declared_inputs() : serving::read_declared_inputs(file);
  } catch (const Error& error) {  // It may be another tool's file of that name.
    fmt::print(stderr, "No size is taken from {}\n", error.what());
    return {};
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

Signature with_declared_sizes(Signature signature, const ModelArguments& model) {
  const std::vector<serving::DeclaredInput> declared = declared_inputs(model);
  // As for a stock service, an only input may have any name.
  const bool is_lone = declared.size() == 1 && signature.inputs.size() == 1;
  for (const auto& [name, sizes, is_picture] : declared) {
    const auto port = is_lone ? signature.inputs.begin() : std::ranges::find(signature.inputs, name, &Port::name);
    if (port == signature.inputs.end() || std::ssize(sizes) > Shape::kMaxRank) continue;
    if (!port->shape) port->shape = Shape::filled(static_cast<int>(sizes.size()), -1);
    Shape& shape = *port->shape;
    for (int axis = 1; axis < shape.rank() && shape.rank() == std::ssize(sizes); ++axis) {
      if (shape[axis] < 0 && sizes[axis] > 0) shape[axis] = sizes[axis];
    }
  }
  return signature;
}

}  // namespace inferry::cli
