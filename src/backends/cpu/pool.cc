#include <algorithm>
#include <limits>

#include "backends/cpu/fast.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/window_lines.h"

namespace inferry::cpu {

void evaluate_fast(const Pool& op, Eval& io) {
  const Tensor& x = io.input(0);
  const WindowLines lines(op.window, x.shape(), io.output().shape());
  const WindowAxis& along = lines.along;
  const int64_t channels = x.shape().back();
  int64_t most_reads = 1;
  for (int axis = 0; axis < op.window.rank(); ++axis)
    most_reads *= std::min(op.window.axes[axis].size, x.dim(axis + 1));
  const PerWorker<const float*> image_lines(io, most_reads);
  const PerWorker<const float*> pixels(io, most_reads);

  parallel_ranges(
      io, lines.cell_lines, lines.cell_width * channels * most_reads / 2, [&](int64_t first, int64_t last, int worker) {
        float* out = io.output().data<float>() + first * lines.cell_width * channels;
        for (int64_t line = first; line < last; ++line) {
          const float** lines_end = image_lines[worker];
          lines.for_each_read(line, [&](int64_t image_line, int64_t /*tap*/) {
            *lines_end++ = x.data<float>() + image_line * lines.image_width * channels;
          });
          const double padded_lines = op.kind == PoolKind::average_padded ? lines.padded_reads(line) : 0;

          for (int64_t cell = 0; cell < lines.cell_width; ++cell, out += channels) {
            const int64_t first_tap = along.taps_before(cell, 0);
            const int64_t last_tap = along.taps_before(cell, lines.image_width);
            const float** end = pixels[worker];
            for (const float* image_line : std::span(image_lines[worker], lines_end)) {
              for (int64_t tap = first_tap; tap < last_tap; ++tap)
                *end++ = image_line + (along.origin(cell) + tap * along.dilation) * channels;
            }
            const std::span<const float* const> read(pixels[worker], end);
            if (read.empty()) {
              std::fill_n(out, channels, op.kind == PoolKind::max ? std::numeric_limits<float>::lowest() : 0);
            } else if (op.kind == PoolKind::max) {
              combine_rows(Combine::max, read, channels, 1, out);
            } else {
              const double count =
                  op.kind == PoolKind::average
                      ? static_cast<double>(read.size())
                      : padded_lines * static_cast<double>(along.taps_before(cell, lines.image_width + along.after));
              combine_rows(Combine::sum, read, channels, static_cast<float>(1 / count), out);
            }
          }
        }
      });
}

}  // namespace inferry::cpu
