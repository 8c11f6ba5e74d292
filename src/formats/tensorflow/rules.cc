#include "formats/tensorflow/rules.h"

namespace inferry::tensorflow {

const std::map<std::string_view, const Rule*>& all_rules() {
  static const auto rules = [] {
    std::map<std::string_view, const Rule*> by_type;
    for (const Rules table : std::initializer_list<Rules>{}) {
      for (const Rule& rule : table) by_type[rule.type] = &rule;
    }
    return by_type;
  }();
  return rules;
}

}  // namespace inferry::tensorflow
