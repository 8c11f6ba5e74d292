#pragma once

#include <array>
#include <span>

#include "base/errors.h"
#include "formats/tensorflow/node.h"
#include "ops/compose.h"

namespace inferry::tensorflow {

// The rule of an op that maps tensors to tensors. It returns the outputs in TensorFlow's order, lists flattened. One
// that it leaves empty, or off the end, is refused only if something reads it.
using Rule = RuleFor<TfNode>;
using Rules = std::span<const Rule>;

// One table for each ops_*.cc file.
Rules indexing_rules();
Rules math_rules();
Rules matrix_rules();
Rules movement_rules();
Rules nn_rules();
Rules reduction_rules();
Rules shape_rules();
Rules slicing_rules();
Rules window_rules();

// The rules of all those tables, by type.
const std::map<std::string_view, const Rule*>& all_rules();

}  // namespace inferry::tensorflow
