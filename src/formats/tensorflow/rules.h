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
Rules audio_rules();
Rules complex_rules();
Rules example_rules();
Rules image_rules();
Rules indexing_rules();
Rules math_rules();
Rules matrix_rules();
Rules movement_rules();
Rules nn_rules();
Rules quantization_rules();
Rules ragged_rules();
Rules recurrent_rules();
Rules reduction_rules();
Rules segment_rules();
Rules selection_rules();
Rules shape_rules();
Rules slicing_rules();
Rules sparse_rules();
Rules string_rules();
Rules window_rules();

// The rules of all those tables, by type.
const std::map<std::string_view, const Rule*>& all_rules();

// What takes a rule's place for a node on complex64. One that keeps 16-bit floats only moves elements, and stays.
Rule rule_for_complex(const Rule& usual);

}  // namespace inferry::tensorflow
