#pragma once

#include <array>

#include "graph/op.h"

namespace inferry {

enum class HashKind : uint8_t {
  farm,    // FarmHash's Fingerprint64, which has no key.
  murmur,  // MurmurHash64A, seeded with the key's first half.
  sip,     // SipHash-2-4.
};

// The uint64 hash of each string.
struct HashStrings {
  static constexpr std::string_view name = "HashStrings";
  HashKind kind = HashKind::farm;
  std::array<uint64_t, 2> key{};

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const HashStrings&) const = default;
};

}  // namespace inferry
