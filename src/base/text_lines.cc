#include "base/text_lines.h"

#include <algorithm>

namespace inferry {

std::vector<std::string_view> split_lines(std::string_view content) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (content.starts_with(kByteOrderMark)) content.remove_prefix(kByteOrderMark.size());
  std::vector<std::string_view> lines;
  while (!content.empty()) {
    const auto* const end = std::ranges::find_if(content, [](char byte) { return byte == '\n' || byte == '\r'; });
    content.remove_prefix(lines.emplace_back(content.begin(), end).size());
    content.remove_prefix(std::min<size_t>(content.starts_with("\r\n") ? 2 : 1, content.size()));
  }
  return lines;
}

std::string_view trimmed(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(" \t") + 1);
  return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
}

}  // namespace inferry
