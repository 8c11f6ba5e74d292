#include "protocols/kserve/grpc/methods.h"

#include "protocols/kserve/service.h"
#include "protocols/kserve/tensors.h"
#include "protocols/proto/kserve.pb.h"

namespace inferry::protocols::kserve {
namespace {

using namespace ::inference;

serving::ModelHandle requested_model(const Front& front, const ModelRequest& request) {
  return find_model(front.server.models(), choose_model(request.name(), request.version()));
}

ServerLiveResponse server_live(const Front& /*front*/, const ServerLiveRequest& /*request*/) {
  ServerLiveResponse response;
  response.set_live(true);
  return response;
}

ServerReadyResponse server_ready(const Front& front, const ServerReadyRequest& /*request*/) {
  ServerReadyResponse response;
  response.set_ready(front.server.ready());
  return response;
}

ServerMetadataResponse server_metadata(const Front& /*front*/, const ServerMetadataRequest& /*request*/) {
  ServerMetadataResponse response;
  response.set_name(kServerName);
  response.set_version(version());
  for (const char* extension : kExtensions) response.add_extensions(extension);
  return response;
}

ModelReadyResponse model_ready(const Front& front, const ModelRequest& request) {
  const ModelChoice choice = choose_model(request.name(), request.version());
  ModelReadyResponse response;
  response.set_ready(front.server.ready() && front.server.models().find(choice.name, choice.version));
  return response;
}

void describe_metadata(const Port& port, ModelMetadataResponse::TensorMetadata& metadata) {
  metadata.set_name(port.name);
  metadata.set_datatype(std::string(datatype_name(port.type)));
  for (const int64_t size : port_shape(port)) metadata.add_shape(size);
}

ModelMetadataResponse model_metadata(const Front& front, const ModelRequest& request) {
  const serving::ModelHandle model = requested_model(front, request);
  ModelMetadataResponse response;
  response.set_name(model->name);
  for (const std::string& version : served_versions(front.server.models(), model->name)) response.add_versions(version);
  response.set_platform(platform_name(*model));
  for (const Port& port : default_signature(*model).inputs) describe_metadata(port, *response.add_inputs());
  for (const Port& port : default_signature(*model).outputs) describe_metadata(port, *response.add_outputs());
  return response;
}

template <class Config>
void describe_config(const Port& port, Config& config) {
  DataType type = TYPE_INVALID;
  DataType_Parse(config_type_name(port.type), &type);
  config.set_name(port.name);
  config.set_data_type(type);
  for (const int64_t size : port_shape(port)) config.add_dims(size);
}

ModelConfigResponse model_config(const Front& front, const ModelRequest& request) {
  const serving::ModelHandle model = requested_model(front, request);
  ModelConfigResponse response;
  ModelConfigResponse::Config& config = *response.mutable_config();
  config.set_name(model->name);
  config.set_platform(platform_name(*model));
  for (const Port& port : default_signature(*model).inputs) describe_config(port, *config.add_input());
  for (const Port& port : default_signature(*model).outputs) describe_config(port, *config.add_output());
  return response;
}

RepositoryIndexResponse index(const Front& front, const RepositoryIndexRequest& request) {
  RepositoryIndexResponse response;
  for (const IndexEntry& entry : repository_index(front.server.models(), request.ready())) {
    RepositoryIndexResponse::ModelIndex& model = *response.add_models();
    model.set_name(as_utf8(entry.name));
    model.set_version(entry.version);
    model.set_state(std::string(entry.state));
    model.set_reason(as_utf8(entry.reason));
  }
  return response;
}

RepositoryModelResponse load(const Front& front, const RepositoryModelRequest& request) {
  if (!request.parameters().empty()) throw load_parameters_refusal();
  front.server.models().load(request.model_name());
  return {};
}

RepositoryModelResponse unload(const Front& front, const RepositoryModelRequest& request) {
  front.server.models().unload(request.model_name());
  return {};
}

}  // namespace

void add_methods(MethodTable& table) {
  using enum MethodTable::Access;
  const std::string service = "/inference.GRPCInferenceService/";
  table.add_model_call(service + "ModelInfer", infer_call, find_model);
  table.add(service + "ServerLive", server_live, anyone);
  table.add(service + "ServerReady", server_ready, anyone);
  table.add(service + "ServerMetadata", server_metadata);
  table.add(service + "ModelReady", model_ready);
  table.add(service + "ModelMetadata", model_metadata);
  table.add(service + "ModelConfig", model_config);
  table.add(service + "RepositoryIndex", index);
  table.add(service + "RepositoryModelLoad", load, administrators);
  table.add(service + "RepositoryModelUnload", unload, administrators);
}

}  // namespace inferry::protocols::kserve
