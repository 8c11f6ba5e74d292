#include "protocols/tf_serving/grpc/warm_up.h"

#include <cstring>

#include "base/checksum.h"
#include "base/errors.h"
#include "base/files.h"
#include "protocols/proto/tf_serving.pb.h"
#include "protocols/tf_serving/grpc/calls.h"

namespace inferry::protocols::tf_serving {
namespace {

constexpr int kMostRecords = 1000;

Error damaged(std::string_view detail) {
  return invalid("{}", detail).with_remedy("Write each PredictionLog with an uncompressed tf.io.TFRecordWriter.");
}

// Takes some bytes, and the checksum that follows them, off the front of a TFRecord file.
std::string_view take_checked(std::string_view& file, uint64_t size) {
  uint32_t checksum = 0;
  if (size > file.size() || file.size() - size < sizeof(checksum)) throw damaged("it ends early");
  const std::string_view bytes = file.substr(0, size);
  std::memcpy(&checksum, file.data() + size, sizeof(checksum));
  if (checksum != Checksum().add(bytes.data(), bytes.size()).masked()) throw damaged("its checksum is wrong");
  file.remove_prefix(size + sizeof(checksum));
  return bytes;
}

std::string_view take_record(std::string_view& file) {
  uint64_t size = 0;
  std::memcpy(&size, take_checked(file, sizeof(size)).data(), sizeof(size));
  return take_checked(file, size);
}

// Gives the request a model_spec, which a record may leave out.
template <class Request>
std::string addressed(Request& request) {
  request.mutable_model_spec();
  return request.SerializeAsString();
}

std::pair<MakeRpcCall, std::string> recorded_call(std::string_view record) {
  proto::PredictionLog log;
  if (record.size() > INT_MAX || !log.ParseFromArray(record.data(), static_cast<int>(record.size()))) {
    throw damaged("it is not a PredictionLog");
  }
  if (log.has_predict_log()) return {predict_call, addressed(*log.mutable_predict_log()->mutable_request())};
  if (log.has_classify_log()) return {classify_call, addressed(*log.mutable_classify_log()->mutable_request())};
  if (log.has_regress_log()) return {regress_call, addressed(*log.mutable_regress_log()->mutable_request())};
  if (log.has_multi_inference_log())
    return {multi_inference_call, log.multi_inference_log().request().SerializeAsString()};
  throw unsupported("it is not of Predict, Classify, Regress or MultiInference");
}

void replay(std::string_view record, const serving::ServedModel& model, const RunOptions& options) {
  auto [make, message] = recorded_call(record);
  const WireOptions defaults;
  const std::unique_ptr<RpcCall> call = make(defaults);
  call->begin({std::move(message)}, nullptr);
  const serving::Inference inference = call->parse(model);
  if (inference.signature == nullptr) return call->run(model, options);
  call->encode(model, model.infer(inference, options));
}

}  // namespace

bool replay_warm_up(const serving::ServedModel& model, const std::filesystem::path& folder, const RunOptions& options) {
  const std::filesystem::path path = folder / "assets.extra/tf_serving_warmup_requests";
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return false;
  const std::string contents = read_file(path);
  int count = 0;
  for (std::string_view file = contents; !file.empty();) {
    try {
      if (++count > kMostRecords) throw invalid("there may be {} at most", kMostRecords);
      replay(take_record(file), model, options);
    } catch (const Error& error) {
      throw within(error, fmt::format("record {} of {}", count, path.string()));
    }
  }
  return count > 0;
}

}  // namespace inferry::protocols::tf_serving
