#include <algorithm>
#include <numeric>

#include "backends/cpu/fast.h"
#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/parallel.h"

namespace inferry::cpu {
namespace {

// Resizes one axis of `from`. `shape` is the result's.
void resize_axis(const Resize& op, const Resize::Axis& axis, const Shape& shape, const float* from, float* to,
                 Eval& io) {
  const int along = op.axes[axis.position];
  const int64_t width = shape.count(along + 1, shape.rank());
  const int64_t max_taps = op.max_taps(axis);
  auto* const all_taps = io.scratch<ResizeTap>(axis.output * max_taps);
  int* const counts = io.scratch<int>(axis.output);
  for (int64_t cell = 0; cell < axis.output; ++cell) counts[cell] = op.taps(axis, cell, all_taps + cell * max_taps);

  const bool is_narrow = width < isa().lanes;
  const PerWorker<const float*> rows(io, max_taps);
  const PerWorker<float> weights(io, max_taps);
  parallel_ranges(io, shape.count(0, along + 1), std::max<int64_t>(width, 8) * max_taps,
                  [&](int64_t first, int64_t last, int worker) {
                    const float* block = from + first / axis.output * axis.input * width;
                    int64_t cell = first % axis.output;
                    for (float* out = to + first * width; out != to + last * width; out += width) {
                      const std::span<const ResizeTap> taps(all_taps + cell * max_taps, counts[cell]);
                      if (taps.empty()) {
                        std::fill_n(out, width, op.outside);
                      } else if (is_narrow) {
                        for (int64_t i = 0; i < width; ++i) {
                          float sum = taps[0].weight * block[taps[0].index * width + i];
                          for (const ResizeTap& tap : taps.subspan(1)) sum += tap.weight * block[tap.index * width + i];
                          out[i] = sum;
                        }
                      } else {
                        for (size_t i = 0; i < taps.size(); ++i) {
                          rows[worker][i] = block + taps[i].index * width;
                          weights[worker][i] = taps[i].weight;
                        }
                        blend_rows({rows[worker], taps.size()}, weights[worker], width, out);
                      }
                      if (++cell == axis.output) {
                        cell = 0;
                        block += axis.input * width;
                      }
                    }
                  });
}

}  // namespace

void evaluate_fast(const Resize& op, Eval& io) {
  std::array<Resize::Axis, Shape::kMaxRank> all_axes{};
  auto* end = all_axes.data();
  for (int position = 0; position < std::ssize(op.axes); ++position) {
    if (*end = op.axis_at(position, io); !op.leaves_alone(*end)) ++end;
  }
  const std::span axes(all_axes.data(), end);
  // Outer axes move long rows cheaply, so they get the larger side of the work: shrunk first, and stretched last.
  std::ranges::sort(axes, {}, [&](const Resize::Axis& axis) {
    const int along = op.axes[axis.position];
    return axis.output < axis.input ? along : 2 * Shape::kMaxRank - along;
  });

  const float* from = io.input(0).data<float>();
  Shape shape = io.input(0).shape();
  if (axes.empty()) std::copy_n(from, shape.count(), io.output().data<float>());
  for (const Resize::Axis& axis : axes) {
    shape[op.axes[axis.position]] = axis.output;
    float* const to = &axis == &axes.back() ? io.output().data<float>() : io.scratch<float>(shape.count());
    resize_axis(op, axis, shape, from, to, io);
    from = to;
  }
}

}  // namespace inferry::cpu
