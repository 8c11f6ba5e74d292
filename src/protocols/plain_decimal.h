#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace inferry::protocols {

static_assert(std::endian::native == std::endian::little);

// Up to eight digits, read at once, as a number with zeros filled in on the right.
struct DigitBlock {
  int count;
  double value;

  explicit DigitBlock(const char* text) {
    uint64_t bytes = 0;
    std::memcpy(&bytes, text, sizeof(bytes));
    bytes ^= 0x3030303030303030;
    const uint64_t others = ((bytes + 0x7676767676767676) | bytes) & 0x8080808080808080;
    count = (std::countr_zero((others >> 1) | (uint64_t{1} << 63)) + 1) / 8;  // The top bit saves a branch.
    bytes &= ((others & -others) >> 7) - 1;
    // Neighbours merge into numbers of two, four and eight digits.
    bytes = (bytes * 10 + (bytes >> 8)) & 0x00FF00FF00FF00FF;
    bytes = (bytes * 100 + (bytes >> 16)) & 0x0000FFFF0000FFFF;
    value = static_cast<int32_t>(bytes * 10000 + (bytes >> 32));
  }
};

// A quick way to the nearest float32 for the usual number in a request, such as -0.12345678901234567. Returns the end
// of its digits, or null where a general parser must decide. It may read 16 bytes beyond the number.
[[gnu::always_inline]] inline const char* parse_plain_decimal(const char* text, float& number) {
  static constexpr double kWholeScales[] = {0, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1};
  const uint64_t negative = *text == '-' ? 1 : 0;
  text += negative;
  double value = 0;
  if (*text >= '0' && *text <= '9' && text[1] == '.') {
    value = *text++ - '0';
  } else {
    const DigitBlock whole(text);
    if (whole.count == 0 || whole.count == 8) return nullptr;
    text += whole.count;
    value = whole.value * kWholeScales[whole.count];
  }
  if (*text == '.') {
    const DigitBlock first(++text);
    if (first.count == 0) return nullptr;
    value += first.value * 1e-8;
    if (first.count < 8) {
      text += first.count;
    } else {
      const DigitBlock second(text + 8);
      value += second.value * 1e-16;
      // Later digits count for less than 1e-16, which is within the margin below unless the value is small.
      // They are counted whether or not they belong to the number, so that the two counts need not wait on each other.
      const int rest = DigitBlock(text + 16).count & -(second.count / 8);
      if (rest == 8 || value < 0x1p-13) return nullptr;
      text += 8 + second.count + rest;
    }
  }
  // The 29 bits that float32 drops must be far enough from one half for the errors above not to matter.
  constexpr uint64_t kHalf = 1 << 28;
  constexpr uint64_t kMargin = 1 << 13;
  const auto bits = std::bit_cast<uint64_t>(value);
  number = static_cast<float>(std::bit_cast<double>(bits | (negative << 63)));
  return (bits + kHalf + kMargin) % (2 * kHalf) > 2 * kMargin ? text : nullptr;
}

}  // namespace inferry::protocols
