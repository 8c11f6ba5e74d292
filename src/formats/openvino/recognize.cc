#include <algorithm>

#include "formats/openvino/openvino.h"
#include "formats/openvino/text.h"

namespace inferry::openvino {

bool starts_like_model(std::string_view head) {
  // What is left of UTF-16 without its zeros is good enough to look at.
  std::string letters(head.substr(0, kHeadBytes));
  std::erase(letters, '\0');
  std::string_view rest = letters;
  rest.remove_prefix(std::min(rest.find_first_not_of("\xef\xbb\xbf\xfe\xff"), rest.size()));
  for (rest = trimmed(rest); rest.starts_with("<?") || rest.starts_with("<!"); rest = trimmed(rest)) {
    const std::string_view closing = rest.starts_with("<!--") ? "-->" : ">";
    const size_t end = rest.find(closing);
    if (end == std::string_view::npos) return false;
    rest.remove_prefix(end + closing.size());
  }
  return same_word(rest.substr(0, rest.find_first_of(" \t\r\n/>")), "<net");
}

}  // namespace inferry::openvino
