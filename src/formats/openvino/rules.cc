#include "formats/openvino/rules.h"

#include "base/ascii.h"

namespace inferry::openvino {

int64_t opset_of(std::string_view version) {
  constexpr std::string_view kPrefix = "opset";
  // A few ops were written under these names until opset 6 took them in.
  if (version == "experimental" || version == "extension") return 6;
  return version.starts_with(kPrefix) ? parse_integer(version.substr(kPrefix.size())).value_or(0) : 0;
}

const Rule* find_rule(std::string_view type, int64_t opset) {
  static const auto rules = [] {
    std::map<std::string, const Rule*> by_type;
    for (const Rules table :
         {control_flow_rules(), detection_rules(), detectron_rules(), elementwise_rules(), indexing_rules(),
          movement_rules(), normalization_rules(), picture_rules(), prior_rules(), product_rules(), recurrent_rules(),
          reduction_rules(), region_rules(), shape_rules(), signal_rules(), window_rules()}) {
      for (const Rule& rule : table) by_type[lower_case(rule.type)] = &rule;
    }
    by_type["constant"] = by_type["const"];
    return by_type;
  }();
  const auto found = rules.find(lower_case(type));
  return found == rules.end() || opset < 1 || opset > kNewestOpset ? nullptr : found->second;
}

}  // namespace inferry::openvino
