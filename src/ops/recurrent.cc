#include "ops/recurrent.h"

#include <algorithm>

#include "base/errors.h"
#include "ops/numbers.h"
#include "ops/rules.h"

namespace inferry {
namespace {

// out = matrix * vector + bias, for a matrix of `rows` by `width`.
template <class T, class V>
void project(const T* matrix, const V* vector, const T* bias, int64_t rows, int64_t width, double* out) {
  for (int64_t row = 0; row < rows; ++row) {
    double sum = bias[row];
    for (int64_t i = 0; i < width; ++i) sum += widen(matrix[row * width + i]) * vector[i];
    out[row] = sum;
  }
}

// Runs one row of the batch in one direction at a time.
template <class T>
class Layer {
 public:
  Layer(const Recurrent& op, Eval& io)
      : op_(op),
        io_(io),
        units_(io.input(Recurrent::kR).dim(2)),
        width_(op.gates() * units_),
        h_(io.scratch<double>(units_)),
        c_(io.scratch<double>(units_)),
        reset_h_(io.scratch<double>(units_)),
        from_x_(io.scratch<double>(width_)),
        from_h_(io.scratch<double>(width_)) {}

  void run(int direction, int64_t row) {
    direction_ = direction;
    const Tensor& x = io_.input(Recurrent::kX);
    const int64_t steps = x.dim(0);
    const int64_t rows = x.dim(1);
    const int64_t inputs = x.dim(2);
    const bool backwards = op_.direction == Direction::reverse || direction == 1;
    const bool has_c = op_.cell == Cell::lstm;
    std::copy_n(operand(Recurrent::kFirstH) + row * units_, units_, h_);
    if (has_c) std::copy_n(operand(Recurrent::kFirstC) + row * units_, units_, c_);

    for (int64_t step = 0; step < steps; ++step) {
      const int64_t at = (backwards ? steps - 1 - step : step) * rows + row;
      T* out = io_.output(0).data<T>() + (at * op_.directions() + direction) * units_;
      if (!io_.input(Recurrent::kMask).data<bool>()[at]) {
        std::fill_n(out, units_, T{0});
        if (op_.masked_steps_output_h) store(h_, out);
        continue;
      }
      project(operand(Recurrent::kW), x.data<T>() + at * inputs, operand(Recurrent::kInputBias), width_, inputs,
              from_x_);
      project(operand(Recurrent::kR), h_, operand(Recurrent::kRecurrentBias), width_, units_, from_h_);
      advance();
      store(h_, out);
    }

    const int64_t last = (direction * rows + row) * units_;
    store(h_, io_.output(1).data<T>() + last);
    if (has_c) store(c_, io_.output(2).data<T>() + last);
  }

 private:
  // The present direction's part of an input.
  const T* operand(Recurrent::Input input) const {
    const Tensor& tensor = io_.input(input);
    return tensor.data<T>() + direction_ * (tensor.size() / op_.directions());
  }
  void store(const double* state, T* out) const { std::transform(state, state + units_, out, convert<T, double>); }
  double clipped(double x) const { return op_.clip ? std::clamp<double>(x, -*op_.clip, *op_.clip) : x; }
  double gate(double x) const { return op_.gate.apply(clipped(x)); }
  double candidate(double x) const { return op_.candidate.apply(clipped(x)); }
  double sum(int64_t gate, int64_t unit) const { return from_x_[gate * units_ + unit] + from_h_[gate * units_ + unit]; }

  void advance() {
    if (op_.cell == Cell::lstm) return advance_lstm();
    if (op_.cell != Cell::simple) return advance_gru();
    for (int64_t unit = 0; unit < units_; ++unit) h_[unit] = candidate(sum(0, unit));
  }

  void advance_lstm() {
    const T* peepholes = io_.input_count() > Recurrent::kPeepholes ? operand(Recurrent::kPeepholes) : nullptr;
    for (int64_t unit = 0; unit < units_; ++unit) {
      const auto open = [&](int64_t which) {
        return gate(sum(which, unit) + (peepholes != nullptr ? peepholes[which * units_ + unit] * c_[unit] : 0));
      };
      const double admit = open(0);
      const double keep = op_.coupled_gates ? 1 - admit : open(2);
      c_[unit] = keep * c_[unit] + admit * candidate(sum(3, unit));
      h_[unit] = open(1) * op_.output.apply(c_[unit]);
    }
  }

  void advance_gru() {
    const int64_t n = 2 * units_;
    if (op_.cell == Cell::gru) {
      for (int64_t unit = 0; unit < units_; ++unit) reset_h_[unit] = gate(sum(1, unit)) * h_[unit];
      project(operand(Recurrent::kR) + n * units_, reset_h_, operand(Recurrent::kRecurrentBias) + n, units_, units_,
              from_h_ + n);
    } else {
      for (int64_t unit = 0; unit < units_; ++unit) from_h_[n + unit] *= gate(sum(1, unit));
    }
    for (int64_t unit = 0; unit < units_; ++unit) {
      const double keep = gate(sum(0, unit));
      h_[unit] = (1 - keep) * candidate(sum(2, unit)) + keep * h_[unit];
    }
  }

  const Recurrent& op_;
  Eval& io_;
  int64_t units_;
  int64_t width_;
  int direction_ = 0;
  double* h_;
  double* c_;
  double* reset_h_;
  double* from_x_;
  double* from_h_;
};

}  // namespace

int Recurrent::gates() const {
  if (cell == Cell::simple) return 1;
  return cell == Cell::lstm ? 4 : 3;
}

void Recurrent::infer(Infer& in) const {
  const Type& x = in.input(kX);
  require_support(is_real(x.element), name, x.element);
  require_rank(x, 3, "the input");
  require_rank(in.input(kR), 3, "the recurrent weights");
  if (clip && !(*clip >= 0)) throw invalid("the clip threshold must not be {}", *clip);
  for (const Unary& function : {gate, candidate, output}) {
    if (function.kind >= UnaryKind::invert) throw invalid("{} is not an activation", to_string(function.kind));
  }

  const Dim& steps = x.dims[0];
  const Dim& rows = x.dims[1];
  const Dim& units = in.input(kR).dims[2];
  const Dim width = units * gates();
  const int d = directions();
  const Dims state{d, rows, units};
  const auto require = [&](Input input, const Dims& dims, std::string_view what) {
    require_element(in.input(input), input == kMask ? ElementType::boolean : x.element, what);
    require_dims(in.input(input), dims, what);
  };
  require(kW, {d, width, x.dims[2]}, "the input weights");
  require(kR, {d, width, units}, "the recurrent weights");
  require(kInputBias, {d, width}, "the input bias");
  require(kRecurrentBias, {d, width}, "the recurrent bias");
  require(kMask, {steps, rows}, "the mask");
  require(kFirstH, state, "the first hidden state");
  in.output(x.element, {steps, rows, d, units});
  in.output(x.element, state);
  if (cell != Cell::lstm) return;
  require(kFirstC, state, "the first cell state");
  if (in.input_count() > kPeepholes) require(kPeepholes, {d, units * 3}, "the peepholes");
  in.output(x.element, state);
}

void Recurrent::evaluate(Eval& io) const {
  visit_real(io.input(kX).type(), [&]<class T>() {
    Layer<T> layer(*this, io);
    for (int d = 0; d < directions(); ++d) {
      for (int64_t row = 0; row < io.input(kX).dim(1); ++row) layer.run(d, row);
    }
  });
}

}  // namespace inferry
