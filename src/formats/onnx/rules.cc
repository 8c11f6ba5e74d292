#include "formats/onnx/rules.h"

#include "formats/common_rules.h"
#include "formats/onnx/rules/quantized_layers.h"

namespace inferry::onnx {

const std::map<std::string_view, const Rule*>& all_rules() {
  static const auto rules = rules_by_type<Rule>(
      {attention_rules(), control_flow_rules(), convolution_rules(), elementwise_rules(), indexing_rules(),
       matmul_rules(), movement_rules(), normalization_rules(), pooling_rules(), quantization_rules(),
       quantized_layer_rules(), recurrent_rules(), reduction_rules(), resize_rules(), sequence_rules(), shape_rules(),
       signal_rules(), text_rules(), vision_rules()});
  return rules;
}

int64_t newest_opset(std::string_view domain) {
  if (domain.empty()) return 29;
  if (domain == "com.microsoft") return 1;
  return domain == "ai.onnx.ml" ? 5 : 0;
}

const Rule* find_rule(std::string_view type, std::string_view domain, int64_t opset) {
  const auto found = all_rules().find(type);
  return found == all_rules().end() || opset < 1 || opset > newest_opset(domain) ? nullptr : found->second;
}

}  // namespace inferry::onnx
