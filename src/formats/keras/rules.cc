#include "formats/keras/rules.h"

namespace inferry::keras {

const Rule* find_rule(std::string_view type) {
  static const std::map<std::string_view, const Rule*> by_type = [] {
    std::map<std::string_view, const Rule*> all;
    for (const Rules table :
         {activation_rules(), attention_rules(), convolution_rules(), core_rules(), math_op_rules(), merging_rules(),
          normalization_rules(), preprocessing_rules(), recurrent_rules(), reshaping_rules(), shape_op_rules()}) {
      for (const Rule& rule : table) {
        for (const std::string_view name : words(rule.types)) all[name] = &rule;
      }
    }
    return all;
  }();
  const auto found = by_type.find(type);
  return found == by_type.end() ? nullptr : found->second;
}

}  // namespace inferry::keras
