// libFuzzer's entries. Most random changes only break an input's syntax, so most of these keep to it.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <random>

#include "fuzz/targets.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace inferry::fuzz {
namespace {

constexpr size_t kMostGrowth = 256;
constexpr std::string_view kDigits = "0123456789";
constexpr auto kNumbers = std::to_array<std::string_view>({"0",
                                                           "1",
                                                           "2",
                                                           "3",
                                                           "5",
                                                           "-1",
                                                           "-2",
                                                           "-7",
                                                           "65",
                                                           "70000",
                                                           "2147483647",
                                                           "-2147483648",
                                                           "4294967296",
                                                           "1e30",
                                                           "nan",
                                                           "4611686018427387904",
                                                           "9223372036854775807",
                                                           "-9223372036854775808",
                                                           "1, 1",
                                                           ""});
constexpr auto kValues = std::to_array<std::string_view>({"null", "true", "0", "[]", "[[]]", "{}", "\"\""});
constexpr auto kBytes = std::to_array<char>({0, 1, 2, 3, 4, 7, 9, 0x40, 0x7f, '\x80', '\xff'});
constexpr auto kWords = std::to_array<int64_t>({-1, -2, 0, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, 1LL << 62});

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  size_t below(size_t limit) { return random_() % limit; }

  void change(std::string& bytes) {
    if (bytes.empty() || below(4) == 0) return change_anyhow(bytes, below(2) * kMostGrowth);
    const bool is_text = std::ranges::none_of(bytes, [](unsigned char byte) { return byte < '\t'; });
    if (!is_text) return change_small_number(bytes);
    if (below(3) > 0) return change_digits(bytes);
    change_quoted(bytes);
  }

 private:
  template <class Choices>
  auto one_of(const Choices& choices) {
    return choices[below(choices.size())];
  }

  static void change_anyhow(std::string& bytes, size_t growth) {
    const size_t size = bytes.size();
    bytes.resize(std::max<size_t>(size + growth, 1));
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  }

  // A binary format's sizes, axes and codes are mostly small.
  void change_small_number(std::string& bytes) {
    size_t at = below(bytes.size());
    for (int tries = 0; tries < 16 && static_cast<uint8_t>(bytes[at] - 1) >= 8; ++tries) at = below(bytes.size());
    if (below(4) > 0) {
      bytes[at] = one_of(kBytes);
    } else {
      const int64_t word = one_of(kWords);
      std::memcpy(&bytes[at], &word, std::min<size_t>(4 << below(2), bytes.size() - at));
    }
  }

  void change_digits(std::string& text) {
    const size_t start = text.find_first_of(kDigits, below(text.size()));
    if (start == std::string::npos) return change_anyhow(text, kMostGrowth);
    text.replace(start, text.find_first_not_of(kDigits, start) - start, one_of(kNumbers));
  }

  // With its quotes.
  std::string_view any_quoted(std::string_view text) {
    const std::string_view before = text.substr(0, below(text.size()));
    const size_t start = std::ranges::count(before, '"') % 2 == 1 ? before.rfind('"') : text.find('"', before.size());
    if (start == std::string::npos) return text.substr(text.size());
    return text.substr(start, text.find('"', start + 1) + 1 - start);
  }

  void change_quoted(std::string& text) {
    const std::string_view old = any_quoted(text);
    if (old.empty()) return change_anyhow(text, kMostGrowth);
    text.replace(old.data() - text.data(), old.size(), std::string(below(3) > 0 ? any_quoted(text) : one_of(kValues)));
  }

  std::minstd_rand random_;
};

}  // namespace
}  // namespace inferry::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  using namespace inferry::fuzz;
  Mutator mutator(seed);
  Parts parts = split_parts({reinterpret_cast<const char*>(data), size});
  // The first part is the one that has most to parse.
  mutator.change(parts[mutator.below(3) > 0 ? 0 : mutator.below(parts.size())].content);
  return join_parts(parts).copy(reinterpret_cast<char*>(data), most);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const inferry::fuzz::Target target = inferry::fuzz::chosen_target();
  inferry::fuzz::attempt(target, {reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
