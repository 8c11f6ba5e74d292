#include "fuzz/parts.h"

#include <algorithm>

namespace inferry::fuzz {
namespace {

constexpr std::string_view kMark = "\n@@@ ";

// Takes the separator off too.
std::string take_until(std::string_view& input, std::string_view separator) {
  const std::string_view taken = input.substr(0, input.find(separator));
  input.remove_prefix(std::min(input.size(), taken.size() + separator.size()));
  return std::string(taken);
}

}  // namespace

Parts split_parts(std::string_view input) {
  take_until(input, kMark);
  Parts parts;
  do {
    parts.push_back({take_until(input, "\n"), take_until(input, kMark)});
  } while (!input.empty());
  return parts;
}

std::string join_parts(const Parts& parts) {
  std::string input;
  for (const Part& part : parts) input.append(kMark).append(part.name).append("\n").append(part.content);
  return input;
}

}  // namespace inferry::fuzz
