#include "base/text_lines.h"

#include <algorithm>

#include "base/errors.h"
#include "base/json_writer.h"

namespace inferry {

std::vector<std::string_view> split_lines(std::string_view content) {
  content = without_byte_order_mark(content);
  std::vector<std::string_view> lines;
  while (!content.empty()) {
    const auto* const end = std::ranges::find_if(content, [](char byte) { return byte == '\n' || byte == '\r'; });
    content.remove_prefix(lines.emplace_back(content.begin(), end).size());
    content.remove_prefix(std::min<size_t>(content.starts_with("\r\n") ? 2 : 1, content.size()));
  }
  return lines;
}

std::vector<std::string_view> split_utf8_lines(std::string_view content) {
  std::vector<std::string_view> lines = split_lines(content);
  for (size_t index = 0; index < lines.size(); ++index) {
    // UTF-16 without a byte order mark is told by its zero bytes.
    if (!is_utf8(lines[index]) || lines[index].find('\0') != std::string_view::npos) {
      throw invalid("line {} is not UTF-8 text", index + 1).with_remedy("Save the file as UTF-8.");
    }
  }
  return lines;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::string_view trimmed(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(" \t") + 1);
  return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
}

}  // namespace inferry
