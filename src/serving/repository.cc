#include "serving/repository.h"

#include <algorithm>
#include <charconv>

#include "base/errors.h"

namespace inferry::serving {
namespace {

namespace fs = std::filesystem;

struct VersionFolder {
  int64_t version = 1;
  fs::path path;
};

std::optional<VersionFolder> highest_version(const fs::path& base) {
  std::optional<VersionFolder> highest;
  std::error_code ignored;  // Reading the model reports what is wrong with the path.
  for (const fs::directory_entry& entry : fs::directory_iterator(base, ignored)) {
    const std::optional<int64_t> version = parse_version(entry.path().filename().string());
    if (version && entry.is_directory(ignored) && (!highest || *version > highest->version)) {
      highest = {*version, entry.path()};
    }
  }
  return highest;
}

}  // namespace

void require_port(const std::vector<Port>& ports, std::string_view role, std::string_view name) {
  if (std::ranges::find(ports, name, &Port::name) != ports.end()) return;
  throw invalid("the model has no {} '{}'", role, name)
      .with_remedy(fmt::format("Its {}s are {}.", role, quoted_names(ports, [](const Port& p) { return p.name; })));
}

TensorMap ServedModel::infer(const Signature& signature, const TensorMap& inputs,
                             const std::vector<std::string>& outputs, const RunOptions& options) const {
  InferRequest request = compiled.create_infer_request(signature.name);
  for (const auto& [input, tensor] : inputs) request.set_input(input, tensor);
  request.select_outputs(outputs);
  return request.infer(options);
}

std::optional<int64_t> parse_version(std::string_view text) {
  int64_t version = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), version);
  if (problem != std::errc() || end != text.data() + text.size() || version < 0) return std::nullopt;
  return version;
}

ModelHandle Repository::load(const std::string& name, const fs::path& path, const ReadOptions& read,
                             CompileOptions compile) {
  if (name.empty() || name.find_first_of("/:") != std::string::npos) {
    throw invalid("'{}' cannot be a model's name", name).with_remedy("Give NAME=PATH, with no / or : in the name.");
  }
  if (models_.contains(name)) {
    throw invalid("two models are named '{}'", name).with_remedy("Give each its own name, as NAME=PATH.");
  }
  const VersionFolder chosen = highest_version(path).value_or(VersionFolder{.path = path});
  const Core core;
  const Model model = core.read_model(chosen.path, read);
  compile.signatures_only = true;
  ServedModel served{name, chosen.version, model.format(), core.compile_model(model, compile)};

  // A version without an inferry.yaml of its own uses the one beside the versions.
  std::optional<fs::path> settings = Pipeline::find_file(chosen.path);
  if (!settings) settings = Pipeline::find_file(path);
  if (settings) served.pipeline = Pipeline::read(*settings, served.compiled);
  return models_[name] = std::make_shared<const ServedModel>(std::move(served));
}

ModelHandle Repository::find(std::string_view name, std::optional<int64_t> version) const {
  const auto model = models_.find(name);
  if (model == models_.end() || (version && *version != model->second->version)) return nullptr;
  return model->second;
}

}  // namespace inferry::serving
