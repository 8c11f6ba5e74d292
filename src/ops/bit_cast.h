#pragma once

#include "graph/op.h"

namespace inferry {

// The same bits as numbers of another type. A narrower type adds a last axis for the parts, and a wider one takes it.
struct BitCast {
  static constexpr std::string_view name = "BitCast";
  ElementType to = ElementType::f32;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const BitCast&) const = default;
};

}  // namespace inferry
