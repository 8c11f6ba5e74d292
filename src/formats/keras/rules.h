#pragma once

#include <array>
#include <span>

#include "base/errors.h"
#include "formats/keras/call.h"
#include "ops/compose.h"

namespace inferry::keras {

// Whether a layer's output has the mask of its input.
enum class Masks : uint8_t { dropped, kept, kept_by_keras3 };

struct WeightCount {
  int parameters = 0;
  int statistics = 0;  // Never trained, and listed after the parameters.
};

// How some types of layer become builder calls.
struct Rule {
  using One = Value (*)(Builder&, LayerCall&);
  using Several = Flows (*)(Builder&, LayerCall&);  // Sets the masks itself.
  using Weights = WeightCount (*)(const Json& config);

  constexpr Rule(std::string_view types, One one, Masks masks = Masks::dropped, Weights weights = nullptr)
      : types(types), one(one), masks(masks), weights(weights) {}
  constexpr Rule(std::string_view types, Several several, Weights weights = nullptr)
      : types(types), several(several), weights(weights) {}

  std::string_view types;  // Separated by spaces.
  One one = nullptr;
  Several several = nullptr;
  Masks masks = Masks::dropped;
  Weights weights;
};

template <int kKernels, int kBiases = 1>
WeightCount kernels_and_biases(const Json& config) {
  return {kKernels + (config["use_bias"].flag(true) ? kBiases : 0)};
}

using Rules = std::span<const Rule>;

// One table for each file in layers/.
Rules activation_rules();
Rules attention_rules();
Rules convolution_rules();
Rules core_rules();
Rules math_op_rules();
Rules merging_rules();
Rules normalization_rules();
Rules preprocessing_rules();
Rules recurrent_rules();
Rules reshaping_rules();
Rules shape_op_rules();

// Null if there is none.
const Rule* find_rule(std::string_view type);

}  // namespace inferry::keras
