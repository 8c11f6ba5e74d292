#pragma once

#include "graph/op.h"

namespace inferry {

// The same bits as numbers of another type of the same size.
struct BitCast {
  static constexpr std::string_view name = "BitCast";
  ElementType to = ElementType::f32;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const BitCast&) const = default;
};

}  // namespace inferry
