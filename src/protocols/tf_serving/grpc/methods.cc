#include "protocols/tf_serving/grpc/methods.h"

#include "base/errors.h"
#include "protocols/proto/tf_serving.pb.h"
#include "protocols/tf_serving/grpc/calls.h"
#include "protocols/tf_serving/grpc/config.h"
#include "protocols/tf_serving/grpc/tensor_proto.h"
#include "protocols/tf_serving/service.h"

namespace inferry::protocols::tf_serving {
namespace {

constexpr const char* kSignatureField = "signature_def";

void describe_ports(const std::vector<Port>& ports,
                    google::protobuf::Map<std::string, ::tensorflow::TensorInfo>& infos) {
  for (const Port& port : ports) {
    ::tensorflow::TensorInfo& info = infos[port.name];
    info.set_name(port.tensor);
    info.set_dtype(data_type(port.type));
    encode_shape(port.shape, *info.mutable_tensor_shape());
  }
}

proto::GetModelMetadataResponse get_metadata(const Front& front, const proto::GetModelMetadataRequest& request) {
  const ModelChoice choice = choice_in(request);
  if (request.metadata_field().empty())
    throw invalid("GetModelMetadataRequest must specify at least one metadata_field");
  for (const std::string& field : request.metadata_field()) {
    if (field != kSignatureField) throw invalid("Metadata field {} is not supported", field);
  }
  const serving::ModelHandle model = find_servable(front.server.models(), choice);
  proto::SignatureDefMap signatures;
  for (const Signature& signature : model->compiled.signatures()) {
    ::tensorflow::SignatureDef& definition = (*signatures.mutable_signature_def())[signature.name];
    describe_ports(signature.inputs, *definition.mutable_inputs());
    describe_ports(signature.outputs, *definition.mutable_outputs());
    definition.set_method_name(signature.method);
    for (const auto& [name, tensor] : signature.defaults) encode_tensor(tensor, (*definition.mutable_defaults())[name]);
  }
  proto::GetModelMetadataResponse response;
  describe(*model, "", *response.mutable_model_spec());
  (*response.mutable_metadata())[kSignatureField].PackFrom(signatures);
  return response;
}

proto::GetModelStatusResponse get_status(const Front& front, const proto::GetModelStatusRequest& request) {
  proto::GetModelStatusResponse response;
  for (const auto& [version, state, error] : version_statuses(front.server.models(), choice_in(request))) {
    proto::ModelVersionStatus& entry = *response.add_model_version_status();
    entry.set_version(version);
    entry.set_state(static_cast<proto::ModelVersionStatus::State>(state));
    proto::StatusProto& status = *entry.mutable_status();
    if (!error) continue;
    status.set_error_code(static_cast<proto::StatusProto::Code>(error->status()));
    status.set_error_message(as_utf8(error->what()));
  }
  return response;
}

proto::ReloadConfigResponse reload_config(const Front& front, const proto::ReloadConfigRequest& request) {
  std::vector<serving::ModelConfig> configs = model_configs(request.config());
  for (const serving::ModelConfig& config : configs) front.server.authorize_path(config.path);
  front.server.models().replace(std::move(configs));
  proto::ReloadConfigResponse response;
  response.mutable_status();
  return response;
}

}  // namespace

void add_methods(MethodTable& table) {
  const std::string prediction = "/tensorflow.serving.PredictionService/";
  table.add_model_call(prediction + "Predict", predict_call, find_servable);
  table.add_model_call(prediction + "Classify", classify_call, find_servable);
  table.add_model_call(prediction + "Regress", regress_call, find_servable);
  table.add_model_call(prediction + "MultiInference", multi_inference_call, find_servable);
  table.add(prediction + "GetModelMetadata", get_metadata);
  const std::string models = "/tensorflow.serving.ModelService/";
  table.add(models + "GetModelStatus", get_status);
  table.add(models + "HandleReloadConfigRequest", reload_config, MethodTable::Access::administrators);
}

}  // namespace inferry::protocols::tf_serving
