#include "formats/mxnet/rules.h"

#include "formats/common_rules.h"

namespace inferry::mxnet {

const Rule* find_rule(std::string_view op) {
  static const auto rules =
      rules_by_type<Rule>({binary_rules(), control_flow_rules(), convolution_rules(), creation_rules(),
                           detection_rules(), image_rules(), indexing_rules(), movement_rules(), normalization_rules(),
                           product_rules(), recurrent_rules(), reduction_rules(), reshape_rules(), unary_rules()});
  const auto found = rules.find(op);
  return found == rules.end() ? nullptr : found->second;
}

}  // namespace inferry::mxnet
