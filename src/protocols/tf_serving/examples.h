#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocols/front.h"
#include "protocols/tensor_budget.h"

// Classify and Regress, whose signatures take serialized tf.Examples.
namespace inferry::protocols::tf_serving {

inline constexpr std::string_view kClassify = "tensorflow/serving/classify";
inline constexpr std::string_view kRegress = "tensorflow/serving/regress";

// Each example behind the context, whose features it thereby gains.
Tensor join_examples(std::string_view context, std::vector<std::string> examples, TensorBudget& budget);

// `method` is one of the two above. Throws unless the signature has that method's inputs and outputs.
serving::Inference example_inference(const serving::ServedModel& model, std::string_view method,
                                     std::string_view signature, Tensor examples, const WireOptions& options);

// A signature gives labels, scores or both, in its own order.
class ClassTable {
 public:
  // Refers to `outputs`. Throws unless they have a row for each of the examples.
  ClassTable(const TensorMap& outputs, int64_t examples);

  int64_t classes() const { return classes_; }
  std::string_view label(int64_t example, int64_t rank) const;
  float score(int64_t example, int64_t rank) const;

 private:
  std::span<const std::string> labels_;
  std::span<const float> scores_;
  int64_t classes_ = 0;
};

// One for each of the examples.
std::span<const float> regression_values(const TensorMap& outputs, int64_t examples);

}  // namespace inferry::protocols::tf_serving
