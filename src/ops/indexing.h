#pragma once

#include "graph/op.h"

namespace inferry {

// Indices are int32 or int64. A negative one counts from the end, and one outside its axis is an error.

// (data, indices) of one rank: each output element is the data at its own position, but with its index on `axis`.
struct GatherElements {
  static constexpr std::string_view name = "GatherElements";
  int axis = 0;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const GatherElements&) const = default;
};

// (data, indices [..., k]): each row of k indices selects a slice of the data. The first `batch_axes` axes are shared.
struct GatherND {
  static constexpr std::string_view name = "GatherND";
  int batch_axes = 0;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const GatherND&) const = default;
};

// What a scatter does with the element that is there. Updates are applied in order.
enum class ScatterKind : uint8_t { replace, add, mul, min, max };

// (data, indices, updates): the data, with the updates at the places that GatherElements would read.
struct ScatterElements {
  static constexpr std::string_view name = "ScatterElements";
  int axis = 0;
  ScatterKind kind = ScatterKind::replace;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ScatterElements&) const = default;
};

// (data, indices, updates): the data, with the updates at the places that GatherND would read.
struct ScatterND {
  static constexpr std::string_view name = "ScatterND";
  ScatterKind kind = ScatterKind::replace;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ScatterND&) const = default;
};

}  // namespace inferry
