#include "ops/hash.h"

#include <farmhash.h>

#include <bit>

#include "ops/strings.h"

namespace inferry {
namespace {

// Takes up to eight bytes off the text, as a little-endian number.
uint64_t take_word(std::string_view& text) {
  uint64_t word = 0;
  for (int shift = 0; shift < 64 && !text.empty(); shift += 8, text.remove_prefix(1)) {
    word |= uint64_t{static_cast<uint8_t>(text.front())} << shift;
  }
  return word;
}

uint64_t murmur_hash(std::string_view text, uint64_t seed) {
  constexpr uint64_t kFactor = 0xC6A4A7935BD1E995;
  const auto fold = [](uint64_t word) { return word ^ (word >> 47); };
  uint64_t hash = seed ^ (text.size() * kFactor);
  while (text.size() >= 8) hash = (hash ^ (fold(take_word(text) * kFactor) * kFactor)) * kFactor;
  if (!text.empty()) hash = (hash ^ take_word(text)) * kFactor;
  return fold(fold(hash) * kFactor);
}

uint64_t sip_hash(std::string_view text, const std::array<uint64_t, 2>& key) {
  std::array<uint64_t, 4> v{key[0] ^ 0x736F6D6570736575, key[1] ^ 0x646F72616E646F6D, key[0] ^ 0x6C7967656E657261,
                            key[1] ^ 0x7465646279746573};
  const auto half_round = [&](uint64_t& first, uint64_t& second, int turn1, int turn3) {
    first += v[1];
    second += v[3];
    v[1] = std::rotl(v[1], turn1) ^ first;
    v[3] = std::rotl(v[3], turn3) ^ second;
    first = std::rotl(first, 32);
  };
  const auto absorb = [&](uint64_t word, int rounds) {
    v[3] ^= word;
    for (int round = 0; round < rounds; ++round) {
      half_round(v[0], v[2], 13, 16);
      half_round(v[2], v[0], 17, 21);
    }
    v[0] ^= word;
  };
  const uint64_t length = text.size();
  while (text.size() >= 8) absorb(take_word(text), 2);
  absorb(take_word(text) | (length << 56), 2);
  v[2] ^= 0xFF;
  absorb(0, 4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

}  // namespace

void HashStrings::infer(Infer& in) const { in.output(ElementType::u64, string_dims(in)); }

void HashStrings::evaluate(Eval& io) const {
  std::ranges::transform(io.input(0).values<std::string>(), io.output().data<uint64_t>(), [&](const std::string& text) {
    if (kind == HashKind::farm) return util::Fingerprint64(text.data(), text.size());
    return kind == HashKind::murmur ? murmur_hash(text, key[0]) : sip_hash(text, key);
  });
}

}  // namespace inferry
