#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "protocols/front.h"

// What KServe's REST and gRPC calls share.
namespace inferry::protocols::kserve {

inline constexpr const char* kServerName = "inferry";
inline constexpr std::array kExtensions{"binary_tensor_data", "model_configuration", "model_repository"};
// The protocol has no signatures, so a request names one in this parameter.
inline constexpr const char* kSignatureParameter = "signature_name";

// An empty version means the highest.
ModelChoice choose_model(std::string name, std::string_view version);
serving::ModelHandle find_model(const serving::Repository& models, const ModelChoice& choice);
const Signature& find_signature(const serving::ServedModel& model, std::string_view name);

// Throws for a parameter that would change what the answer means if it were ignored.
void check_parameter(std::string_view key);
// An error from `decode` gets the input's name.
void add_input(serving::Inference& inference, const std::string& name, FunctionRef<Tensor()> decode);
void add_output(serving::Inference& inference, std::string_view name);
// The outputs as the request lists them, or else as the signature does.
std::vector<std::string> output_order(const serving::Inference& inference);

// The protocol has no way to say that the rank is open.
inline Shape port_shape(const Port& port) { return port.shape.value_or(Shape{-1}); }
// As "TYPE_FP32".
std::string config_type_name(ElementType type);
std::string platform_name(const serving::ServedModel& model);
// Those that are being served, lowest first.
std::vector<std::string> served_versions(const serving::Repository& models, std::string_view name);

struct IndexEntry {
  std::string name;
  std::string version;  // Empty if none has been found.
  std::string_view state;
  std::string reason;
};

std::vector<IndexEntry> repository_index(const serving::Repository& models, bool only_ready);

// The refusal of a load that brings its own configuration or files.
Error load_parameters_refusal();

}  // namespace inferry::protocols::kserve
