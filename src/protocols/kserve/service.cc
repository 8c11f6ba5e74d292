#include "protocols/kserve/service.h"

#include <algorithm>

#include "base/errors.h"
#include "protocols/kserve/tensors.h"

namespace inferry::protocols::kserve {
namespace {

using serving::VersionState;

template <class Version>
Error no_such_version(std::string_view name, const Version& version) {
  return not_found("model '{}' has no version '{}'", name, version).with_remedy("Leave the version out.");
}

std::string_view state_name(VersionState state) {
  switch (state) {
    case VersionState::available: return "READY";
    case VersionState::unloading: return "UNLOADING";
    case VersionState::end: return "UNAVAILABLE";
    default: return "LOADING";
  }
}

}  // namespace

ModelChoice choose_model(std::string name, std::string_view version) {
  const std::optional<int64_t> number = serving::parse_version(version);
  if (!number && !version.empty()) throw no_such_version(name, version);
  return {std::move(name), number};
}

serving::ModelHandle find_model(const serving::Repository& models, const ModelChoice& choice) {
  if (auto model = models.find(choice.name, choice.version)) return model;
  if (choice.version && models.find(choice.name)) throw no_such_version(choice.name, *choice.version);
  throw not_found("there is no model '{}' being served", choice.name)
      .with_remedy("The repository index lists the models and their states.");
}

const Signature& find_signature(const serving::ServedModel& model, std::string_view name) {
  try {
    return name.empty() ? default_signature(model) : model.compiled.signature(name);
  } catch (const Error& error) {
    throw invalid("{}", error.cause())
        .with_remedy(fmt::format("{} The request's parameter '{}' names it.", error.remedy(), kSignatureParameter));
  }
}

void check_parameter(std::string_view key) {
  if (key == "shared_memory_region" || key == "classification") {
    throw unsupported("the parameter '{}' is not supported", key).with_remedy("Leave it out.");
  }
}

void add_input(serving::Inference& inference, const std::string& name, FunctionRef<Tensor()> decode) {
  serving::require_port(inference.signature->inputs, "input", name);
  try {
    if (!inference.inputs.emplace(name, decode()).second) throw invalid("it is given twice");
  } catch (const Error& error) {
    throw error.about(fmt::format("input '{}'", name));
  }
}

void add_output(serving::Inference& inference, std::string_view name) {
  serving::require_port(inference.signature->outputs, "output", name);
  if (std::ranges::count(inference.outputs, name) > 0) throw invalid("output '{}' is asked for twice", name);
  inference.outputs.emplace_back(name);
}

std::vector<std::string> output_order(const serving::Inference& inference) {
  std::vector<std::string> names = inference.outputs;
  if (names.empty()) {
    for (const Port& port : inference.signature->outputs) names.push_back(port.name);
  }
  return names;
}

std::string config_type_name(ElementType type) {
  return fmt::format("TYPE_{}", type == ElementType::string ? "STRING" : datatype_name(type));
}

std::string platform_name(const serving::ServedModel& model) {
  if (model.format == "ONNX") return "onnx_onnxv1";
  if (model.format == "MXNet") return "mxnet_mxnet";
  if (model.format == "TensorFlow SavedModel") return "tensorflow_savedmodel";
  if (model.format == "TensorFlow GraphDef") return "tensorflow_graphdef";
  return model.format;
}

std::vector<std::string> served_versions(const serving::Repository& models, std::string_view name) {
  std::vector<std::string> versions;
  const serving::ModelStatus status = models.status(name).value_or(serving::ModelStatus());
  for (const serving::VersionStatus& version : status.versions) {
    if (version.state == VersionState::available) versions.push_back(std::to_string(version.version));
  }
  std::ranges::reverse(versions);
  return versions;
}

std::vector<IndexEntry> repository_index(const serving::Repository& models, bool only_ready) {
  std::vector<IndexEntry> entries;
  for (const serving::ModelStatus& model : models.list()) {
    if (model.versions.empty() && !only_ready)
      entries.push_back({model.name, "", "UNAVAILABLE", "no version was found"});
    for (const auto& [version, state, error] : model.versions) {
      if (only_ready && state != VersionState::available) continue;
      const std::string_view reason = state == VersionState::end ? "unloaded" : "";
      entries.push_back(
          {model.name, std::to_string(version), state_name(state), std::string(error ? error->what() : reason)});
    }
  }
  return entries;
}

Error load_parameters_refusal() {
  return unsupported("a load cannot bring its own configuration or files")
      .with_remedy("Put them in the repository, and send no parameters.");
}

}  // namespace inferry::protocols::kserve
