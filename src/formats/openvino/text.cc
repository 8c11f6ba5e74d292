#include "formats/openvino/text.h"

#include <algorithm>
#include <cmath>

#include "base/ascii.h"
#include "base/errors.h"

namespace inferry::openvino {
namespace {

std::optional<Extent> parse_extent(std::string_view text) {
  const auto bound = [](std::string_view side, int64_t open) {
    return side.empty() || side == "?" || side == "-1" ? open : parse_integer(side).value_or(-1);
  };
  const size_t dots = text.find("..");
  const Extent extent{bound(text.substr(0, dots), 0),
                      bound(dots == std::string_view::npos ? text : text.substr(dots + 2), INT64_MAX)};
  return text.empty() || extent.least < 0 || extent.most < extent.least ? std::nullopt : std::optional(extent);
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

bool same_word(std::string_view a, std::string_view b) {
  return std::ranges::equal(trimmed(a), trimmed(b), {}, lower_letter, lower_letter);
}

std::vector<std::string_view> items_of(std::string_view text) {
  std::vector<std::string_view> items;
  for (text = trimmed(text); !text.empty();) {
    const size_t comma = std::min(text.find(','), text.size());
    items.push_back(trimmed(text.substr(0, comma)));
    text.remove_prefix(std::min(comma + 1, text.size()));
  }
  return items;
}

std::vector<std::string> names_in(std::string_view text) {
  std::vector<std::string> names(1);
  for (const char letter : text) {
    if (letter != ',') {
      names.back() += letter;
    } else if (names.back().ends_with('\\')) {
      names.back().back() = ',';
    } else {
      names.emplace_back();
    }
  }
  std::erase(names, "");
  return names;
}

std::optional<double> parse_real(std::string_view text) { return to_number<double>(trimmed(text)); }

std::optional<int64_t> parse_integer(std::string_view text) {
  if (const std::optional<int64_t> exact = to_number<int64_t>(trimmed(text))) return exact;
  const double real = parse_real(text).value_or(NAN);
  return std::abs(real) < 0x1p53 && real == std::trunc(real) ? std::optional(static_cast<int64_t>(real)) : std::nullopt;
}

std::optional<std::vector<Extent>> parse_shape(std::string_view text) {
  std::string_view inner = trimmed(text);
  if (inner.starts_with('[') && inner.ends_with(']')) inner = inner.substr(1, inner.size() - 2);
  if (inner == "...") return std::nullopt;
  std::vector<Extent> extents;
  for (const std::string_view item : items_of(inner)) {
    const std::optional<Extent> extent = parse_extent(item);
    if (!extent) throw invalid("'{}' is not a shape", text);
    extents.push_back(*extent);
  }
  return extents;
}

}  // namespace inferry::openvino
