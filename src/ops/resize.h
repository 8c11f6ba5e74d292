#pragma once

#include "graph/op.h"

namespace inferry {

enum class Interpolation : uint8_t { nearest, linear, cubic };

// Where output cell i falls in the input.
enum class ResizeCoordinates : uint8_t {
  half_pixel,            // (i + 0.5) / scale - 0.5
  half_pixel_symmetric,  // The same, centred on the input when the output's size was rounded.
  pytorch_half_pixel,    // The same as half_pixel, but 0 for an output of one cell.
  tf_half_pixel,         // (i + 0.5) / scale
  align_corners,         // i * (input - 1) / (output - 1)
  asymmetric,            // i / scale
  crop,                  // align_corners within `region`; cells outside the input get `outside`.
};

enum class NearestRounding : uint8_t { half_down, half_up, down, up };

// How int64 targets are read. The last two keep the input's proportions: one scale serves every axis.
enum class ResizeAspect : uint8_t { stretch, not_larger, not_smaller };

// One input cell that an output cell reads.
struct ResizeTap {
  int64_t index;
  float weight;
};

// (x, target), with one target for each of `axes`: int64 output sizes, or float32 scales (size = floor(input * scale)).
// Each axis is interpolated in turn. Taps of weight 0 are not read, so a NaN beside them does not spread.
// Only `nearest` takes integers.
struct Resize {
  static constexpr std::string_view name = "Resize";
  std::vector<int> axes;
  Interpolation interpolation = Interpolation::nearest;
  ResizeCoordinates coordinates = ResizeCoordinates::half_pixel;
  NearestRounding rounding = NearestRounding::half_down;
  float cubic_coefficient = -0.75F;
  bool exclude_outside = false;  // Taps beyond the border are dropped and the rest rescaled, instead of clamped.
  bool antialias = false;
  std::vector<float> region;  // For `crop`: a start and an end for each of `axes` in turn, as fractions.
  float outside = 0;
  ResizeAspect aspect = ResizeAspect::stretch;
  // TensorFlow's arithmetic: positions are multiples of the step input / output, and cubic ones snap to 1/1024.
  bool by_steps = false;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Resize&) const = default;

  // One of `axes` at its real sizes.
  struct Axis {
    int position;  // In `axes`.
    int64_t input;
    int64_t output;
    float scale;  // The target's scale, or output / input.
  };
  Axis axis_at(int position, const Shape& input, const Shape& output, const Tensor& target) const;
  Axis axis_at(int position, const Eval& io) const {
    return axis_at(position, io.input(0).shape(), io.output().shape(), io.input(1));
  }
  bool leaves_alone(const Axis& axis) const {
    return axis.scale == 1 && axis.input == axis.output && coordinates != ResizeCoordinates::crop;
  }
  int max_taps(const Axis& axis) const;
  // Writes the taps of one output cell, none of weight 0, and returns their number: 0 if it lies outside a crop.
  int taps(const Axis& axis, int64_t cell, ResizeTap* out) const;
};

}  // namespace inferry
