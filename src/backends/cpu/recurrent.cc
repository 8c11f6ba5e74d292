#include "backends/cpu/recurrent.h"

#include <algorithm>

#include "backends/cpu/kernels/elementwise.h"
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/parallel.h"
#include "base/memory.h"

namespace inferry::cpu {
namespace {

using enum BinaryKind;

// Inputs are projected for about this many rows at a time, over several steps if the batch is small.
constexpr int64_t kBlockRows = BatchParts::kMaxRows;

// Some rows of the batch, in one direction, through every step. Rows never meet, so no thread waits for another.
class Sweep {
 public:
  static int64_t scratch_size(const PackedRecurrent& layer) {
    return kBlockRows * (2 * layer.r[1] + layer.r[2]) +
           (layer.tables.empty() ? 0 : layer.tables.front()->scratch_size());
  }

  Sweep(const PackedRecurrent& layer, const Eval& io, int direction, int64_t first_row, int64_t rows, float* scratch)
      : op_(layer.op),
        table_(layer.tables.empty() ? nullptr : layer.tables[direction].get()),
        io_(io),
        direction_(direction),
        batch_(io.input(Recurrent::kX).dim(1)),
        first_row_(first_row),
        rows_(rows),
        units_(layer.r[2]),
        width_(layer.r[1]),
        from_x_(scratch),
        from_h_(from_x_ + kBlockRows * width_),
        spare_(from_h_ + kBlockRows * width_),
        h_(start_state(Recurrent::kFirstH, 1)),
        c_(op_.cell == Cell::lstm ? start_state(Recurrent::kFirstC, 2) : nullptr) {}

  void run() {
    const int64_t steps = io_.input(Recurrent::kX).dim(0);
    const bool backwards = op_.direction == Direction::reverse || direction_ == 1;
    // Only a whole batch has its steps side by side in memory.
    const int64_t block = rows_ == batch_ ? kBlockRows / rows_ : 1;
    for (int64_t done = 0; done < steps; done += block) {
      const int64_t count = std::min(block, steps - done);
      const int64_t first = backwards ? steps - done - count : done;
      project_inputs(first, count);
      for (int64_t i = 0; i < count; ++i) {
        const int64_t index = backwards ? count - 1 - i : i;
        advance(first + index, from_x_ + index * rows_ * width_);
      }
    }
  }

 private:
  // The present direction's part of an input.
  const float* operand(int input) const {
    const Tensor& tensor = io_.input(input);
    return tensor.data<float>() + direction_ * (tensor.size() / op_.directions());
  }

  Packed weights(int input) const {
    const Packed all(io_.input(input));
    return {all.data + direction_ * (io_.input(input).size() / op_.directions()), all.is_narrow};
  }

  // The state lives in the output that will hold its last value.
  float* start_state(Recurrent::Input input, int output) const {
    float* state = io_.output(output).data<float>() + (direction_ * batch_ + first_row_) * units_;
    std::copy_n(operand(input) + first_row_ * units_, rows_ * units_, state);
    return state;
  }

  void project_inputs(int64_t first_step, int64_t steps) const {
    const Tensor& x = io_.input(Recurrent::kX);
    if (table_ != nullptr) {
      return table_->read(x.values<int64_t>().subspan(first_step * batch_ + first_row_, steps * rows_), from_x_,
                          spare_ + kBlockRows * units_);
    }
    const int64_t inputs = x.dim(2);
    gemm({steps * rows_,
          inputs,
          width_,
          x.data<float>() + (first_step * batch_ + first_row_) * inputs,
          inputs,
          weights(Recurrent::kW),
          from_x_,
          width_,
          {operand(Recurrent::kInputBias)}});
  }

  void activate(const Unary& function, float* values, int64_t count) const {
    if (op_.clip) {
      apply(max, values, -*op_.clip, values, count);
      apply(min, values, *op_.clip, values, count);
    }
    apply(function, values, values, count);
  }

  void advance(int64_t step, const float* from_x) const {
    const float* const bias = operand(Recurrent::kRecurrentBias);
    const int64_t gates = 2 * units_;
    gemm({rows_,
          units_,
          op_.cell == Cell::gru ? gates : width_,
          h_,
          units_,
          weights(Recurrent::kR),
          from_h_,
          width_,
          {bias, op_.cell == Cell::gru_reset_after ? nullptr : from_x}});
    if (op_.cell == Cell::gru) {
      for (int64_t row = 0; row < rows_; ++row) {
        activate(op_.gate, from_h_ + row * width_, gates);
        apply(mul, from_h_ + row * width_ + units_, h_ + row * units_, spare_ + row * units_, units_);
      }
      gemm({rows_,
            units_,
            units_,
            spare_,
            units_,
            weights(io_.input_count() - 1),
            from_h_ + gates,
            width_,
            {bias + gates, from_x + gates}});
    }

    for (int64_t row = 0; row < rows_; ++row) {
      const int64_t at = step * batch_ + first_row_ + row;
      float* const out = io_.output(0).data<float>() + (at * op_.directions() + direction_) * units_;
      if (!io_.input(Recurrent::kMask).data<bool>()[at]) {
        std::fill_n(out, units_, 0.0F);
        if (op_.masked_steps_output_h) std::copy_n(h_ + row * units_, units_, out);
        continue;
      }
      float* const sums = from_h_ + row * width_;
      float* const h = h_ + row * units_;
      if (op_.cell == Cell::simple) {
        activate(op_.candidate, sums, units_);
        std::copy_n(sums, units_, h);
      } else if (op_.cell == Cell::lstm) {
        finish_lstm(sums, c_ + row * units_, h);
      } else {
        finish_gru(sums, from_x + row * width_, h);
      }
      std::copy_n(h, units_, out);
    }
  }

  void finish_lstm(float* sums, float* c, float* h) const {
    float* const admit = sums;
    float* const emit = sums + units_;
    float* const keep = sums + 2 * units_;
    float* const candidate = sums + 3 * units_;
    const bool has_peepholes = io_.input_count() > Recurrent::kPeepholes;
    const auto open_with_peephole = [&](float* gate) {
      apply(mul, operand(Recurrent::kPeepholes) + (gate - sums), c, spare_, units_);
      apply(add, gate, spare_, gate, units_);
      activate(op_.gate, gate, units_);
    };
    if (has_peepholes) {
      open_with_peephole(admit);
      open_with_peephole(keep);
    } else {
      activate(op_.gate, sums, 3 * units_);
    }
    if (op_.coupled_gates) apply(sub, 1.0F, admit, keep, units_);
    activate(op_.candidate, candidate, units_);
    apply(mul, admit, candidate, candidate, units_);
    apply(mul, keep, c, c, units_);
    apply(add, c, candidate, c, units_);
    if (has_peepholes) open_with_peephole(emit);
    apply(op_.output, c, h, units_);
    apply(mul, emit, h, h, units_);
  }

  void finish_gru(float* sums, const float* from_x, float* h) const {
    float* const keep = sums;
    float* const candidate = sums + 2 * units_;
    if (op_.cell == Cell::gru_reset_after) {
      apply(add, sums, from_x, sums, 2 * units_);
      activate(op_.gate, sums, 2 * units_);
      apply(mul, sums + units_, candidate, candidate, units_);
      apply(add, candidate, from_x + 2 * units_, candidate, units_);
    }
    activate(op_.candidate, candidate, units_);
    apply(mul, keep, h, h, units_);
    apply(sub, 1.0F, keep, keep, units_);
    apply(mul, keep, candidate, candidate, units_);
    apply(add, candidate, h, h, units_);
  }

  const Recurrent& op_;
  ProjectedTable* table_;
  const Eval& io_;
  int direction_;
  int64_t batch_;
  int64_t first_row_;
  int64_t rows_;
  int64_t units_;
  int64_t width_;
  float* from_x_;
  float* from_h_;
  float* spare_;
  float* h_;
  float* c_;
};

}  // namespace

void PackedRecurrent::project_table(Builder& builder, Values& inputs, const WeightStore& store) {
  const Tensor* const weights = inputs[Recurrent::kW].constant();
  const Tensor* const bias = inputs[Recurrent::kInputBias].constant();
  const auto rows =
      weights != nullptr && bias != nullptr ? TableFinder()(builder, inputs[Recurrent::kX]) : std::nullopt;
  if (!rows) return;
  for (int direction = 0; direction < op.directions(); ++direction) {
    const auto part = [&](Tensor all) {
      const int64_t size = all.size() / op.directions();
      return Tensor::borrow(all.type(), {size}, static_cast<float*>(all.raw()) + direction * size, all.owner());
    };
    tables.push_back(ProjectedTable::make(rows->table, {part(*weights), part(*bias)}, store));
    if (!tables.back()) return tables.clear();
  }
  inputs[Recurrent::kX] = rows->numbers;
}

void PackedRecurrent::infer(Infer& in) const {
  const Type w_type{ElementType::f32, to_dims(w)};
  const Type r_type{ElementType::f32, to_dims(r)};
  std::vector<const Type*> inputs(in.input_count());
  for (int i = 0; i < in.input_count(); ++i) inputs[i] = &in.input(i);
  const Dims& x = in.input(Recurrent::kX).dims;
  const Type looked_up{ElementType::f32, {x[0], x[1], w[2]}};
  if (!tables.empty()) inputs[Recurrent::kX] = &looked_up;
  inputs[Recurrent::kW] = &w_type;
  inputs[Recurrent::kR] = &r_type;
  for (Type& output : Op(op).infer(inputs)) in.output(std::move(output));
}

void PackedRecurrent::evaluate(Eval& io) const {
  const int64_t batch = io.input(Recurrent::kX).dim(1);
  const int directions = op.directions();
  const BatchParts parts(batch, ceil_div(io.threads(), directions));
  const PerWorker<float> scratch(io, Sweep::scratch_size(*this));
  io.parallel_for(directions * parts.count, [&](int64_t task, int worker) {
    const int64_t first = task % parts.count * parts.rows;
    Sweep(*this, io, static_cast<int>(task / parts.count), first, std::min(parts.rows, batch - first), scratch[worker])
        .run();
  });
}

}  // namespace inferry::cpu
