#pragma once

#include <array>
#include <span>

#include "base/errors.h"
#include "formats/mxnet/node.h"
#include "ops/arrange.h"
#include "ops/formulas.h"

namespace inferry::mxnet {

// With Halves::kept, a rule's outputs have the types that it gives them, even beside a float16 input.
using Rule = RuleFor<MxNode>;
using Rules = std::span<const Rule>;

// One table for each file in rules/.
Rules binary_rules();
Rules control_flow_rules();
Rules convolution_rules();
Rules creation_rules();
Rules detection_rules();
Rules image_rules();
Rules indexing_rules();
Rules movement_rules();
Rules normalization_rules();
Rules product_rules();
Rules recurrent_rules();
Rules reduction_rules();
Rules reshape_rules();
Rules unary_rules();

// Null if there is none.
const Rule* find_rule(std::string_view op);

// NumPy-style ops have scalars, where the others give a vector of one.
inline bool is_numpy(const MxNode& n) { return n.op().starts_with("_np"); }
inline Value in_style(Builder& b, const MxNode& n, Value x) { return is_numpy(n) ? x : with_rank(b, x, 1); }

inline Value flattened(Builder& b, Value x) { return merge_axes(b, x, 0, x.rank()); }
inline Value as_real(Builder& b, Value x) { return is_float(x.element()) ? x : cast(b, x, ElementType::f32); }

}  // namespace inferry::mxnet
