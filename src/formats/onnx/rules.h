#pragma once

#include <array>
#include <span>

#include "base/errors.h"
#include "formats/onnx/node.h"
#include "ops/compose.h"

namespace inferry::onnx {

// One rule serves all versions of an op. Its type has the domain in front, unless that is the standard one.
struct Rule : RuleFor<OnnxNode> {
  using RuleFor::RuleFor;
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
