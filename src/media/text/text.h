#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace inferry::media {

inline constexpr size_t kMostTextBytes = size_t{16} << 20;

// Characters from `begin` up to `end`.
struct Span {
  uint32_t begin = 0;
  uint32_t end = 0;

  uint32_t size() const { return end - begin; }
  std::u32string_view of(std::u32string_view text) const { return text.substr(begin, size()); }
};

// Characters that remember, through every rewrite, which of the caller's characters they came from.
class Text {
 public:
  Text() = default;
  // Throws if the bytes are not UTF-8, or are too many.
  explicit Text(std::string_view bytes);

  std::u32string_view characters() const { return characters_; }
  uint32_t size() const { return static_cast<uint32_t>(characters_.size()); }
  char32_t operator[](uint32_t at) const { return characters_[at]; }

  Span origin(uint32_t at) const { return origins_.empty() ? Span{at, at + 1} : origins_[at]; }
  // An empty span gives the place between its neighbours.
  Span origin(Span span) const;

  // These are for a text that began empty. They throw if it grows too long.
  void append(char32_t character, Span origin);
  void append(const Text& source, Span span);

 private:
  std::u32string characters_;
  std::vector<Span> origins_;  // Empty while the characters are the caller's own.
};

using Rewrite = std::function<Text(const Text&)>;
// Gives the words of a text, in order.
using Splitter = std::function<std::vector<Span>(std::u32string_view)>;

}  // namespace inferry::media
