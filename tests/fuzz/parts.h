#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace inferry::fuzz {

// An input is one or more parts, such as a model's files. Each follows a line break, "@@@ ", its name and another.
struct Part {
  std::string name;
  std::string content;
};
using Parts = std::vector<Part>;

// Never empty.
Parts split_parts(std::string_view input);
std::string join_parts(const Parts& parts);

}  // namespace inferry::fuzz
