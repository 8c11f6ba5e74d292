#pragma once

#include <array>
#include <filesystem>

#include "base/function_ref.h"
#include "media/text/text.h"
#include "media/text/unicode.h"

namespace inferry::media {

// The hidden Markov model with which jieba finds words that are in no dictionary.
class JiebaHmm {
 public:
  // Reads the tables in jieba's finalseg folder. They are Python files, but hold only literals.
  explicit JiebaHmm(const std::filesystem::path& folder);

  static constexpr bool knows(char32_t character) { return in_range(character, kFirst, kLast); }

  // Gives the likeliest words of `run`, which is one or more characters that the model knows.
  void cut(std::u32string_view text, Span run, FunctionRef<void(Span)> take_word) const;

 private:
  static constexpr char32_t kFirst = 0x4E00;
  static constexpr char32_t kLast = 0x9FD5;
  using ByState = std::array<double, 4>;  // Logarithms of probabilities.

  ByState start_;
  std::array<ByState, 4> transition_;  // From, then to.
  std::vector<ByState> emission_;      // By character.
};

}  // namespace inferry::media
