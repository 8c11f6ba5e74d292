#pragma once

#include <google/protobuf/arena.h>
#include <google/protobuf/message.h>

#include <array>
#include <functional>
#include <memory>
#include <string>

#include "protocols/model_call.h"
#include "transport/grpc.h"

// What the gRPC services share.
namespace inferry::protocols {

using google::protobuf::Message;
using transport::GrpcRequest;

// A call that runs a model.
class RpcCall : public ModelCall {
 public:
  // Reads enough of the request to say which model it is for.
  ModelChoice begin(GrpcRequest request, transport::GrpcRespond respond);
  void finish(const Error* failure) final;

 protected:
  // `api` must be a literal. The fields of the request up to `last_routing_field` name the model.
  RpcCall(const WireOptions& options, std::string_view api, int last_routing_field);

  template <class T>
  T& make() {
    return *google::protobuf::Arena::CreateMessage<T>(&arena_);
  }

  virtual Message& request() = 0;
  // May use only the routing fields.
  virtual ModelChoice chosen_model() const = 0;
  // The tensors' size in memory, if the request declares more values than it sends. Otherwise 0.
  virtual size_t unsent_bytes() const { return 0; }
  // With the whole request.
  virtual serving::Inference read(const serving::ServedModel& model) = 0;
  void reply(const Message& response);

 private:
  serving::Inference decode(const serving::ServedModel& model) final;

  // Enough for a small request and its reply.
  alignas(8) std::array<char, 2048> first_block_;
  google::protobuf::Arena arena_{first_block_.data(), first_block_.size()};
  int last_routing_field_;
  std::string unparsed_;
  std::string reply_;
  transport::GrpcRespond respond_;
};

using MakeRpcCall = std::unique_ptr<RpcCall> (*)(const WireOptions&);

// For the requests of the calls that run no model, which are small. Throws if the bytes are not such a message.
void parse_request(std::string_view bytes, Message& request);

// A string field must hold UTF-8, or the client cannot read the reply.
std::string as_utf8(std::string text);

// Makes the table of methods, each behind the token and with its exceptions turned into statuses.
class MethodTable {
 public:
  using Kind = transport::GrpcMethod::Kind;
  enum class Access {
    anyone,  // A probe has no token to send.
    clients,
    // It changes which models are loaded, and may block meanwhile.
    administrators,
  };

  explicit MethodTable(const Front& server) : front(server) {}

  void add_model_call(std::string path, MakeRpcCall make, FindModel find);

  template <class Request, class Response>
  void add(std::string path, Response (*answer)(const Front&, const Request&), Access access = Access::clients,
           Kind kind = Kind::unary) {
    add_bytes(std::move(path), access, kind, [&front = front, answer](std::string_view bytes) {
      Request request;
      parse_request(bytes, request);
      return answer(front, request).SerializeAsString();
    });
  }

  const Front& front;
  transport::GrpcMethods methods;

 private:
  void add_bytes(std::string path, Access access, Kind kind, std::function<std::string(std::string_view)> answer);
};

}  // namespace inferry::protocols
