#include "formats/mxnet/rules.h"
#include "ops/conv.h"
#include "ops/deformable.h"
#include "ops/pool.h"

namespace inferry::mxnet {
namespace {

// From `kernel`, `stride`, `dilate` and `pad`.
Window read_window(MxNode& n) {
  const int rank = static_cast<int>(n.integers("kernel").size());
  const Integers sizes = n.per_axis("kernel", rank);
  const Integers strides = n.per_axis("stride", rank, 1);
  const Integers dilations = n.per_axis("dilate", rank, 1);
  const Integers pads = n.per_axis("pad", rank, 0);
  Window window;
  for (int axis = 0; axis < rank; ++axis) {
    window.axes.push_back({sizes[axis], strides[axis], dilations[axis], pads[axis], pads[axis]});
  }
  window.check();
  return window;
}

bool has_channels_last(MxNode& n) {
  return n.choice<bool>(
      "layout", {{"NCHW", false}, {"NCW", false}, {"NCDHW", false}, {"NHWC", true}, {"NWC", true}, {"NDHWC", true}});
}

Value image_input(Builder& b, MxNode& n, const Window& window) {
  const Value x = n.input_of_rank(0, window.rank() + 2, window.rank() + 2);
  return has_channels_last(n) ? x : to_channels_last(b, x);
}

Value in_layout(Builder& b, MxNode& n, Value y) { return has_channels_last(n) ? y : to_channels_first(b, y); }

// As [first, second, window...], whatever the layout.
Value kernel_input(Builder& b, MxNode& n, int index, const Window& window, const Dim& first, const Dim& second) {
  Dims dims{first};
  for (const WindowAxis& axis : window.axes) dims.emplace_back(axis.size);
  dims.insert(has_channels_last(n) ? dims.end() : dims.begin() + 1, second);
  const Value weights = n.weight(index, dims);
  return has_channels_last(n) ? to_channels_first(b, weights) : weights;
}

Value bias_input(Builder& b, MxNode& n, int index, bool none_by_default) {
  const int64_t filters = n.count("num_filter");
  if (n.flag("no_bias", none_by_default)) return filled(b, n.input(0).element(), 0, integers(b, {filters}));
  return n.weight(index, {filters});
}

Value convolution(Builder& b, MxNode& n) {
  const Conv op{read_window(n), n.count("num_group", 1)};
  const Value x = image_input(b, n, op.window);
  const Value weights = kernel_input(b, n, 1, op.window, n.count("num_filter"), floor_div(x.dims().back(), op.groups));
  return in_layout(b, n, b.emit(op, {x, weights, bias_input(b, n, 2, false)}));
}

Value deconvolution(Builder& b, MxNode& n) {
  ConvTranspose op{read_window(n), n.count("num_group", 1)};
  const Value x = image_input(b, n, op.window);
  const Integers extra = n.per_axis("adj", op.window.rank(), 0);
  const Integers target = n.per_axis("target_shape", op.window.rank(), 0);
  const bool has_target = std::ranges::count(target, 0) < op.window.rank();
  for (int index = 0; WindowAxis & axis : op.window.axes) {
    axis.after -= extra[index];
    if (has_target) {
      const int64_t input = *b.require_constant(size_of(b, x, index + 1), "the input's size").data<int64_t>();
      const int64_t excess = (Dim(input - 1) * axis.stride + axis.extent() - target[index]).value();
      if (excess < 0) throw invalid("an input of {} cells cannot reach the target's {}", input, target[index]);
      axis.after = excess / 2;
      axis.before = excess - axis.after;
    }
    ++index;
  }
  const Value weights = kernel_input(b, n, 1, op.window, x.dims().back(), n.count("num_filter") / op.groups);
  return in_layout(b, n, b.emit(op, {x, weights, bias_input(b, n, 2, true)}));
}

// The second version has a mask before its weights.
template <bool HasMask>
Value deformable_convolution(Builder& b, MxNode& n) {
  n.ignore({"im2col_step"});
  if (has_channels_last(n)) n.refuse_value("layout");
  const DeformableConv op{{read_window(n), n.count("num_group", 1)}, n.count("num_deformable_group", 1), !HasMask};
  const Value x = n.input_of_rank(0, 4, 4);
  const int first = HasMask ? 3 : 2;
  const Value weights =
      kernel_input(b, n, first, op.conv.window, n.count("num_filter"), floor_div(x.dim(1), op.conv.groups));
  return deformable_conv(b, op, x, n.input(1), HasMask ? n.input(2) : Value{}, weights,
                         bias_input(b, n, first + 1, false));
}

enum class Pooling : uint8_t { max, average, sum, lp };
enum class Convention : uint8_t { valid, full, same };

Value pool_all(Builder& b, MxNode& n, Pooling kind, Value x) {
  n.ignore({"kernel", "stride", "pad", "pooling_convention", "count_include_pad"});
  const int first = has_channels_last(n) ? 1 : 2;
  const ReduceKind sum_or_mean = kind == Pooling::average ? ReduceKind::mean : ReduceKind::sum;
  return reduce(b, kind == Pooling::max ? ReduceKind::max : sum_or_mean, x, axes_from(first, first + x.rank() - 2));
}

Value pool_windows(Builder& b, MxNode& n, Pooling kind, Value x) {
  Window window = read_window(n);
  const auto convention = n.choice<Convention>(
      "pooling_convention", {{"valid", Convention::valid}, {"full", Convention::full}, {"same", Convention::same}});
  if (convention == Convention::same && (window.rank() != 1 || kind != Pooling::max))
    n.refuse_value("pooling_convention");
  n.input_of_rank(0, window.rank() + 2, window.rank() + 2);
  if (!has_channels_last(n)) x = to_channels_last(b, x);

  // The first version pads with zeros even for a maximum, and always divides by the whole window.
  const bool is_first_version = n.op() == "Pooling_v1";
  const bool sums = kind != Pooling::max && (kind != Pooling::average || is_first_version);
  double area = 1;
  for (int index = 1; WindowAxis & axis : window.axes) {
    if (is_first_version && kind == Pooling::max) {
      x = pad(b, x, index++, integer(b, axis.before), integer(b, axis.after), zero(b, x.element()));
      axis.before = axis.after = 0;
    }
    if (convention == Convention::same) axis.after += axis.size - 1;
    if (convention == Convention::full && sums) axis.after += axis.stride - 1;
    area *= static_cast<double>(axis.size);
  }
  if (convention == Convention::full && !sums) window.rounding = WindowRounding::up;
  const PoolKind mean = n.flag("count_include_pad", true) || sums ? PoolKind::average_padded : PoolKind::average;
  const Value y = b.emit(Pool{kind == Pooling::max ? PoolKind::max : mean, window}, {x});
  return in_layout(b, n, kind == Pooling::sum ? mul(b, y, area) : y);
}

Value pooling(Builder& b, MxNode& n) {
  const auto kind = n.choice<Pooling>(
      "pool_type", {{"max", Pooling::max}, {"avg", Pooling::average}, {"sum", Pooling::sum}, {"lp", Pooling::lp}});
  const auto pool = n.flag("global_pool") ? pool_all : pool_windows;
  const Value x = n.input_of_rank(0, 3);
  n.ignore({"p_value"});
  if (kind != Pooling::lp) return pool(b, n, kind, x);
  // Odd powers keep their sign.
  const auto p = static_cast<double>(n.count("p_value"));
  const Value sum = pool(b, n, Pooling::sum, binary(b, BinaryKind::pow, x, p));
  return mul(b, unary(b, UnaryKind::sign, sum), binary(b, BinaryKind::pow, unary(b, UnaryKind::abs, sum), 1 / p));
}

constexpr auto kRules = std::to_array<Rule>({
    {"Convolution", convolution},
    {"Deconvolution", deconvolution},
    {"Pooling", pooling},
    {"Pooling_v1", pooling},
    {"_contrib_DeformableConvolution", deformable_convolution<false>},
    {"_contrib_ModulatedDeformableConvolution", deformable_convolution<true>},
});

}  // namespace

Rules convolution_rules() { return kRules; }

}  // namespace inferry::mxnet
