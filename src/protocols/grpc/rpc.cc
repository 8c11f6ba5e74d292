#include "protocols/grpc/rpc.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <protozero/pbf_reader.hpp>

#include "base/errors.h"
#include "base/json_writer.h"

namespace inferry::protocols {
namespace {

// A request up to this size is parsed on the network thread. Of a larger one, only what names the model is.
constexpr size_t kSmallRequest = size_t{16} << 10;
constexpr size_t kLargestOtherRequest = size_t{256} << 10;
constexpr int kMostOuterFields = 1 << 16;

Error not_a(const Message& message) {
  return invalid("the request is not a valid {}", message.GetDescriptor()->name())
      .with_remedy("Check the method, and that every string field holds UTF-8.");
}

// The fields up to number `last`, which all hold strings or messages.
std::string routing_fields(std::string_view bytes, int last, const Message& kind) try {
  std::string fields;
  protozero::pbf_reader reader(bytes.data(), bytes.size());
  for (int count = 0; count < kMostOuterFields; ++count) {
    const char* const start = reader.data().data();
    if (!reader.next()) return fields;
    const bool routes = reader.tag() <= static_cast<uint32_t>(last);
    reader.skip();
    if (!routes) continue;
    if (fields.size() + (reader.data().data() - start) > kSmallRequest) break;
    fields.append(start, reader.data().data());
  }
  throw invalid("the request has too many fields, or too long a name for its model");
} catch (const protozero::exception&) {
  throw not_a(kind);
}

// Two bytes on the wire can be a message of hundreds in memory, so the input ends once the arena is too large.
class MeteredInput final : public google::protobuf::io::ZeroCopyInputStream {
 public:
  MeteredInput(std::string_view bytes, const google::protobuf::Arena& arena, size_t limit)
      : input_(bytes.data(), static_cast<int>(bytes.size()), kBlockBytes), arena_(arena), limit_(limit) {}

  bool is_over_limit() const { return arena_.SpaceAllocated() > limit_; }

  bool Next(const void** data, int* size) override { return !is_over_limit() && input_.Next(data, size); }
  void BackUp(int count) override { input_.BackUp(count); }
  bool Skip(int count) override { return input_.Skip(count); }
  int64_t ByteCount() const override { return input_.ByteCount(); }

 private:
  static constexpr int kBlockBytes = 1 << 20;

  google::protobuf::io::ArrayInputStream input_;
  const google::protobuf::Arena& arena_;
  size_t limit_;
};

transport::GrpcResponse failure_of(const Error& error) { return {as_utf8(wire_message(error)), error.status()}; }

}  // namespace

RpcCall::RpcCall(const WireOptions& options, std::string_view api, int last_routing_field)
    : ModelCall(options), last_routing_field_(last_routing_field) {
  info.api = api;
  info.entrypoint = "GRPC";
}

ModelChoice RpcCall::begin(GrpcRequest request, transport::GrpcRespond respond) {
  respond_ = std::move(respond);
  info.id = std::move(request.id);
  info.deadline = request.deadline;
  info.cancel = std::move(request.cancel);
  info.bytes = request.message.size();
  if (info.bytes <= kSmallRequest) {
    parse_request(request.message, this->request());
    const size_t unsent = unsent_bytes();
    info.bytes += unsent;
    info.plain = unsent == 0;
  } else {
    parse_request(routing_fields(request.message, last_routing_field_, this->request()), this->request());
    unparsed_ = std::move(request.message);
  }
  return chosen_model();
}

serving::Inference RpcCall::decode(const serving::ServedModel& model) {
  if (const std::string bytes = std::move(unparsed_); !bytes.empty()) {
    MeteredInput input(bytes, arena_, options_.max_tensor_bytes);
    const bool parsed = request().ParseFromZeroCopyStream(&input);
    if (input.is_over_limit()) throw budget_.refusal();
    if (!parsed) throw not_a(request());
  }
  return read(model);
}

void RpcCall::reply(const Message& response) {
  if (!response.SerializeToString(&reply_)) {
    throw over_limit("the reply is over protobuf's limit of 2 GiB").with_remedy("Send fewer rows at a time.");
  }
}

void RpcCall::finish(const Error* failure) {
  respond_(failure == nullptr ? transport::GrpcResponse{std::move(reply_)} : failure_of(*failure));
}

void parse_request(std::string_view bytes, Message& request) {
  if (bytes.size() > kLargestOtherRequest) {
    throw over_limit("a {} may have {} bytes at most", request.GetDescriptor()->name(), kLargestOtherRequest);
  }
  if (!request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) throw not_a(request);
}

std::string as_utf8(std::string text) {
  if (!is_utf8(text)) std::ranges::replace_if(text, [](unsigned char byte) { return byte >= 0x80; }, '?');
  return text;
}

void MethodTable::add_model_call(std::string path, MakeRpcCall make, FindModel find) {
  methods[std::move(path)].handler = [&front = front, make, find](GrpcRequest request,
                                                                  const transport::GrpcRespond& respond) {
    std::unique_ptr<RpcCall> call;
    ModelChoice choice;
    try {
      front.authenticate(request.authorization);
      call = make(front.options);
      choice = call->begin(std::move(request), respond);
    } catch (const std::exception&) {
      return respond(failure_of(serving::current_error()));
    }
    submit(front.server, choice, find, std::move(call));
  };
}

void MethodTable::add_bytes(std::string path, Access access, Kind kind,
                            std::function<std::string(std::string_view)> answer) {
  const auto attempt = [answer = std::move(answer)](std::string_view request) -> transport::GrpcResponse {
    try {
      return {answer(request)};
    } catch (const std::exception&) {
      return failure_of(serving::current_error());
    }
  };
  const auto handler = [&front = front, access, attempt](GrpcRequest request, const transport::GrpcRespond& respond) {
    try {
      if (access != Access::anyone) front.authenticate(request.authorization);
      if (access == Access::administrators) {
        front.authorize_change(request.from_loopback());
        return front.server.manage([attempt, respond, bytes = std::move(request.message)] { respond(attempt(bytes)); });
      }
    } catch (const std::exception&) {
      return respond(failure_of(serving::current_error()));
    }
    respond(attempt(request.message));
  };
  methods[std::move(path)] = {handler, kind};
}

}  // namespace inferry::protocols
