#pragma once

#include <optional>

#include "backends/cpu/expression.h"
#include "backends/cpu/kernels/gemm.h"

namespace inferry::cpu {

// The inputs of an op that has an epilogue. The last is there only if the epilogue has a residual.
enum PackedInput : uint8_t { kData, kWeights, kBias, kResidual };

// What a convolution or product does to its sums while they are in the cache: tail(activation(sum + bias + residual)).
struct Epilogue {
  bool has_residual = false;
  Activation activation;
  std::shared_ptr<const std::vector<float>> slopes;  // The activation's.
  std::optional<Expression> tail;
  float input_step = 0;  // As in Gemm.

  // The op's output, by the shape rule of the op that it stands for, which is given weights of their original shape.
  void infer(Infer& in, const Op& original, const Shape& weights) const;

  Finish finish(const Eval& io) const;
  void apply_tail(float* out, int64_t rows, int64_t columns, int64_t stride) const;
  // gemm(), and then the tail.
  void multiply(Gemm product) const;

  std::string describe() const;
  bool operator==(const Epilogue&) const = default;
};

}  // namespace inferry::cpu
