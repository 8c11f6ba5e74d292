#pragma once

#include "ops/resize.h"

namespace inferry {

// What lies beyond the border.
enum class GridPadding : uint8_t { zeros, border, reflection };

// (x [batch, r spatial axes, channels], grid [batch, r axes, r]) gives x interpolated at each point of the grid.
// A point lists its coordinates from the last spatial axis to the first, and -1 and 1 are the input's ends.
struct GridSample {
  static constexpr std::string_view name = "GridSample";
  Interpolation interpolation = Interpolation::linear;
  GridPadding padding = GridPadding::zeros;
  bool align_corners = false;  // The ends are the centres of the outer cells, instead of their edges.

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const GridSample&) const = default;
};

}  // namespace inferry
