#include "formats/tensorflow/rules.h"

#include "formats/common_rules.h"

namespace inferry::tensorflow {

const std::map<std::string_view, const Rule*>& all_rules() {
  // The rule for real numbers replaces that for complex ones, where an op has both.
  static const auto rules =
      rules_by_type<Rule>({complex_rules(), audio_rules(),     example_rules(),   image_rules(),   indexing_rules(),
                           math_rules(),    matrix_rules(),    movement_rules(),  nn_rules(),      quantization_rules(),
                           ragged_rules(),  recurrent_rules(), reduction_rules(), segment_rules(), selection_rules(),
                           shape_rules(),   slicing_rules(),   sparse_rules(),    string_rules(),  window_rules()});
  return rules;
}

Rule rule_for_complex(const Rule& usual) {
  const Rules rules = complex_rules();
  if (const auto found = std::ranges::find(rules, usual.type, &Rule::type); found != rules.end()) return *found;
  if (usual.halves == Halves::kept) return usual;
  throw unsupported("the op is not supported on complex numbers")
      .with_remedy("Export the model with the real and imaginary parts apart there.");
}

}  // namespace inferry::tensorflow
