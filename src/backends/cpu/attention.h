#pragma once

#include <array>

#include "ops/elementwise.h"
#include "passes/rewrite.h"

namespace inferry::cpu {

// (queries, keys, values, and perhaps a mask) gives softmax(scaled(queries @ keys) + mask) @ values. It takes a few
// queries at a time, so their scores never leave the cache, and memory grows only with the length.
struct Attention {
  static constexpr std::string_view name = "Attention";
  enum Operand : uint8_t { kQueries, kKeys, kValues, kMask };

  // The Transposes that the first three inputs go through, and the result. Those of the queries and of the result keep
  // the last axis.
  std::array<std::vector<int>, 3> orders;
  std::vector<int> result_order;
  Binary scaling{BinaryKind::mul};
  float scale = 1;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Attention&) const = default;
};

Values fuse_attention(const Patch& p);

}  // namespace inferry::cpu
