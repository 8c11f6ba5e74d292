#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Numbers and names in flags, headers and models' files. Nothing here depends on the process's locale.
namespace inferry {

constexpr char lower_letter(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), lower_letter);
  return lower;
}

// Nothing unless all of the text is one decimal number that T holds.
template <class T>
std::optional<T> to_number(std::string_view text) {
  T value{};
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  return problem == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

// Takes an ending such as ":1" off a tensor's name. Gives 0 if there is none.
inline int take_index(std::string_view& name, char separator = ':') {
  const size_t at = name.rfind(separator);
  const auto index = at == std::string_view::npos ? std::nullopt : to_number<uint16_t>(name.substr(at + 1));
  if (index) name = name.substr(0, at);
  return index.value_or(0);
}

}  // namespace inferry
