#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/setting.h"

namespace inferry::pipeline {

// The names of a model's classes, by a step's key `labels`. Without it, a class is named by its number.
// Where a function takes `classes`, that is how many the model has, if its output shows that.
class Labels {
 public:
  // A list or a file of lines starts at class `first`.
  explicit Labels(const Setting& step, int64_t first = 0);

  // How many classes the labels imply. Empty if there are none, or they carry their own numbers.
  std::optional<int64_t> count() const;
  // Throws unless there is one label for each class.
  void check(int64_t classes) const;
  // Throws if the class has no label.
  std::string name(int64_t index, std::optional<int64_t> classes) const;

 private:
  void read_file_of(const Setting& setting);
  // A blank is a nameless class or is skipped, whichever makes the numbers agree. Failing that, a file's are skipped.
  const std::vector<std::string>& lines_for(std::optional<int64_t> classes) const;

  bool listed_ = false;
  bool from_file_ = false;
  int64_t first_;
  std::vector<std::string> lines_;
  std::vector<std::string> filled_lines_;
  std::map<int64_t, std::string> numbered_;
};

}  // namespace inferry::pipeline
