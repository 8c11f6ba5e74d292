#pragma once

#include "backends/gpu/formula.h"

namespace inferry::gpu {

// A product or convolution that has not been written yet, so that it can still take in a bias, a residual and a relu.
// What the driver's libraries will not fuse is left to a Formula.
struct Sums {
  Task task;
  Array left;
  Array right;
  Shape shape;
  std::string name;
  const Node* node = nullptr;
  // Computes the bare sums if the libraries cannot.
  std::function<Formula(ScriptWriter&)> otherwise;

  std::optional<Formula> bias;
  std::optional<Formula> residual;
  bool has_relu = false;

  // Whether an addend of this shape could be its bias, or its residual.
  bool takes_bias(const Shape& addend) const;
  bool takes_residual(const Shape& addend) const { return !has_relu && !residual && addend == shape; }

  Formula compute(ScriptWriter& writer) const;
  // Computes the bare sums of a product into a dense array of the operands' type.
  void store(ScriptWriter& writer, const Array& target) const;
};

// [batch, rows, depth] by [batch, depth, columns]. No size is 0. Operands are copied only if the libraries cannot read
// them where they are.
Sums multiply(ScriptWriter& writer, const Formula& left, const Formula& right, bool is_half);

// Whether a product of this size gains from half precision.
inline bool is_worth_halving(int64_t depth, int64_t columns) { return depth >= 32 && columns >= 32; }
inline ElementType float_type(bool is_half) { return is_half ? ElementType::f16 : ElementType::f32; }

}  // namespace inferry::gpu
