#pragma once

#include "graph/builder.h"
#include "ops/elementwise.h"

namespace inferry {

// Adds the graph's nodes to the builder, on these inputs, and returns its outputs. An input that it does not read may
// be null.
Values inline_graph(Builder& b, const Graph& graph, const Values& inputs);

inline bool is_binary(Value value, BinaryKind kind) {
  const auto* op = value.made_by<Binary>();
  return op != nullptr && op->kind == kind;
}

inline bool is_unary(Value value, const Unary& wanted) {
  const auto* op = value.made_by<Unary>();
  return op != nullptr && *op == wanted;
}

// The two operands, if this kind of Binary makes the value. Otherwise none.
Values operands_of(Value value, BinaryKind kind);

// The number in every element, if the value is only a constant that has been spread or moved.
std::optional<double> uniform_value(Value value);

// Whether the op is a view, or a Transpose that moves only axes of size 1.
bool only_reshapes(const Op& op, const Values& inputs);

// min(max(x, low), high), either way round, with constant bounds.
struct Clamp {
  Value x;
  float low = 0;
  float high = 0;
};
std::optional<Clamp> as_clamp(const Op& op, const Values& inputs);

}  // namespace inferry
