#pragma once

#include "graph/op.h"

namespace inferry {

// In every op, axes are attributes and are never negative: importers normalise them. Sizes are int64 inputs.

// The input's sizes, as a vector.
struct ShapeOf {
  static constexpr std::string_view name = "ShapeOf";

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ShapeOf&) const = default;
};

// (x, sizes). One size may be -1, for whatever is left. The length of `sizes` must be fixed.
struct Reshape {
  static constexpr std::string_view name = "Reshape";
  static constexpr OpTraits traits{.is_view = true};
  bool zero_copies = false;  // A size of 0 stands for the input's size on that axis.

  void infer(Infer& in) const;
  bool operator==(const Reshape&) const = default;
};

// Removes axes of size 1.
struct Squeeze {
  static constexpr std::string_view name = "Squeeze";
  static constexpr OpTraits traits{.is_view = true};
  std::vector<int> axes;  // Ascending.

  void infer(Infer& in) const;
  bool operator==(const Squeeze&) const = default;
};

// Inserts axes of size 1.
struct Unsqueeze {
  static constexpr std::string_view name = "Unsqueeze";
  static constexpr OpTraits traits{.is_view = true};
  std::vector<int> axes;  // Of the output, ascending.

  void infer(Infer& in) const;
  bool operator==(const Unsqueeze&) const = default;
};

// (x, sizes): x broadcast together with a tensor of those sizes.
struct Expand {
  static constexpr std::string_view name = "Expand";

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Expand&) const = default;
};

// (start, limit, step), scalars of one type: start, start + step, ... up to but without limit.
struct Range {
  static constexpr std::string_view name = "Range";

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Range&) const = default;
};

}  // namespace inferry
