#include "base/json_indent.h"

namespace inferry {

std::string indent_json(std::string_view compact) {
  std::string text;
  size_t depth = 0;
  bool in_string = false;
  const auto new_line = [&] { text.append(1, '\n').append(2 * depth, ' '); };
  for (size_t at = 0; at < compact.size(); ++at) {
    const char c = compact[at];
    if (!in_string && (c == '}' || c == ']')) {
      --depth;
      new_line();
    }
    text += c;
    if (c == '"') in_string = !in_string;
    const std::string_view pair = compact.substr(at, 2);
    if (in_string ? c == '\\' : pair == "{}" || pair == "[]") {
      text += compact[++at];
    } else if (!in_string && c == ':') {
      text += ' ';
    } else if (!in_string && (c == '{' || c == '[' || c == ',')) {
      depth += c == ',' ? 0 : 1;
      new_line();
    }
  }
  return text;
}

}  // namespace inferry
