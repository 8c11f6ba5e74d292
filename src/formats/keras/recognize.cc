#include <algorithm>
#include <array>

#include "base/text_lines.h"
#include "formats/keras/hdf5.h"
#include "formats/keras/keras.h"

namespace inferry::keras {

bool starts_like_model(std::string_view head) {
  if (head.starts_with(kHdf5Signature) || head.starts_with(kZipSignature)) return true;
  head = without_byte_order_mark(head);
  const auto skip_space = [&] { head.remove_prefix(std::min(head.size(), head.find_first_not_of(" \t\r\n"))); };
  skip_space();
  if (!head.starts_with('{')) return false;
  head.remove_prefix(1);
  skip_space();
  constexpr std::array kFirstKeys{"backend", "build_config", "class_name", "config", "keras_version", "module"};
  return std::ranges::any_of(kFirstKeys, [&](const std::string& key) { return head.starts_with('"' + key + '"'); });
}

}  // namespace inferry::keras
