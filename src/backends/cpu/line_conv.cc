#include "backends/cpu/line_conv.h"

#include <algorithm>

#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/kernels/line.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/window_lines.h"
#include "base/memory.h"

namespace inferry::cpu {
namespace {

// Computes a convolution line by line, wherever the lines of its input are.
class LineFilter {
 public:
  LineFilter(const PackedConv& conv, Eval& io, const Shape& image, const float* weights, const Finish& finish)
      : lines(conv.op.window, image, io.output().shape()),
        taps(conv.weights.count(2, conv.weights.rank())),
        conv_(conv),
        is_lanewise_(conv.is_lanewise()),
        weights_(weights),
        finish_(finish),
        out_(io.output().data<float>()),
        zeros_(io.scratch<float>(image.back())),
        inputs_(io, taps / lines.along.size),
        tables_(io, line_table_size(taps)) {
    std::fill_n(zeros_, image.back(), 0.0F);
  }

  // `pixels_of` finds a line of the image, which holds just the `channels` from `first_channel` on.
  template <class PixelsOf>
  void compute(int64_t line, int64_t first_channel, int64_t channels, int worker, PixelsOf pixels_of) const {
    InputLine* end = inputs_[worker];
    lines.for_each_read(line, [&](int64_t image_line, int64_t tap) { *end++ = {pixels_of(image_line), tap}; });
    const int64_t all_channels = conv_.weights[0];
    const int64_t offset = line * lines.cell_width * all_channels + first_channel;
    convolve_line({{inputs_[worker], end},
                   lines.along,
                   lines.image_width,
                   lines.cell_width,
                   channels,
                   all_channels,
                   conv_.weights[1],
                   all_channels / conv_.op.groups,
                   taps,
                   is_lanewise_,
                   weights_ + first_channel,
                   zeros_,
                   tables_[worker],
                   out_ + offset,
                   finish_.at(offset, first_channel)});
    conv_.epilogue.apply_tail(out_ + offset, lines.cell_width, is_lanewise_ ? channels : all_channels, all_channels);
  }

  WindowLines lines;
  int64_t taps;

 private:
  const PackedConv& conv_;
  bool is_lanewise_;
  const float* weights_;
  Finish finish_;
  float* out_;
  float* zeros_;
  PerWorker<InputLine> inputs_;
  PerWorker<const float*> tables_;
};

constexpr int kFilterWeights = kBias + 1;
constexpr int kFilterBias = kBias + 2;

}  // namespace

void convolve_by_lines(const PackedConv& conv, Eval& io) {
  const Tensor& x = io.input(kData);
  const int64_t channels = x.shape().back();
  const LineFilter filter(conv, io, x.shape(), io.input(kWeights).data<float>(), conv.epilogue.finish(io));
  const auto pixels_of = [&](int64_t line) { return x.data<float>() + line * filter.lines.image_width * channels; };
  const int64_t cost = filter.lines.cell_width * conv.weights[0] * (1 + conv.weights[1] * filter.taps / 4);
  parallel_ranges(io, filter.lines.cell_lines, cost, [&](int64_t first, int64_t last, int worker) {
    for (int64_t line = first; line < last; ++line) filter.compute(line, 0, channels, worker, pixels_of);
  });
}

void ExpandedDepthwise::infer(Infer& in) const { infer_in_turn(in, expansion, filter); }

void ExpandedDepthwise::evaluate(Eval& io) const {
  const Tensor& x = io.input(kData);
  const int64_t height = x.dim(1);
  const int64_t width = x.dim(2);
  const int64_t depth = x.dim(3);
  const int64_t channels = filter.op.groups;
  const int64_t cell_rows = io.output().dim(1);
  const WindowAxis down = filter.op.window.resolve(0, height);
  const LineFilter lines(filter, io, {x.dim(0), height, width, channels}, io.input(kFilterWeights).data<float>(),
                         {io.input(kFilterBias).data<float>(), nullptr, filter.epilogue.activation});

  // Neighbouring bands of lines both expand the lines that they share, unless each has whole images. Where that would
  // add over a sixth, the threads take slabs of channels instead, which then cross between their caches.
  const int64_t cell_lines = lines.lines.cell_lines;
  const int64_t shared_lines = ceil_div(std::max<int64_t>(down.extent() - down.stride, 1), down.stride);
  int64_t bands = io.threads();
  while (io.threads() % bands != 0 || (x.dim(0) % bands != 0 && 6 * (bands - 1) * shared_lines > cell_lines)) --bands;

  // Lines are expanded in groups that make a worthwhile product, into a ring that outlasts the window.
  const int64_t group = std::clamp<int64_t>(16 * kGemmRows / std::max<int64_t>(width, 1), 1, x.dim(0) * height + 1);
  const int64_t ring_lines = round_up(std::min(down.extent(), height) + group, group);
  // Slabs also keep a ring within the second-level cache.
  constexpr int64_t kRingFloats = 80 * int64_t{1024};
  const int64_t widest = std::max<int64_t>(kRingFloats / (ring_lines * width + 1), 64);
  const int64_t parts = round_up(ceil_div(channels, widest), io.threads() / bands);
  const int64_t slab = round_up(ceil_div(channels, parts), isa().panel_width);
  const int64_t slabs = ceil_div(channels, slab);
  const PerWorker<float> rings(io, Shape{ring_lines, width, slab}.count());
  const auto image_line = [&](int64_t cell_line, int64_t rows_down) {
    return cell_line / cell_rows * height +
           std::clamp<int64_t>(down.origin(cell_line % cell_rows) + rows_down, 0, height);
  };

  io.parallel_for(bands * slabs, [&](int64_t task, int worker) {
    const int64_t first = cell_lines * (task / slabs) / bands;
    const int64_t last = cell_lines * (task / slabs + 1) / bands;
    const int64_t channel = task % slabs * slab;
    const int64_t columns = std::min(slab, channels - channel);
    const int64_t start = image_line(first, 0);
    const int64_t end = image_line(last - 1, down.extent());
    const auto pixels_of = [&](int64_t line) { return rings[worker] + (line - start) % ring_lines * width * columns; };
    for (int64_t line = first, expanded = start; line < last; ++line) {
      for (; expanded < image_line(line, down.extent()); expanded += group) {
        expansion.epilogue.multiply({std::min(group, end - expanded) * width, depth, columns,
                                     x.data<float>() + expanded * width * depth, depth,
                                     Packed(io.input(kWeights)).from_column(depth, channel), pixels_of(expanded),
                                     columns, expansion.epilogue.finish(io).at(0, channel)});
      }
      lines.compute(line, channel, columns, worker, pixels_of);
    }
  });
}

}  // namespace inferry::cpu
