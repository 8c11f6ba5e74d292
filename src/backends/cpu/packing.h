#pragma once

#include "graph/builder.h"
#include "runtime/weight_store.h"

namespace inferry::cpu {

// Lays float32 weights of a fixed shape out for gemm(), as `groups` packed matrices one after another.
struct Pack {
  static constexpr std::string_view name = "Pack";
  // The weights are [groups * columns, channels, taps...], and the rows go by tap and then by channel.
  // Otherwise they are [groups * depth, columns...].
  bool columns_first = false;
  int64_t groups = 1;
  // Otherwise constant weights take the form that is fastest at this precision.
  bool keeps_floats = false;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Pack&) const = default;
};

Tensor packed(WeightStore& store, const Pack& op, const Tensor& weights);

// For an input of whole numbers no larger than `largest_input`: the weights as whole_matrix() gives them, if it does
// and that pays. Otherwise null.
Value packed_whole(Builder& builder, WeightStore& store, const Pack& op, Value weights, double largest_input);

// Constant weights are packed now, once for all of a model's Programs; others when the graph runs.
Value packed(Builder& builder, WeightStore& store, const Pack& op, Value weights);

}  // namespace inferry::cpu
