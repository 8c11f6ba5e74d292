#include <utility>

#include "formats/onnx/rules.h"
#include "formats/onnx/rules/windows.h"
#include "ops/arrange.h"
#include "ops/blocks.h"
#include "ops/conv.h"
#include "ops/deformable.h"
#include "ops/formulas.h"

namespace inferry::onnx {
namespace {

Value conv_transpose(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Value weights = n.input(1);
  ConvTranspose op{convolution_window(b, n, x, weights), n.count("group", 1)};
  const int rank = op.window.rank();
  const Padding padding = std::exchange(op.window.padding, Padding::given);
  const Integers extra = per_axis(n, "output_padding", rank, 0, 0);
  // Some exporters put the batch and the channels in front.
  const size_t listed = n.integers("output_shape").size();
  const Integers output = per_axis(n, "output_shape", std::cmp_equal(listed, x.rank()) ? listed : rank, 0, 0);

  for (int index = 0; WindowAxis & axis : op.window.axes) {
    if (listed > 0 || padding != Padding::given) {
      int64_t total = extra[index] + axis.extent() - axis.stride;
      if (listed > 0) {
        const Tensor& input = b.require_constant(size_of(b, x, index + 2), "the input's size");
        total = (Dim(*input.data<int64_t>()) * axis.stride + total - output[output.size() - rank + index]).value();
      }
      const int64_t cropped = std::max<int64_t>(total, 0);
      axis.before = padding == Padding::same_upper ? cropped / 2 : cropped - cropped / 2;
      axis.after = (listed > 0 ? total : cropped) - axis.before;
    }
    axis.after -= extra[index++];
  }
  Value bias = n.optional_input(2);
  if (!bias) bias = filled(b, x.element(), 0, mul(b, sizes_of(b, weights, 1, 2), integer(b, op.groups)));
  return to_channels_first(b, b.emit(op, {to_channels_last(b, x), weights, bias}));
}

Value deform_conv(Builder& b, OnnxNode& n) {
  const Value x = n.input_of_rank(0, 4, 4);
  const Value weights = n.input(1);
  const Window window = convolution_window(b, n, x, weights);
  if (window.padding != Padding::given) throw unsupported("auto_pad is not supported");
  const DeformableConv op{{window, n.count("group", 1)}, n.count("offset_group", 1)};
  const Value offsets = n.input_of_rank(2, 4, 4);
  const Value mask = n.has_input(4) ? n.input_of_rank(4, 4, 4) : Value();
  const Value bias = n.has_input(3) ? n.input(3) : filled(b, x.element(), 0, sizes_of(b, weights, 0, 1));
  return deformable_conv(b, op, x, offsets, mask, weights, bias);
}

Value col_to_image(Builder& b, OnnxNode& n) {
  const Window window = read_window(n, n.constant_integers(2, "the block's shape"));
  return columns_to_image(b, n.input_of_rank(0, 3, 3), window, n.sizes_input(1));
}

Values causal_conv(Builder& b, OnnxNode& n) {
  const Value x = n.input_of_rank(0, 3, 3);
  const Value weights = n.input_of_rank(1, 3, 3);
  const Shape shape = b.require_shape(weights, "the weights' shape");
  // One cell too many, which is cut off again, lets the window fit an input of no steps.
  const WindowAxis axis{.size = shape[2], .dilation = n.count("dilation", 1), .after = 1};
  const Value history = integer(b, (Dim(axis.size - 1) * axis.dilation).value());
  const Value padded = n.optional_input(3) ? concat(b, {require_size(b, n.input_of_rank(3, 3, 3), 2, history), x}, 2)
                                           : pad(b, x, 2, history, integer(b, 0), zero(b, x.element()));
  const Value state = slice(b, padded, 2, size_of(b, x, 2), integer(b, INT64_MAX));
  const Value bias = n.has_input(2) ? n.input(2) : filled(b, x.element(), 0, integers(b, {shape[0]}));
  const bool activated = n.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}});
  const Value longer = b.emit(Conv{{.axes = {axis}}, shape[0]}, {to_channels_last(b, padded), weights, bias});
  const Value y = to_channels_first(b, slice(b, longer, 1, 0, -1));
  return {activated ? swish(b, y, 1) : y, state};
}

constexpr auto kRules = std::to_array<Rule>({
    {"CausalConvWithState", causal_conv},
    {"Col2Im", col_to_image},
    {"Conv", [](Builder& b, OnnxNode& n) { return convolve(b, n, n.input(0), n.input(1), n.optional_input(2)); }},
    {"ConvTranspose", conv_transpose},
    {"DeformConv", deform_conv},
});

}  // namespace

Rules convolution_rules() { return kRules; }

}  // namespace inferry::onnx
