#include "formats/mxnet/rules.h"

namespace inferry::mxnet {

const Rule* find_rule(std::string_view op) {
  static const auto rules = [] {
    std::map<std::string_view, const Rule*> by_type;
    for (const Rules table :
         {binary_rules(), control_flow_rules(), convolution_rules(), creation_rules(), detection_rules(), image_rules(),
          indexing_rules(), movement_rules(), normalization_rules(), product_rules(), recurrent_rules(),
          reduction_rules(), reshape_rules(), unary_rules()}) {
      for (const Rule& rule : table) by_type[rule.type] = &rule;
    }
    return by_type;
  }();
  const auto found = rules.find(op);
  return found == rules.end() ? nullptr : found->second;
}

}  // namespace inferry::mxnet
