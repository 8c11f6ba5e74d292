#include "backends/cpu/conv.h"

#include <algorithm>

#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/kernels/line.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/line_conv.h"
#include "backends/cpu/matmul.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/patches.h"
#include "backends/cpu/winograd_conv.h"

namespace inferry::cpu {
namespace {

void convolve_as_product(const PackedConv& conv, Eval& io) {
  const Tensor& x = io.input(kData);
  const int64_t channels = conv.weights[1];
  const int64_t outputs = conv.weights[0] / conv.op.groups;
  const int64_t cells = io.output().size() / conv.weights[0];
  const Patches patches(conv.op.window, x, io.output().shape(), channels);
  const int64_t depth = patches.depth();
  const bool pointwise = conv.is_pointwise();
  const Finish finish = conv.epilogue.finish(io);

  const ProductBlocks blocks(cells, depth, outputs, io.threads(), conv.op.groups);
  const PerWorker<float> copies(io, pointwise ? 0 : blocks.max_rows() * depth);
  blocks.run(io, [&](int64_t group, const ProductBlocks::Block& block, int worker) {
    const Gemm whole{cells,
                     depth,
                     outputs,
                     x.data<float>() + group * channels,
                     pointwise ? x.shape().back() : 0,
                     Packed(io.input(kWeights)).after(depth, outputs, group),
                     io.output().data<float>() + group * outputs,
                     conv.weights[0],
                     finish.at(group * outputs, group * outputs)};
    Gemm part = whole.part(block.row, block.rows, block.column, block.columns);
    if (!pointwise) {
      patches.copy(block.row, block.rows, group * channels, copies[worker]);
      part.a = copies[worker];
      part.a_stride = depth;
    }
    conv.epilogue.multiply(part);
  });
}

// Where a transposed convolution's windows abut, each line of its output is one product.
bool spread_without_overlap(const PackedConvTranspose& conv, Eval& io) {
  const Tensor& x = io.input(kData);
  const Window& window = conv.op.window;
  const auto abuts = [](const WindowAxis& axis) { return axis == WindowAxis{axis.size, axis.size}; };
  if (window.rank() != 2 || conv.op.groups != 1 || !std::ranges::all_of(window.axes, abuts)) return false;
  const int64_t down = window.axes[0].size;
  const int64_t outputs = conv.weights[1];
  const int64_t columns = window.axes[1].size * outputs;
  const int64_t width = x.dim(2);
  const int64_t channels = x.dim(3);
  if (columns % isa().panel_width != 0 || width < 2 * kGemmRows) return false;

  float* const bias = io.scratch<float>(columns);
  copy_rows({io.input(kBias).data<float>(), 0, bias, outputs, window.axes[1].size, outputs});
  parallel_ranges(io, x.dim(0) * x.dim(1) * down, width * channels * columns / 8,
                  [&](int64_t first, int64_t last, int) {
                    for (int64_t line = first; line < last; ++line) {
                      gemm({width, channels, columns, x.data<float>() + line / down * width * channels, channels,
                            Packed(io.input(kWeights)).from_column(channels, line % down * columns),
                            io.output().data<float>() + line * width * columns, columns, Finish{bias}});
                    }
                  });
  return true;
}

}  // namespace

bool PackedConv::is_pointwise() const {
  return std::ranges::all_of(op.window.axes, [](const WindowAxis& axis) {
    return axis.size == 1 && axis.stride == 1 && axis.before == 0 && axis.after == 0;
  });
}

bool PackedConv::is_lanewise() const {
  const int64_t lanes = isa().lanes;
  return is_depthwise() ||
         (weights[0] == op.groups * weights[1] && weights[1] < lanes && lanes % weights[1] == 0 && weights[0] >= lanes);
}

void PackedConv::evaluate(Eval& io) const {
  if (is_lanewise()) return convolve_by_lines(*this, io);
  if (winograd && convolve_by_winograd(*this, io)) return;
  // Copying patches costs as much as the product itself where a group has few outputs.
  const bool is_thin = weights[0] / op.groups <= (op.groups > 1 ? 32 : isa().lanes);
  if (is_thin && Packed(io.input(kWeights)).form == Form::floats && has_line_tiling(op.window.axes.back()))
    return convolve_by_lines(*this, io);
  convolve_as_product(*this, io);
}

std::string PackedConv::describe() const {
  const char* kind = op.groups > 1 ? "grouped " : "";
  return (is_depthwise() ? "depthwise " : kind) + to_string(op.window) + epilogue.describe();
}

void infer_in_turn(Infer& in, const PackedConv& first, const Op& second) {
  first.infer(in);
  const Type between = std::move(in.take_outputs().front());
  std::vector inputs{&between};
  for (int i = kBias + 1; i < in.input_count(); ++i) inputs.push_back(&in.input(i));
  in.output(std::move(second.infer(inputs).front()));
}

// One product gives what each pixel adds through each tap. Threads then sum those, each into its own output lines.
void PackedConvTranspose::evaluate(Eval& io) const {
  if (spread_without_overlap(*this, io)) return;
  const Tensor& x = io.input(kData);
  Shape image = io.output().shape();
  Shape pixels = x.shape();
  image[0] = pixels[0] = 1;
  const WindowLines lines(op.window, image, pixels);
  const int64_t channels = weights[0] / op.groups;
  const int64_t outputs = weights[1];
  const int64_t columns = weights.count(1, weights.rank());
  const int64_t all_outputs = image.back();
  const int64_t line_size = lines.image_width * all_outputs;
  const int64_t pixel_count = lines.cell_lines * lines.cell_width;
  float* const shares = io.scratch<float>(Shape{pixel_count, columns}.count());

  for (int64_t item = 0; item < x.dim(0); ++item) {
    for (int64_t group = 0; group < op.groups; ++group) {
      const float* const from = x.data<float>() + item * pixels.count() + group * channels;
      float* const out = io.output().data<float>() + item * image.count() + group * outputs;
      if (pixel_count > 0) {
        parallel_gemm(io, {pixel_count, channels, columns, from, weights[0],
                           Packed(io.input(kWeights)).after(channels, columns, group), shares, columns});
      }
      parallel_ranges(
          io, image.count() / line_size, 2 * lines.image_width * outputs, [&](int64_t first, int64_t last, int) {
            copy_rows({io.input(kBias).data<float>() + group * outputs, 0, out + first * line_size, all_outputs,
                       (last - first) * lines.image_width, outputs});
            for (int64_t line = 0; line < lines.cell_lines; ++line) {
              lines.for_each_read(line, [&](int64_t out_line, int64_t first_tap) {
                for (int64_t tap = 0; tap < lines.along.size && out_line >= first && out_line < last; ++tap) {
                  const auto [begin, end] = lines.cells_inside(tap);
                  if (begin >= end) continue;
                  const int64_t target = lines.along.origin(begin) + tap * lines.along.dilation;
                  add_rows({shares + (line * lines.cell_width + begin) * columns + (first_tap + tap) * outputs, columns,
                            out + out_line * line_size + target * all_outputs, lines.along.stride * all_outputs,
                            end - begin, outputs});
                }
              });
            }
          });
    }
  }
}

}  // namespace inferry::cpu
