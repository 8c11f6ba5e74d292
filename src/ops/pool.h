#pragma once

#include "graph/op.h"
#include "ops/window.h"

namespace inferry {

enum class PoolKind : uint8_t {
  max,             // Padding never wins. A window of padding alone gives the type's lowest finite value.
  average,         // Divides by the cells inside the input. A window of padding alone gives 0.
  average_padded,  // Divides by the cells inside the input and its padding.
};

// Channels-last, like Conv.
struct Pool {
  static constexpr std::string_view name = "Pool";
  PoolKind kind = PoolKind::max;
  Window window;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Pool&) const = default;
};

}  // namespace inferry
