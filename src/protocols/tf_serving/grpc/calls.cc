#include "protocols/tf_serving/grpc/calls.h"

#include <algorithm>

#include "base/errors.h"
#include "protocols/tf_serving/examples.h"
#include "protocols/tf_serving/grpc/tensor_proto.h"
#include "protocols/tf_serving/service.h"

namespace inferry::protocols::tf_serving {
namespace {

constexpr int kModelSpecField = 1;

bool has_port(const std::vector<Port>& ports, std::string_view name) {
  return std::ranges::find(ports, name, &Port::name) != ports.end();
}

std::string names_of(const std::vector<Port>& ports) {
  return quoted_names(ports, [](const Port& port) { return port.name; });
}

class PredictCall final : public RpcCall {
 public:
  explicit PredictCall(const WireOptions& options) : RpcCall(options, "Predict", kModelSpecField) {}

 private:
  Message& request() override { return request_; }
  ModelChoice chosen_model() const override { return choice_in(request_); }

  size_t unsent_bytes() const override {
    size_t bytes = 0;
    for (const auto& input : request_.inputs()) bytes += filler_bytes(input.second);
    return std::min(bytes, kMostFillerBytes);
  }

  const Signature& choose_signature(const serving::ServedModel& model) {
    const std::string& name = request_.model_spec().signature_name();
    if (const auto first = request_.inputs().begin();
        !request_.inputs().empty() && first->second.dtype() == ::tensorflow::DT_STRING) {
      if (const Signature* const items = item_signature(model, name, first->first)) return *items;
    }
    const Signature* const signature = find_signature(model, name, Status::failed_precondition);
    if (signature == nullptr) {
      throw Error(Status::failed_precondition, fmt::format("Serving signature key \"{}\" not found.", name));
    }
    if (options_.check_method_names) require_predict_method(*signature);
    return *signature;
  }

  void check_aliases(const Signature& signature) const {
    const auto& given = request_.inputs();
    const auto refuse = [&](std::string_view role, std::string_view name) {
      const std::string cause = given.size() != signature.inputs.size()
                                    ? fmt::format("input size does not match signature: '{}' is {}", name, role)
                                    : fmt::format("input tensor alias not found in signature: {}", name);
      return Error(Status::invalid_argument, cause).with_remedy(fmt::format("Send {}.", names_of(signature.inputs)));
    };
    for (const auto& input : given) {
      if (!has_port(signature.inputs, input.first)) throw refuse("extra", input.first);
    }
    for (const Port& port : signature.inputs) {
      if (!given.contains(port.name) && !signature.defaults.contains(port.name)) throw refuse("missing", port.name);
    }
  }

  serving::Inference read(const serving::ServedModel& model) override {
    serving::Inference inference{signature_ = &choose_signature(model)};
    check_aliases(*signature_);
    TensorBudget filler(kMostFillerBytes);
    for (const auto& [name, tensor] : request_.inputs()) {
      try {
        inference.inputs.emplace(name, decode_tensor(tensor, budget_, filler));
      } catch (const Error& error) {
        throw error.about("tensor parsing error: " + name);
      }
    }
    for (const std::string& name : request_.output_filter()) {
      if (!has_port(signature_->outputs, name)) {
        throw invalid("output tensor alias not found in signature: {}", name)
            .with_remedy(fmt::format("Its outputs are {}.", names_of(signature_->outputs)));
      }
      if (std::ranges::count(inference.outputs, name) > 0) throw invalid("duplicate output tensor alias: {}", name);
      inference.outputs.push_back(name);
    }
    return inference;
  }

  void write(const serving::ServedModel& model, const TensorMap& outputs) override {
    auto& response = make<proto::PredictResponse>();
    describe(model, signature_->name, *response.mutable_model_spec());
    for (const auto& [name, tensor] : outputs) {
      encode_tensor(tensor, (*response.mutable_outputs())[name], options_.tensor_content);
    }
    reply(response);
  }

  proto::PredictRequest& request_ = make<proto::PredictRequest>();
  const Signature* signature_ = nullptr;
};

Tensor read_examples(const proto::Input& input, TensorBudget& budget) {
  const auto& with_context = input.example_list_with_context();
  std::vector<std::string> examples;
  for (const auto& example : input.has_example_list() ? input.example_list().examples() : with_context.examples()) {
    examples.push_back(example.SerializeAsString());
  }
  return join_examples(with_context.context().SerializeAsString(), std::move(examples), budget);
}

void write_result(const TensorMap& outputs, int64_t examples, proto::ClassificationResult& result) {
  const ClassTable table(outputs, examples);
  for (int64_t example = 0; example < examples; ++example) {
    proto::Classifications& classes = *result.add_classifications();
    for (int64_t rank = 0; rank < table.classes(); ++rank) {
      proto::Class& entry = *classes.add_classes();
      entry.set_label(std::string(table.label(example, rank)));
      entry.set_score(table.score(example, rank));
    }
  }
}

void write_result(const TensorMap& outputs, int64_t examples, proto::RegressionResult& result) {
  for (const float value : regression_values(outputs, examples)) result.add_regressions()->set_value(value);
}

template <class Question, class Response>
class ExampleCall final : public RpcCall {
 public:
  ExampleCall(const WireOptions& options, std::string_view api, std::string_view method)
      : RpcCall(options, api, kModelSpecField), method_(method) {}

 private:
  Message& request() override { return request_; }
  ModelChoice chosen_model() const override { return choice_in(request_); }

  serving::Inference read(const serving::ServedModel& model) override {
    Tensor examples = read_examples(request_.input(), budget_);
    count_ = examples.size();
    serving::Inference inference =
        example_inference(model, method_, request_.model_spec().signature_name(), std::move(examples), options_);
    signature_ = inference.signature;
    return inference;
  }

  void write(const serving::ServedModel& model, const TensorMap& outputs) override {
    auto& response = make<Response>();
    describe(model, signature_->name, *response.mutable_model_spec());
    write_result(outputs, count_, *response.mutable_result());
    reply(response);
  }

  Question& request_ = make<Question>();
  std::string_view method_;
  const Signature* signature_ = nullptr;
  int64_t count_ = 0;
};

class MultiInferenceCall final : public RpcCall {
 public:
  explicit MultiInferenceCall(const WireOptions& options) : RpcCall(options, "MultiInference", kModelSpecField) {}

 private:
  Message& request() override { return request_; }

  ModelChoice chosen_model() const override {
    if (request_.tasks().empty()) throw invalid("Inference request has no tasks.");
    return choice_in(request_.tasks(0));
  }

  serving::Inference read(const serving::ServedModel& model) override {
    const Tensor examples = read_examples(request_.input(), budget_);
    count_ = examples.size();
    for (const proto::InferenceTask& task : request_.tasks()) {
      if (task.model_spec().name() != request_.tasks(0).model_spec().name()) {
        throw invalid("All ModelSpecs in a MultiInferenceRequest must access the same model name.");
      }
      if (task.method_name() != kClassify && task.method_name() != kRegress) {
        throw unsupported("Unsupported signature method_name: {}", task.method_name());
      }
      serving::Inference next =
          example_inference(model, task.method_name(), task.model_spec().signature_name(), examples, options_);
      if (std::ranges::count(tasks_, next.signature, &serving::Inference::signature) > 0) {
        throw invalid("Duplicate evaluation of signature: {}", next.signature->name);
      }
      tasks_.push_back(std::move(next));
    }
    return {};
  }

  void run(const serving::ServedModel& model, const RunOptions& options) override {
    auto& response = make<proto::MultiInferenceResponse>();
    for (int i = 0; i < request_.tasks_size(); ++i) {
      const TensorMap outputs = model.infer(tasks_[i], options);
      proto::InferenceResult& result = *response.add_results();
      describe(model, tasks_[i].signature->name, *result.mutable_model_spec());
      if (request_.tasks(i).method_name() == kClassify) {
        write_result(outputs, count_, *result.mutable_classification_result());
      } else {
        write_result(outputs, count_, *result.mutable_regression_result());
      }
    }
    reply(response);
  }

  proto::MultiInferenceRequest& request_ = make<proto::MultiInferenceRequest>();
  std::vector<serving::Inference> tasks_;
  int64_t count_ = 0;
};

}  // namespace

std::unique_ptr<RpcCall> predict_call(const WireOptions& options) { return std::make_unique<PredictCall>(options); }

std::unique_ptr<RpcCall> classify_call(const WireOptions& options) {
  return std::make_unique<ExampleCall<proto::ClassificationRequest, proto::ClassificationResponse>>(options, "Classify",
                                                                                                    kClassify);
}

std::unique_ptr<RpcCall> regress_call(const WireOptions& options) {
  return std::make_unique<ExampleCall<proto::RegressionRequest, proto::RegressionResponse>>(options, "Regress",
                                                                                            kRegress);
}

std::unique_ptr<RpcCall> multi_inference_call(const WireOptions& options) {
  return std::make_unique<MultiInferenceCall>(options);
}

void describe(const serving::ServedModel& model, const std::string& signature, proto::ModelSpec& spec) {
  spec.set_name(model.name);
  spec.mutable_version()->set_value(model.version);
  spec.set_signature_name(signature);
}

}  // namespace inferry::protocols::tf_serving
