#pragma once

#include <array>
#include <span>

#include "base/errors.h"
#include "formats/onnx/node.h"
#include "ops/compose.h"

namespace inferry::onnx {

// What a rule sees of float16 and bfloat16 inputs.
enum class Halves : uint8_t {
  widened,  // float32. Its float32 outputs then get the type of its first input.
  kept,
};

// How one op type, in all its versions, becomes builder calls.
struct Rule {
  using One = Value (*)(Builder&, OnnxNode&);
  using Several = Values (*)(Builder&, OnnxNode&);

  constexpr Rule(std::string_view type, One one, Halves halves = Halves::widened)
      : type(type), one(one), halves(halves) {}
  constexpr Rule(std::string_view type, Several several, Halves halves = Halves::widened)
      : type(type), several(several), halves(halves) {}

  std::string_view type;  // With its domain in front, unless that is the standard one.
  One one = nullptr;
  Several several = nullptr;
  Halves halves;
};

using Rules = std::span<const Rule>;

// One table for each file in rules/.
Rules attention_rules();
Rules control_flow_rules();
Rules convolution_rules();
Rules elementwise_rules();
Rules indexing_rules();
Rules matmul_rules();
Rules movement_rules();
Rules normalization_rules();
Rules pooling_rules();
Rules quantization_rules();
Rules recurrent_rules();
Rules reduction_rules();
Rules resize_rules();
Rules sequence_rules();
Rules shape_rules();
Rules signal_rules();
Rules text_rules();
Rules vision_rules();

// Every rule, by type.
const std::map<std::string_view, const Rule*>& all_rules();

// The newest version of a domain whose ops the rules know, or 0.
int64_t newest_opset(std::string_view domain);

// Null if there is none, or if the op may mean something else in that opset.
const Rule* find_rule(std::string_view type, std::string_view domain, int64_t opset);

}  // namespace inferry::onnx
