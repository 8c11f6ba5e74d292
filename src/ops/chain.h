#pragma once

#include <variant>

#include "ops/elementwise.h"

namespace inferry {

// Elementwise float32 steps, computed in one pass over inputs that broadcast together. The last step is the output.
struct Chain {
  static constexpr std::string_view name = "Chain";
  static constexpr int kMaxSteps = 24;
  static constexpr int kMaxInputs = 8;

  struct Operand {
    enum class Kind : uint8_t { input, step, scalar };
    Kind kind = Kind::scalar;
    int index = 0;  // Of the input, or of an earlier step.
    float scalar = 0;
    bool operator==(const Operand&) const = default;
  };
  struct Step {
    std::variant<Unary, Binary> op;
    std::vector<Operand> operands;
    bool operator==(const Step&) const = default;
  };
  std::vector<Step> steps;

  // What a step may be. Every backend's chain kernel has all of these.
  static bool takes(UnaryKind kind);
  static bool takes(BinaryKind kind);
  // How many operands are this input.
  int reads_of(int input) const;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  std::string describe() const;
  bool operator==(const Chain&) const = default;
};

}  // namespace inferry
