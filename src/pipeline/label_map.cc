#include "pipeline/label_map.h"

#include <re2/re2.h>

#include "base/errors.h"

namespace inferry::pipeline {

std::map<int64_t, std::string> parse_label_map(std::string_view text) {
  // After any comments: a brace, or a field's name with its number or quoted text, if it has one.
  static const RE2 kToken(R"re((?:[\s,;]|#.*)*([{}]|\w+)\s*:?\s*(?:(\d+)|"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')?)re");
  static const RE2 kEnd(R"((?:[\s,;]|#.*)*)");
  static const RE2 kEscape(R"(\\(["'\\]))");
  re2::StringPiece rest(text.data(), text.size());
  std::map<int64_t, std::string> names;
  std::map<std::string, std::string> item;
  int depth = 0;
  std::string word;
  std::string number;
  std::string double_quoted;
  std::string single_quoted;
  while (!RE2::FullMatch(rest, kEnd) && RE2::Consume(&rest, kToken, &word, &number, &double_quoted, &single_quoted)) {
    if (word == "{") {
      ++depth;
    } else if (word != "}") {
      if (depth == 1) item[word] = number.append(double_quoted).append(single_quoted);
    } else if (--depth == 0) {
      int64_t id = 0;
      if (!RE2::FullMatch(item["id"], "(\\d+)", &id)) throw invalid("an item of the label map has no id");
      names[id] = item[item.contains("display_name") ? "display_name" : "name"];
      RE2::GlobalReplace(&names[id], kEscape, "\\1");
      item.clear();
    }
  }
  if (depth != 0 || names.empty() || !RE2::FullMatch(rest, kEnd)) {
    throw invalid("this is not a label map").with_remedy("Write each class as `item { id: 1 name: 'cat' }`.");
  }
  return names;
}

}  // namespace inferry::pipeline
