#include "ops/conv.h"

#include <algorithm>

#include "base/errors.h"
#include "base/view.h"
#include "ops/numbers.h"
#include "ops/rules.h"

namespace inferry {
namespace {

// Checks what both convolutions ask of their inputs, and returns the number of output channels.
Dim check_operands(const Infer& in, const Window& window, int64_t groups, bool transposed) {
  const Type& x = in.input(0);
  const Type& weights = in.input(1);
  const Type& bias = in.input(2);
  window.check(transposed);
  require_same_element(x, weights);
  require_same_element(x, bias);
  require_rank(x, window.rank() + 2, "the input");
  require_rank(weights, window.rank() + 2, "the weights");
  if (groups < 1 || weights.dims[0].fixed().value_or(0) % groups != 0) {
    throw invalid("weights of shape {} cannot be split into {} groups", to_string(weights.dims), groups);
  }
  for (int axis = 0; axis < window.rank(); ++axis) {
    if (differs(weights.dims[axis + 2], window.axes[axis].size)) {
      throw invalid("weights of shape {} do not match a window of {}", to_string(weights.dims), to_string(window));
    }
  }
  const Dim channels = transposed ? weights.dims[0] : weights.dims[1] * groups;
  if (differs(x.dims.back(), channels)) {
    throw invalid("the input has {} channels, but the weights are for {}", to_string(x.dims.back()),
                  to_string(channels));
  }
  const Dim outputs = transposed ? weights.dims[1] * groups : weights.dims[0];
  require_dims(bias, {outputs}, "the bias");
  return more_precise(outputs, bias.dims[0]);
}

// A convolution's weights as [tap, group, channel, output], so that the innermost loop is contiguous, and its bias.
template <class T>
class Filter {
 public:
  Filter(Eval& io, int64_t groups, bool transposed)
      : groups_(groups),
        channels_(io.input(0).shape().back() / groups),
        outputs_(io.output().shape().back() / groups),
        bias_(io.input(2).values<T>()),
        weights_(io.scratch<T>(io.input(1).size())) {
    const Tensor& given = io.input(1);
    const int64_t taps = given.shape().count(2, given.rank());
    const View from = View(given.reshaped({groups, given.dim(0) / groups, given.dim(1), taps}))
                          .permute(transposed ? std::array{3, 0, 1, 2} : std::array{3, 0, 2, 1});
    copy(from, View(Tensor::borrow(given.type(), from.shape, weights_)));
  }

  void start(Wide<T>* sums) const { std::ranges::transform(bias_, sums, widen<T>); }

  // Adds what one pixel gives through one tap.
  void add(const T* pixel, int64_t tap, Wide<T>* sums) const {
    const int64_t outputs = outputs_;
    const T* weights = weights_ + tap * groups_ * channels_ * outputs;
    for (int64_t group = 0; group < groups_; ++group, sums += outputs) {
      for (int64_t channel = 0; channel < channels_; ++channel, weights += outputs) {
        const Wide<T> value = widen(*pixel++);
        for (int64_t output = 0; output < outputs; ++output) sums[output] += value * widen(weights[output]);
      }
    }
  }

 private:
  int64_t groups_;
  int64_t channels_;  // Of one group, like `outputs_`.
  int64_t outputs_;
  std::span<const T> bias_;
  T* weights_;
};

template <class T>
T* store(const Wide<T>* sums, int64_t count, T* out) {
  return std::transform(sums, sums + count, out, [](Wide<T> sum) { return static_cast<T>(sum); });
}

template <class T>
void convolve(const Conv& op, Eval& io) {
  const Tensor& x = io.input(0);
  const int64_t channels = x.shape().back();
  const int64_t outputs = io.output().shape().back();
  const PlacedWindow window(op.window, x.shape(), io.output().shape());
  const Filter<T> filter(io, op.groups, /*transposed=*/false);
  auto* sums = io.scratch<Wide<T>>(outputs);
  T* out = io.output().data<T>();
  for (int64_t item = 0; item < x.dim(0); ++item) {
    const T* image = x.data<T>() + item * window.pixel_count() * channels;
    for (int64_t cell = 0; cell < window.cell_count(); ++cell) {
      filter.start(sums);
      if (channels > 0) {
        window.for_each_tap(cell, [&](int64_t pixel, int64_t tap) { filter.add(image + pixel * channels, tap, sums); });
      }
      out = store(sums, outputs, out);
    }
  }
}

// The window slides over the output, once for each input cell.
template <class T>
void convolve_transposed(const ConvTranspose& op, Eval& io) {
  const Tensor& x = io.input(0);
  const int64_t channels = x.shape().back();
  const int64_t outputs = io.output().shape().back();
  const PlacedWindow window(op.window, io.output().shape(), x.shape());
  const Filter<T> filter(io, op.groups, /*transposed=*/true);
  auto* sums = io.scratch<Wide<T>>(window.pixel_count() * outputs);
  const T* in = x.data<T>();
  T* out = io.output().data<T>();
  for (int64_t item = 0; item < x.dim(0); ++item) {
    for (int64_t pixel = 0; pixel < window.pixel_count(); ++pixel) filter.start(sums + pixel * outputs);
    for (int64_t cell = 0; channels > 0 && cell < window.cell_count(); ++cell, in += channels) {
      window.for_each_tap(cell, [&](int64_t pixel, int64_t tap) { filter.add(in, tap, sums + pixel * outputs); });
    }
    out = store(sums, window.pixel_count() * outputs, out);
  }
}

}  // namespace

void Conv::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_support(is_real(x.element) || x.element == ElementType::i32, name, x.element);
  const Dim outputs = check_operands(in, window, groups, /*transposed=*/false);
  Dims dims = x.dims;
  for (int axis = 0; axis < window.rank(); ++axis) dims[axis + 1] = window.output_size(axis, dims[axis + 1]);
  dims.back() = outputs;
  in.output(x.element, std::move(dims));
}

void Conv::evaluate(Eval& io) const {
  if (io.output().type() == ElementType::i32) return convolve<int32_t>(*this, io);
  visit_real(io.output().type(), [&]<class T>() { convolve<T>(*this, io); });
}

void ConvTranspose::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_support(is_real(x.element), name, x.element);
  if (window.padding != Padding::given) throw invalid("a transposed convolution needs its padding as numbers");
  const Dim outputs = check_operands(in, window, groups, /*transposed=*/true);
  Dims dims = x.dims;
  for (int axis = 1; const WindowAxis& along : window.axes) {
    dims[axis] = (dims[axis] - 1) * along.stride + (along.extent() - along.before - along.after);
    ++axis;
  }
  dims.back() = outputs;
  in.output(x.element, std::move(dims));
}

void ConvTranspose::evaluate(Eval& io) const {
  visit_real(io.output().type(), [&]<class T>() { convolve_transposed<T>(*this, io); });
}

}  // namespace inferry
