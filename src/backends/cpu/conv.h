#pragma once

#include "backends/cpu/epilogue.h"
#include "backends/cpu/winograd_weights.h"
#include "ops/conv.h"

namespace inferry::cpu {

// A Conv whose inputs are PackedInputs. Lanewise weights are [taps..., inputs of a group, outputs]; others are packed,
// group by group.
struct PackedConv {
  static constexpr std::string_view name = "Conv";
  Conv op;
  Shape weights;                              // Their original shape.
  std::shared_ptr<WinogradWeights> winograd;  // Null unless the window suits, and the weights are constant.
  Epilogue epilogue;

  // Whether each output reads just the pixel in its own place, so that the image is already the matrix to multiply.
  bool is_pointwise() const;
  bool is_depthwise() const { return op.groups > 1 && weights[0] == op.groups && weights[1] == 1; }
  // Whether a vector holds whole groups, each with as many outputs as inputs.
  bool is_lanewise() const;

  void infer(Infer& in) const { epilogue.infer(in, op, weights); }
  void evaluate(Eval& io) const;
  std::string describe() const;
  bool operator==(const PackedConv&) const = default;
};

// The shape rule of a convolution and the op after it, whose other inputs follow the convolution's.
void infer_in_turn(Infer& in, const PackedConv& first, const Op& second);

// (x, weights, bias), where each group's weights are a packed matrix of its channels by (taps, outputs).
struct PackedConvTranspose {
  static constexpr std::string_view name = "ConvTranspose";
  ConvTranspose op;
  Shape weights;  // Their original shape.

  void infer(Infer& in) const { Epilogue().infer(in, op, weights); }
  void evaluate(Eval& io) const;
  std::string describe() const { return to_string(op.window); }
  bool operator==(const PackedConvTranspose&) const = default;
};

}  // namespace inferry::cpu
