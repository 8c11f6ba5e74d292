#pragma once

#include <array>
#include <span>

#include "base/errors.h"
#include "formats/openvino/node.h"
#include "ops/arrange.h"
#include "ops/formulas.h"

namespace inferry::openvino {

// One rule serves all versions of an op.
struct Rule : RuleFor<IrNode> {
  using RuleFor::RuleFor;
};

using Rules = std::span<const Rule>;

// One table for each file in rules/.
Rules control_flow_rules();
Rules detection_rules();
Rules detectron_rules();
Rules elementwise_rules();
Rules indexing_rules();
Rules movement_rules();
Rules normalization_rules();
Rules picture_rules();
Rules prior_rules();
Rules product_rules();
Rules recurrent_rules();
Rules reduction_rules();
Rules region_rules();
Rules shape_rules();
Rules signal_rules();
Rules window_rules();

inline constexpr int64_t kNewestOpset = 17;

// The number in a layer's version, or 0 if it is none of OpenVINO's own.
int64_t opset_of(std::string_view version);

// Null if there is none, or if the op may mean something else in that opset.
const Rule* find_rule(std::string_view type, int64_t opset);

}  // namespace inferry::openvino
