#include "formats/tensorflow/rules.h"

namespace inferry::tensorflow {

const std::map<std::string_view, const Rule*>& all_rules() {
  static const auto rules = [] {
    std::map<std::string_view, const Rule*> by_type;
    for (const Rules table : {indexing_rules(), math_rules(), matrix_rules(), movement_rules(), nn_rules(),
                              reduction_rules(), shape_rules(), slicing_rules(), window_rules()}) {
      for (const Rule& rule : table) by_type[rule.type] = &rule;
    }
    return by_type;
  }();
  return rules;
}

}  // namespace inferry::tensorflow
