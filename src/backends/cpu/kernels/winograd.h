#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "backends/cpu/kernels/finish.h"

namespace inferry::cpu {

// Winograd's F(m x m, 3 x 3), for m of 2 or 4. A tile of m x m outputs reads a patch of (m + 2) x (m + 2) pixels, and
// needs one product for each position in the patch, where the direct way needs nine for each output.
inline constexpr int kMaxWinogradPatch = 6;

// Transforms one panel of a packed 3 x 3 filter, which has `count` floats for each tap, into as many for each position
// in one row of the patch.
void winograd_weights(int m, int row, const float* panel, int64_t count, float* out, int64_t position_stride);

// Some of the channels of a patch.
struct PatchPart {
  // Row by row, in rows of m + 2. Padding points to zeros.
  std::array<const float*, size_t{kMaxWinogradPatch} * kMaxWinogradPatch> pixels;
  int64_t first_channel;
  int64_t channels;
};

struct WinogradPatch {
  std::span<const PatchPart> parts;
  int rows;  // Of the tile's outputs, those that exist.
  int columns;
  // Whether the patch is one tile to the right of the last, whose measurements are in `energies`.
  bool follows_last;
  std::array<float, size_t{kMaxWinogradPatch} * kMaxWinogradPatch> energies;
};

// Writes every channel for each position. Returns false if the tile must be computed directly: the transforms mix
// all its pixels, so one that is not finite, or dwarfs what some output reads, would spoil outputs that never read it.
// `sensitivity` is the size of each channel's weights.
bool winograd_input(int m, WinogradPatch& patch, const float* sensitivity, float* out, int64_t position_stride);

struct WinogradTile {
  const float* products;  // `channels` values for each position.
  int64_t position_stride;
  int64_t channels;
  float* out;
  int64_t row_stride;
  int64_t pixel_stride;
  int rows;
  int columns;
  Finish finish;  // It has a bias.
};
void winograd_output(int m, const WinogradTile& tile);

}  // namespace inferry::cpu
