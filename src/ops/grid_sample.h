#pragma once

#include "ops/resize.h"

namespace inferry {

// What lies beyond the border.
enum class GridPadding : uint8_t { zeros, border, reflection };

// What a grid's coordinates measure.
enum class GridUnits : uint8_t {
  edges,    // -1 and 1 are the outer edges of the outer cells.
  corners,  // -1 and 1 are their centres.
  cells,    // Cell i has its centre at i.
};

// (x [batch, r spatial axes, channels], grid [batch, r axes, r]) gives x interpolated at each point of the grid.
// A point lists its coordinates from the last spatial axis to the first.
struct GridSample {
  static constexpr std::string_view name = "GridSample";
  Interpolation interpolation = Interpolation::linear;
  GridPadding padding = GridPadding::zeros;
  GridUnits units = GridUnits::edges;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const GridSample&) const = default;
};

}  // namespace inferry
