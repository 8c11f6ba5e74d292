// The table of all the methods, and the two services that describe the server: health and reflection.

#include "protocols/grpc/methods.h"

#include <google/protobuf/descriptor.pb.h>

#include <set>

#include "base/errors.h"
#include "protocols/grpc/rpc.h"
#include "protocols/kserve/grpc/methods.h"
#include "protocols/proto/health.pb.h"
#include "protocols/proto/reflection.pb.h"
#include "protocols/tf_serving/grpc/methods.h"

namespace inferry::protocols {
namespace {

using google::protobuf::DescriptorPool;
using google::protobuf::FileDescriptor;
using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;
using grpc::reflection::v1alpha::ServerReflectionRequest;
using grpc::reflection::v1alpha::ServerReflectionResponse;

constexpr auto kServices = std::to_array<std::string_view>(
    {"grpc.health.v1.Health", "grpc.reflection.v1alpha.ServerReflection", "inference.GRPCInferenceService",
     "tensorflow.serving.ModelService", "tensorflow.serving.PredictionService"});

HealthCheckResponse watch_health(const Front& front, const HealthCheckRequest& request) {
  // TensorFlow Serving registers its services without their package.
  const auto is_meant = [&](std::string_view service) {
    return request.service() == service || request.service() == service.substr(service.rfind('.') + 1);
  };
  HealthCheckResponse response;
  response.set_status(front.server.ready() ? HealthCheckResponse::SERVING : HealthCheckResponse::NOT_SERVING);
  if (!request.service().empty() && std::ranges::none_of(kServices, is_meant)) {
    response.set_status(HealthCheckResponse::SERVICE_UNKNOWN);
  }
  return response;
}

HealthCheckResponse check_health(const Front& front, const HealthCheckRequest& request) {
  HealthCheckResponse response = watch_health(front, request);
  if (response.status() == HealthCheckResponse::SERVICE_UNKNOWN)
    throw not_found("there is no service '{}'", request.service());
  return response;
}

void add_with_imports(const FileDescriptor& file, std::set<const FileDescriptor*>& added,
                      ServerReflectionResponse::Files& files) {
  if (!added.insert(&file).second) return;
  google::protobuf::FileDescriptorProto description;
  file.CopyTo(&description);
  file.CopyJsonNameTo(&description);
  files.add_file_descriptor_proto(description.SerializeAsString());
  for (int i = 0; i < file.dependency_count(); ++i) add_with_imports(*file.dependency(i), added, files);
}

ServerReflectionResponse reflect(const Front& /*front*/, const ServerReflectionRequest& request) {
  const DescriptorPool& pool = *DescriptorPool::generated_pool();
  ServerReflectionResponse response;
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;
  if (request.has_list_services()) {
    for (const std::string_view name : kServices) {
      response.mutable_list_services_response()->add_service()->set_name(std::string(name));
    }
  } else if (request.has_all_extension_numbers_of_type()) {
    response.mutable_all_extension_numbers_response()->set_base_type_name(request.all_extension_numbers_of_type());
  } else if (const FileDescriptor* const file = request.has_file_by_filename()
                                                    ? pool.FindFileByName(request.file_by_filename())
                                                    : pool.FindFileContainingSymbol(request.file_containing_symbol())) {
    std::set<const FileDescriptor*> added;
    add_with_imports(*file, added, *response.mutable_file_descriptor_response());
  } else {
    response.mutable_error_response()->set_error_code(static_cast<int>(Status::not_found));
    response.mutable_error_response()->set_error_message("There is no such file or symbol.");
  }
  return response;
}

}  // namespace

transport::GrpcMethods grpc_methods(const Front& front) {
#if GOOGLE_PROTOBUF_VERSION < 4022000
  // It would log each request that has a string which is not UTF-8.
  google::protobuf::SetLogHandler(nullptr);
#endif
  using enum MethodTable::Access;
  using enum MethodTable::Kind;
  MethodTable table(front);
  tf_serving::add_methods(table);
  kserve::add_methods(table);
  table.add("/grpc.health.v1.Health/Check", check_health, anyone);
  table.add("/grpc.health.v1.Health/Watch", watch_health, anyone, watch);
  table.add("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", reflect, clients, dialogue);
  table.add("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", reflect, clients, dialogue);
  return std::move(table.methods);
}

}  // namespace inferry::protocols
