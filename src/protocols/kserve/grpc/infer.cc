#include "protocols/grpc/typed_lists.h"
#include "protocols/kserve/grpc/methods.h"
#include "protocols/kserve/service.h"
#include "protocols/kserve/tensors.h"
#include "protocols/proto/kserve_inference.pb.h"

namespace inferry::protocols::kserve {
namespace {

constexpr int kModelVersionField = 2;

template <class T>
const auto& list_for(const ::inference::InferTensorContents& contents) {
  using std::is_same_v;
  // clang-format off
  if constexpr (is_same_v<T, float>) return contents.fp32_contents();
  else if constexpr (is_same_v<T, double>) return contents.fp64_contents();
  else if constexpr (is_same_v<T, int64_t>) return contents.int64_contents();
  else if constexpr (is_same_v<T, uint64_t>) return contents.uint64_contents();
  else if constexpr (is_same_v<T, bool>) return contents.bool_contents();
  else if constexpr (is_same_v<T, std::string>) return contents.bytes_contents();
  else if constexpr (std::is_signed_v<T>) return contents.int_contents();
  else return contents.uint_contents();
  // clang-format on
}

template <class Part>
void check_parameters(const Part& part) {
  for (const auto& parameter : part.parameters()) check_parameter(parameter.first);
}

Tensor read_tensor(const ::inference::InferTensor& input, const std::string* raw, TensorBudget& budget) {
  check_parameters(input);
  const ElementType type = parse_datatype(input.datatype());
  const Shape shape(std::span(input.shape().data(), input.shape().size()));
  if (raw != nullptr) {
    if (input.contents().ByteSizeLong() > 0) throw invalid("it has contents, but the request has raw_input_contents");
    return decode_tensor(type, shape, *raw, budget);
  }
  if (type == ElementType::f16 || type == ElementType::bf16) {
    throw invalid("{} has no typed contents", input.datatype()).with_remedy("Send raw_input_contents.");
  }
  return visit_type(type, [&]<class T>() {
    const auto& list = list_for<T>(input.contents());
    if (list.size() != shape.count()) {
      throw invalid("shape {} needs {} values, but the list for {} has {}", to_string(shape), shape.count(),
                    input.datatype(), list.size());
    }
    Tensor tensor = budget.allocate(type, shape);
    copy_list(list, tensor.values<T>());
    return tensor;
  });
}

class InferCall final : public RpcCall {
 public:
  explicit InferCall(const WireOptions& options) : RpcCall(options, "ModelInfer", kModelVersionField) {}

 private:
  Message& request() override { return request_; }
  ModelChoice chosen_model() const override { return choose_model(request_.model_name(), request_.model_version()); }

  const Signature& choose_signature(const serving::ServedModel& model) {
    const auto parameter = request_.parameters().find(kSignatureParameter);
    const std::string name = parameter == request_.parameters().end() ? "" : parameter->second.string_param();
    const bool has_strings = !request_.inputs().empty() && request_.inputs(0).datatype() == "BYTES";
    const Signature* const items = has_strings ? item_signature(model, name, request_.inputs(0).name()) : nullptr;
    return items != nullptr ? *items : find_signature(model, name);
  }

  serving::Inference read(const serving::ServedModel& model) override {
    check_parameters(request_);
    const auto& raw = request_.raw_input_contents();
    if (!raw.empty() && raw.size() != request_.inputs_size()) {
      throw invalid("the request has {} inputs but {} raw_input_contents", request_.inputs_size(), raw.size());
    }
    serving::Inference inference{&choose_signature(model)};
    for (int i = 0; i < request_.inputs_size(); ++i) {
      const ::inference::InferTensor& input = request_.inputs(i);
      add_input(inference, input.name(), [&] { return read_tensor(input, raw.empty() ? nullptr : &raw[i], budget_); });
    }
    for (const auto& output : request_.outputs()) {
      check_parameters(output);
      add_output(inference, output.name());
    }
    output_order_ = output_order(inference);
    return inference;
  }

  // The outputs are always raw, which is all that Triton's clients read.
  void write(const serving::ServedModel& model, const TensorMap& outputs) override {
    auto& response = make<::inference::ModelInferResponse>();
    response.set_model_name(model.name);
    response.set_model_version(std::to_string(model.version));
    response.set_id(request_.id());
    for (const std::string& name : output_order_) {
      if (!outputs.contains(name)) continue;  // A pipeline has used it for another's answer.
      const Tensor& tensor = outputs.at(name);
      ::inference::InferTensor& output = *response.add_outputs();
      output.set_name(name);
      output.set_datatype(std::string(datatype_name(tensor.type())));
      output.mutable_shape()->Add(tensor.shape().begin(), tensor.shape().end());
      append_tensor(*response.add_raw_output_contents(), tensor);
    }
    reply(response);
  }

  ::inference::ModelInferRequest& request_ = make<::inference::ModelInferRequest>();
  std::vector<std::string> output_order_;
};

}  // namespace

std::unique_ptr<RpcCall> infer_call(const WireOptions& options) { return std::make_unique<InferCall>(options); }

}  // namespace inferry::protocols::kserve
