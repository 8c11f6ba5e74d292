#pragma once

#include "protocols/grpc/rpc.h"
#include "protocols/proto/tf_serving_inference.pb.h"

// The calls of PredictionService that run a model.
namespace inferry::protocols::tf_serving {

namespace proto = ::tensorflow::serving;

std::unique_ptr<RpcCall> predict_call(const WireOptions& options);
std::unique_ptr<RpcCall> classify_call(const WireOptions& options);
std::unique_ptr<RpcCall> regress_call(const WireOptions& options);
std::unique_ptr<RpcCall> multi_inference_call(const WireOptions& options);

// The model that a request's model_spec names.
template <class Request>
ModelChoice choice_in(const Request& request) {
  if (!request.has_model_spec()) throw Error(Status::invalid_argument, "Missing ModelSpec");
  const proto::ModelSpec& spec = request.model_spec();
  ModelChoice choice{spec.name()};
  if (spec.has_version()) choice.version = spec.version().value();
  if (spec.has_version_label()) choice.label = spec.version_label();
  return choice;
}

void describe(const serving::ServedModel& model, const std::string& signature, proto::ModelSpec& spec);

}  // namespace inferry::protocols::tf_serving
