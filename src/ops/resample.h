#pragma once

#include "graph/op.h"

// Ways of sampling float32 pictures that Resize does not have.
namespace inferry {

enum class Filter : uint8_t { area, box, triangle, keys_cubic, mitchell_cubic, gaussian, lanczos1, lanczos3, lanczos5 };

// (x, int64 size, step, offset) resamples `axis`: output cell i covers the input from offset + i * step, for one step.
// `area` averages just that. The other filters are centred on it, and give 0 if the centre is outside the input.
struct Resample {
  static constexpr std::string_view name = "Resample";
  int axis = 0;
  Filter filter = Filter::area;
  bool antialias = true;  // A step above 1 widens the filter.

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Resample&) const = default;
};

// (x [batch, height, width, channels], boxes [n, 4], the int64 batch index of each, int64 sizes [2]) gives
// [n, sizes..., channels]. A box is top, left, bottom and right, where 0 and 1 are the centres of the outer cells.
struct CropAndResize {
  static constexpr std::string_view name = "CropAndResize";
  bool nearest = false;  // Instead of bilinear.
  float outside = 0;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const CropAndResize&) const = default;
};

}  // namespace inferry
