#pragma once

#include <string>
#include <vector>

#include "base/setting.h"

namespace inferry::pipeline {

// The names of a model's classes, from a list or from a file with one on each line.
class Labels {
 public:
  explicit Labels(const Setting& setting);

  // One label for each class. A blank line is a nameless class if that makes the numbers agree, and is skipped if
  // that does. Throws if neither does.
  const std::vector<std::string>& for_classes(int64_t classes) const;

 private:
  std::vector<std::string> lines_;
  std::vector<std::string> filled_lines_;
};

}  // namespace inferry::pipeline
