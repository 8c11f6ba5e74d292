#include "protocols/tf_serving/service.h"

#include <algorithm>
#include <array>

#include "base/errors.h"

namespace inferry::protocols::tf_serving {
namespace {

// In the order of ElementType.
constexpr auto kTypeNames = std::to_array<std::string_view>(
    {"DT_FLOAT", "DT_DOUBLE", "DT_HALF", "DT_BFLOAT16", "DT_INT8", "DT_INT16", "DT_INT32", "DT_INT64", "DT_UINT8",
     "DT_UINT16", "DT_UINT32", "DT_UINT64", "DT_BOOL", "DT_STRING", "DT_VARIANT"});
static_assert(kTypeNames.size() == static_cast<size_t>(ElementType::list) + 1);

}  // namespace

serving::ModelHandle find_servable(const serving::Repository& models, const ModelChoice& choice) {
  if (choice.name.empty()) throw invalid("ModelSpec has no name specified.");
  std::optional<int64_t> version = choice.version;
  if (choice.label) {
    version = models.labelled_version(choice.name, *choice.label);
    if (!version) throw invalid("Unrecognized servable version label: {}", *choice.label);
  }
  if (auto model = models.find(choice.name, version)) return model;
  if (version) throw not_found("Servable not found for request: Specific({}, {})", choice.name, *version);
  throw not_found("Servable not found for request: Latest({})", choice.name);
}

std::vector<serving::VersionStatus> version_statuses(const serving::Repository& models, const ModelChoice& choice) {
  std::vector<serving::VersionStatus> versions = models.status(choice.name).value_or(serving::ModelStatus()).versions;
  if (versions.empty()) throw not_found("Could not find any versions of model {}", choice.name);
  if (!choice.version) return versions;
  std::erase_if(versions, [&](const serving::VersionStatus& status) { return status.version != *choice.version; });
  if (versions.empty()) throw not_found("Could not find version {} of model {}", *choice.version, choice.name);
  return versions;
}

const Signature* find_signature(const serving::ServedModel& model, std::string_view name, Status missing) {
  if (name.empty()) {
    try {
      return &default_signature(model);
    } catch (const Error& error) {
      throw Error(missing, fmt::format("Serving signature key \"{}\" not found", kDefaultSignature))
          .with_remedy(error.remedy());
    }
  }
  const std::vector<Signature>& all = model.compiled.signatures();
  const auto signature = std::ranges::find(all, name, &Signature::name);
  return signature == all.end() ? nullptr : &*signature;
}

void require_predict_method(const Signature& signature) {
  for (const char* method :
       {"tensorflow/serving/predict", "tensorflow/serving/classify", "tensorflow/serving/regress"}) {
    if (signature.method == method) return;
  }
  throw invalid("Expected prediction signature method_name to be predict, classify or regress. Was: {}",
                signature.method);
}

std::string_view type_name(ElementType type) { return kTypeNames[static_cast<size_t>(type)]; }

}  // namespace inferry::protocols::tf_serving
