#include "protocols/tf_serving/examples.h"

#include <algorithm>

#include "base/errors.h"
#include "base/json_writer.h"
#include "protocols/tf_serving/service.h"

namespace inferry::protocols::tf_serving {
namespace {

Error misshapen(std::string_view name, const Tensor& output, std::string_view wanted) {
  return invalid("output '{}' is {} of shape {}, not {}", name, to_string(output.type()), to_string(output.shape()),
                 wanted)
      .with_remedy("Call Predict for it.");
}

const Tensor* find_table(const TensorMap& outputs, std::string_view name, ElementType type, int64_t examples) {
  const auto output = outputs.find(name);
  if (output == outputs.end()) return nullptr;
  const Tensor& table = output->second;
  if (table.type() != type || table.rank() != 2 || table.dim(0) != examples) {
    throw misshapen(name, table, fmt::format("{} of shape [{}, classes]", to_string(type), examples));
  }
  return &table;
}

}  // namespace

Tensor join_examples(std::string_view context, std::vector<std::string> examples, TensorBudget& budget) {
  if (examples.empty()) throw invalid("Input is empty.");
  budget.charge(std::ssize(examples), context.size());
  Tensor joined(ElementType::string, {std::ssize(examples)});
  std::ranges::transform(examples, joined.data<std::string>(),
                         [&](std::string& example) { return std::move(example.insert(0, context)); });
  return joined;
}

serving::Inference example_inference(const serving::ServedModel& model, std::string_view method,
                                     std::string_view signature, Tensor examples, const WireOptions& options) {
  const Signature* const found = find_signature(model, signature, Status::invalid_argument);
  if (found == nullptr) throw invalid("No signature was found with the name: {}", signature);
  const bool classifies = method == kClassify;
  const std::string_view kind = classifies ? "classification" : "regression";
  if (options.check_method_names && found->method != method) {
    throw invalid("Expected {} signature method_name to be {}. Was: {}", kind, method, found->method);
  }
  serving::Inference inference{found, {{"inputs", std::move(examples)}}};
  for (const Port& port : found->outputs) {
    if (classifies ? port.name == "classes" || port.name == "scores" : port.name == "outputs") {
      inference.outputs.push_back(port.name);
    }
  }
  if (found->inputs.size() != 1 || found->inputs.front().name != "inputs" || inference.outputs.empty()) {
    throw invalid("signature '{}' is not for {}, which needs the one input 'inputs' and the output {}", found->name,
                  kind, classifies ? "'classes' or 'scores'" : "'outputs'")
        .with_remedy("Name another signature, or call Predict.");
  }
  return inference;
}

ClassTable::ClassTable(const TensorMap& outputs, int64_t examples) {
  const Tensor* const labels = find_table(outputs, "classes", ElementType::string, examples);
  const Tensor* const scores = find_table(outputs, "scores", ElementType::f32, examples);
  if (labels != nullptr) {
    labels_ = labels->values<std::string>();
    classes_ = labels->dim(1);
    if (!std::ranges::all_of(labels_, is_utf8)) throw misshapen("classes", *labels, "text in UTF-8");
  }
  if (scores != nullptr) {
    if (labels != nullptr && scores->shape() != labels->shape())
      throw misshapen("scores", *scores, "that of 'classes'");
    scores_ = scores->values<float>();
    classes_ = scores->dim(1);
  }
}

std::string_view ClassTable::label(int64_t example, int64_t rank) const {
  return labels_.empty() ? std::string_view() : labels_[example * classes_ + rank];
}

float ClassTable::score(int64_t example, int64_t rank) const {
  return scores_.empty() ? 0 : scores_[example * classes_ + rank];
}

std::span<const float> regression_values(const TensorMap& outputs, int64_t examples) {
  const Tensor& values = outputs.at("outputs");
  if (values.type() != ElementType::f32 ||
      (values.shape() != Shape{examples} && values.shape() != Shape{examples, 1})) {
    throw misshapen("outputs", values, fmt::format("float32 of shape [{0}] or [{0}, 1]", examples));
  }
  return values.values<float>();
}

}  // namespace inferry::protocols::tf_serving
