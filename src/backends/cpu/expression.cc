#include "backends/cpu/expression.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/parallel.h"
#include "base/memory.h"
#include "base/view.h"
#include "ops/rows.h"

namespace inferry::cpu {
namespace {

constexpr int64_t kBlock = Expression::kBlock;

// The output as planes of rows, cut into blocks: a piece of one long row, or several short ones.
class Blocks {
 public:
  explicit Blocks(const Eval& io) : shape_(io.output().shape()), inputs_(io.input_count()) {
    for (int i = 0; i < inputs_; ++i) strides_[i] = broadcast_strides(io.input(i).shape(), shape_.rank());
    collapse_axes(shape_, std::span(strides_).first(inputs_));
    if (shape_.rank() == 1) {
      shape_ = {1, shape_[0]};
      for (Shape& strides : std::span(strides_).first(inputs_)) strides = {0, strides[0]};
    }
    row_axis_ = shape_.rank() - 2;
    rows_per_block_ = std::max<int64_t>(kBlock / width(), 1);
    per_row_ = ceil_div(width(), kBlock);
    per_plane_ = ceil_div(shape_[row_axis_], rows_per_block_) * per_row_;
  }

  int64_t count() const { return shape_.count(0, row_axis_) * per_plane_; }
  int64_t typical_size() const { return shape_.count() / count(); }

  // An input that is not laid out like the block is spread out in its part of `buffers`.
  void run(const Expression& expression, const Eval& io, int64_t first, int64_t last, float* buffers) const {
    std::array<const float*, Chain::kMaxInputs> inputs{};
    std::array<std::pair<const float*, int64_t>, Chain::kMaxInputs> buffered{};  // From where, and how many.
    for (int64_t block = first; block < last; ++block) {
      const int64_t plane = block / per_plane_;
      const int64_t row = block % per_plane_ / per_row_ * rows_per_block_;
      const int64_t column = block % per_row_ * kBlock;
      const int64_t rows = std::min(rows_per_block_, shape_[row_axis_] - row);
      const int64_t columns = std::min(kBlock, width() - column);
      const Shape index = index_at(plane, shape_, row_axis_);
      for (int i = 0; i < inputs_; ++i) {
        const int64_t row_stride = strides_[i][row_axis_];
        const int64_t step = strides_[i].back();
        const float* from =
            io.input(i).data<float>() + offset_of(index, strides_[i]) + row * row_stride + column * step;
        inputs[i] = from;
        if (step == 1 && (rows == 1 || row_stride == columns)) continue;
        float* const buffer = buffers + i * kBlock;
        inputs[i] = buffer;
        if (buffered[i].first == from && buffered[i].second >= rows * columns) continue;
        buffered[i] = {from, rows * columns};
        if (step == 1) {
          copy_rows({from, row_stride, buffer, columns, rows, columns});
        } else {
          repeat_each({from, row_stride, buffer, columns, rows, columns});
        }
      }
      float* out = io.output().data<float>() + (plane * shape_[row_axis_] + row) * width() + column;
      expression.run_block(inputs.data(), out, rows * columns);
    }
  }

 private:
  int64_t width() const { return shape_.back(); }

  Shape shape_;
  int inputs_;
  std::array<Shape, Chain::kMaxInputs> strides_;
  int row_axis_;
  int64_t rows_per_block_;
  int64_t per_row_;
  int64_t per_plane_;
};

// Takes in one more step on its result, if that changes no answer. Past 2^24 only a bound makes the sums exact.
bool extend(Snap& snap, BinaryKind kind, float number) {
  constexpr float kLargest = 1 << 20;
  if (snap.step != 1) return false;
  if (kind == BinaryKind::mul) {
    snap.step = number;
    return true;
  }
  if (std::nearbyint(number) != number || std::abs(number) > kLargest) return false;
  if (kind == BinaryKind::add || kind == BinaryKind::sub) {
    if (snap.shift != 0 && !(std::isfinite(snap.low) && std::isfinite(snap.high))) return false;
    snap.shift += kind == BinaryKind::add ? number : -number;
    return true;
  }
  const float bound = number - snap.shift;
  if ((kind != BinaryKind::max && kind != BinaryKind::min) || bound < snap.low || bound > snap.high) return false;
  (kind == BinaryKind::max ? snap.low : snap.high) = bound;
  return true;
}

}  // namespace

Expression::Expression(Chain chain) : chain_(std::move(chain)) {
  const int steps = static_cast<int>(chain_.steps.size());
  std::vector<int> last_read(steps);
  for (int step = 0; step < steps; ++step) {
    for (const Chain::Operand& operand : chain_.steps[step].operands) {
      if (operand.kind == Chain::Operand::Kind::step) last_read[operand.index] = step;
    }
  }
  std::array<int, Chain::kMaxSteps> busy_until{};
  for (int step = 0; step < steps; ++step) {
    int* const free = std::ranges::find_if(busy_until, [step](int until) { return until <= step; });
    *free = last_read[step];
    plans_.push_back({.buffer = static_cast<int>(free - busy_until.data()), .last = step});
  }

  for (int step = 0; step + 1 < steps; ++step) {
    const auto* unary = std::get_if<Unary>(&chain_.steps[step].op);
    Snap snap;
    for (int& last = plans_[step].last; unary != nullptr && unary->kind == UnaryKind::round && last + 1 < steps;
         ++last) {
      const Chain::Step& next = chain_.steps[last + 1];
      const auto* binary = std::get_if<Binary>(&next.op);
      const bool follows = binary != nullptr && last_read[last] == last + 1 &&
                           next.operands[0] == Chain::Operand{Chain::Operand::Kind::step, last} &&
                           next.operands[1].kind == Chain::Operand::Kind::scalar;
      if (!follows || !extend(snap, binary->kind, next.operands[1].scalar)) break;
      plans_[step].snap = snap;
    }
  }
}

void Expression::run_block(const float* const* inputs, float* out, int64_t count) const {
  alignas(kAlignment) std::array<std::array<float, kBlock>, Chain::kMaxSteps> buffers;
  const auto read = [&](const Chain::Operand& operand) -> Operand {
    if (operand.kind == Chain::Operand::Kind::scalar) return operand.scalar;
    return operand.kind == Chain::Operand::Kind::input ? inputs[operand.index]
                                                       : buffers[plans_[operand.index].buffer].data();
  };
  for (int index = 0; index < std::ssize(plans_); index = plans_[index].last + 1) {
    const Chain::Step& step = chain_.steps[index];
    const Plan& plan = plans_[index];
    float* const result = plan.last + 1 == std::ssize(plans_) ? out : buffers[plans_[plan.last].buffer].data();
    if (plan.snap) {
      apply(*plan.snap, read(step.operands[0]).values, result, count);
    } else if (const auto* unary = std::get_if<Unary>(&step.op)) {
      apply(*unary, read(step.operands[0]).values, result, count);
    } else {
      apply(std::get<Binary>(step.op).kind, read(step.operands[0]), read(step.operands[1]), result, count);
    }
  }
}

void Expression::run_in_place(float* values, int64_t count) const {
  for (; count > 0; count -= kBlock, values += kBlock) run_block(&values, values, std::min(count, kBlock));
}

void FastChain::evaluate(Eval& io) const {
  const Blocks blocks(io);
  const PerWorker<float> buffers(io, io.input_count() * kBlock);
  parallel_ranges(
      io, blocks.count(), blocks.typical_size() * std::ssize(expression.chain().steps),
      [&](int64_t first, int64_t last, int worker) { blocks.run(expression, io, first, last, buffers[worker]); });
}

}  // namespace inferry::cpu
