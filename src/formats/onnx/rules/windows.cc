#include "formats/onnx/rules/windows.h"

#include "base/errors.h"
#include "ops/compose.h"
#include "ops/conv.h"

namespace inferry::onnx {
namespace {

void require_between(const Integers& values, int64_t least, std::string_view name) {
  for (const int64_t value : values) {
    if (value < least || value > INT32_MAX) throw invalid("'{}' cannot hold {}", name, value);
  }
}

}  // namespace

Integers per_axis(OnnxNode& n, std::string_view name, size_t count, int64_t fallback, int64_t least) {
  Integers values = n.integers(name);
  if (values.empty()) values.assign(count, fallback);
  if (values.size() != count) throw invalid("attribute '{}' needs {} numbers, but has {}", name, count, values.size());
  require_between(values, least, name);
  return values;
}

Window read_window(OnnxNode& n, const Integers& sizes) {
  require_between(sizes, 1, "kernel_shape");
  const size_t rank = sizes.size();
  const Integers strides = per_axis(n, "strides", rank, 1, 1);
  const Integers dilations = per_axis(n, "dilations", rank, 1, 1);
  Integers pads = per_axis(n, "pads", 2 * rank, 0, 0);
  Window window{.padding = n.choice<Padding>("auto_pad", {{"NOTSET", Padding::given},
                                                          {"", Padding::given},
                                                          {"VALID", Padding::given},
                                                          {"SAME_UPPER", Padding::same_upper},
                                                          {"SAME_LOWER", Padding::same_lower}})};
  if (window.padding != Padding::given || n.text("auto_pad", "") == "VALID") std::ranges::fill(pads, 0);
  for (size_t axis = 0; axis < rank; ++axis) {
    window.axes.push_back({sizes[axis], strides[axis], dilations[axis], pads[axis], pads[axis + rank]});
  }
  return window;
}

Window convolution_window(Builder& b, OnnxNode& n, Value x, Value weights) {
  if (x.rank() < 3 || weights.rank() != x.rank()) {
    throw invalid("weights of shape {} do not fit an input of shape {}", to_string(weights.dims()),
                  to_string(x.dims()));
  }
  const Integers sizes = to_integers(b.require_constant(sizes_of(b, weights, 2, x.rank()), "the window's size"));
  if (const Integers declared = n.integers("kernel_shape"); !declared.empty() && declared != sizes) {
    throw invalid("kernel_shape does not match weights of shape {}", to_string(weights.dims()));
  }
  return read_window(n, sizes);
}

Value convolve(Builder& b, OnnxNode& n, Value x, Value weights, Value bias) {
  const Conv op{convolution_window(b, n, x, weights), n.count("group", 1)};
  if (!bias) bias = filled(b, x.element(), 0, sizes_of(b, weights, 0, 1));
  return to_channels_first(b, b.emit(op, {to_channels_last(b, x), weights, bias}));
}

}  // namespace inferry::onnx
