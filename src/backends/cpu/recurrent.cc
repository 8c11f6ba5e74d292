#include "backends/cpu/recurrent.h"

#include <algorithm>
#include <array>

#include "backends/cpu/kernels/cells.h"
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/parallel.h"
#include "base/memory.h"

namespace inferry::cpu {
namespace {

// Inputs are projected for about this many rows at a time, over several steps if the batch is small.
constexpr int64_t kBlockRows = BatchParts::kMaxRows;

// Some rows of one layer's batch, in one direction.
struct Task {
  const PackedLayer* layer;
  int first_input;
  int first_output;
  int direction;
  int64_t first_row;
  int64_t rows;
};

// Takes a task's rows through their steps. Rows never meet, so no thread waits for another.
class Sweep {
 public:
  static int64_t scratch_size(const PackedLayer& layer) {
    return kBlockRows * (2 * layer.r[1] + layer.r[2]) +
           (layer.tables.empty() ? 0 : layer.tables.front()->scratch_size());
  }

  Sweep(const Task& task, const Eval& io, float* scratch)
      : task_(task),
        layer_(*task.layer),
        op_(layer_.op),
        io_(io),
        steps_(input(Recurrent::kX).dim(0)),
        batch_(input(Recurrent::kX).dim(1)),
        units_(layer_.r[2]),
        width_(layer_.r[1]),
        projected_(scratch),
        from_h_(projected_ + kBlockRows * width_),
        spare_(from_h_ + kBlockRows * width_),
        h_(state(1)),
        c_(op_.cell == Cell::lstm ? state(2) : nullptr),
        peepholes_(op_.cell == Cell::lstm && layer_.input_count > Recurrent::kPeepholes ? operand(Recurrent::kPeepholes)
                                                                                        : nullptr) {}

  // Takes at most `most` steps, after those that are `done`.
  void run(int64_t done, int64_t most) {
    if (done == 0) {
      std::copy_n(operand(Recurrent::kFirstH) + task_.first_row * units_, task_.rows * units_, h_);
      if (c_ != nullptr) std::copy_n(operand(Recurrent::kFirstC) + task_.first_row * units_, task_.rows * units_, c_);
    }
    const bool backwards = op_.direction == Direction::reverse || task_.direction == 1;
    // Only a whole batch has its steps side by side in memory.
    const int64_t block = task_.rows == batch_ ? kBlockRows / task_.rows : 1;
    for (const int64_t end = std::min(done + most, steps_); done < end; done += block) {
      const int64_t count = std::min(block, end - done);
      const int64_t first = backwards ? steps_ - done - count : done;
      project_inputs(first, count);
      for (int64_t i = 0; i < count; ++i) {
        const int64_t index = backwards ? count - 1 - i : i;
        const int64_t next = std::clamp<int64_t>(backwards ? index - 1 : index + 1, 0, count - 1);
        advance(first + index, &from_x_[index * task_.rows], from_x_[next * task_.rows]);
      }
    }
  }

 private:
  const Tensor& input(int index) const { return io_.input(task_.first_input + index); }

  // The present direction's part of an input.
  const float* operand(int index) const {
    return input(index).data<float>() + task_.direction * (input(index).size() / op_.directions());
  }
  Packed weights(int index, int64_t depth, int64_t columns) const {
    return Packed(input(index)).after(depth, columns, task_.direction);
  }

  // A state lives in the output that will hold its last value.
  float* state(int output) const {
    return io_.output(task_.first_output + output).data<float>() +
           (task_.direction * batch_ + task_.first_row) * units_;
  }

  void project_inputs(int64_t first_step, int64_t steps) {
    const Tensor& x = input(Recurrent::kX);
    const int64_t first = first_step * batch_ + task_.first_row;
    const int64_t rows = steps * task_.rows;
    if (!layer_.tables.empty()) {
      return layer_.tables[task_.direction]->find(x.values<int64_t>().subspan(first, rows), from_x_.data(), projected_,
                                                  spare_ + kBlockRows * units_);
    }
    const int64_t depth = x.dim(2);
    gemm({rows, depth, width_, x.data<float>() + first * depth, depth, weights(Recurrent::kW, depth, width_),
          projected_, width_, Finish{operand(Recurrent::kInputBias)}});
    for (int64_t row = 0; row < rows; ++row) from_x_[row] = projected_ + row * width_;
  }

  void advance(int64_t step, const float* const* from_x, const float* next_from_x) const {
    const int64_t first = step * batch_ + task_.first_row;
    const bool* const mask = input(Recurrent::kMask).data<bool>() + first;
    const auto cell_row = [&](int64_t row, float* out) {
      return CellRow{units_,
                     from_x[row],
                     row + 1 < task_.rows ? from_x[row + 1] : next_from_x,
                     from_h_ + row * width_,
                     h_ + row * units_,
                     c_ != nullptr ? c_ + row * units_ : nullptr,
                     peepholes_,
                     out};
    };
    // Masked rows at either end need no products.
    int64_t begin = 0;
    int64_t end = task_.rows;
    while (begin < end && !mask[begin]) ++begin;
    while (begin < end && !mask[end - 1]) --end;
    const auto multiply = [&](const float* h, int weights_input, int64_t column, int64_t columns) {
      Gemm product{end - begin,
                   units_,
                   columns,
                   h + begin * units_,
                   units_,
                   weights(weights_input, units_, columns),
                   from_h_ + begin * width_ + column,
                   width_,
                   Finish{operand(Recurrent::kRecurrentBias) + column}};
      product.from_the_end = step % 2 != 0;
      gemm(product);
    };
    multiply(h_, Recurrent::kR, 0, op_.cell == Cell::gru ? 2 * units_ : width_);
    if (op_.cell == Cell::gru) {
      for (int64_t row = begin; row < end; ++row) reset_gru(op_, cell_row(row, spare_ + row * units_));
      multiply(spare_, layer_.input_count - 1, 2 * units_, units_);
    }

    float* const every_h = io_.output(task_.first_output).data<float>();
    for (int64_t row = 0; row < task_.rows; ++row) {
      float* const out =
          layer_.outputs_every_step ? every_h + ((first + row) * op_.directions() + task_.direction) * units_ : spare_;
      if (mask[row]) {
        advance_cell(op_, cell_row(row, out));
      } else if (op_.masked_steps_output_h) {
        std::copy_n(h_ + row * units_, units_, out);
      } else {
        std::fill_n(out, units_, 0.0F);
      }
    }
  }

  const Task& task_;
  const PackedLayer& layer_;
  const Recurrent& op_;
  const Eval& io_;
  int64_t steps_;
  int64_t batch_;
  int64_t units_;
  int64_t width_;
  float* projected_;
  float* from_h_;
  float* spare_;
  float* h_;
  float* c_;
  const float* peepholes_;
  std::array<const float*, kBlockRows> from_x_{};
};

}  // namespace

void PackedLayer::project_table(Builder& builder, Values& inputs, TableFinder& find, const WeightStore& store) {
  const Tensor* const weights = inputs[Recurrent::kW].constant();
  const Tensor* const bias = inputs[Recurrent::kInputBias].constant();
  const auto rows = weights != nullptr && bias != nullptr ? find(builder, inputs[Recurrent::kX]) : std::nullopt;
  if (!rows) return;
  for (int direction = 0; direction < op.directions(); ++direction) {
    Tensor biases = *bias;
    const Tensor part =
        Tensor::borrow(ElementType::f32, {w[1]}, biases.data<float>() + direction * w[1], biases.owner());
    tables.push_back(ProjectedTable::make(rows->table, {*weights, part, {}, direction}, store));
    if (!tables.back()) return tables.clear();
  }
  inputs[Recurrent::kX] = rows->numbers;
}

void PackedRecurrent::infer(Infer& in) const {
  for (int next = 0; const PackedLayer& layer : lanes) {
    std::vector<const Type*> inputs(layer.input_count);
    for (const Type*& input : inputs) input = &in.input(next++);
    const Type w{ElementType::f32, to_dims(layer.w)};
    const Type r{ElementType::f32, to_dims(layer.r)};
    const Dims& x = inputs[Recurrent::kX]->dims;
    const Type looked_up{ElementType::f32, {x[0], x[1], layer.w[2]}};
    if (!layer.tables.empty()) inputs[Recurrent::kX] = &looked_up;
    inputs[Recurrent::kW] = &w;
    inputs[Recurrent::kR] = &r;
    std::vector<Type> outputs = Op(layer.op).infer(inputs);
    if (!layer.outputs_every_step) outputs.front().dims.front() = 0;
    for (Type& output : outputs) in.output(std::move(output));
  }
}

void PackedRecurrent::evaluate(Eval& io) const {
  int sweeps = 0;
  for (const PackedLayer& layer : lanes) sweeps += layer.op.directions();
  const auto for_each_task = [&](auto visit) {
    for (Task task{}; const PackedLayer& layer : lanes) {
      task.layer = &layer;
      const int64_t batch = io.input(task.first_input + Recurrent::kX).dim(1);
      const int64_t rows = batch > 0 ? BatchParts(batch, ceil_div(io.threads(), sweeps)).rows : 0;
      for (task.direction = 0; task.direction < layer.op.directions(); ++task.direction) {
        for (task.first_row = 0; task.first_row < batch; task.first_row += rows) {
          task.rows = std::min(rows, batch - task.first_row);
          visit(task);
        }
      }
      task.first_input += layer.input_count;
      task.first_output += layer.output_count();
    }
  };
  int64_t count = 0;
  int64_t most_steps = 1;  // Even without steps, the first states become the last.
  int64_t most_scratch = 0;
  for_each_task([&](const Task& task) {
    ++count;
    most_steps = std::max(most_steps, io.input(task.first_input + Recurrent::kX).dim(0));
    most_scratch = std::max(most_scratch, Sweep::scratch_size(*task.layer));
  });
  Task* const tasks = io.scratch<Task>(count);
  for_each_task([next = tasks](const Task& task) mutable { *next++ = task; });

  const PerWorker<float> scratch(io, most_scratch);
  for (int64_t done = 0; done < most_steps; done += kStepsBetweenChecks) {
    io.parallel_for(count, [&](int64_t index, int worker) {
      Sweep(tasks[index], io, scratch[worker]).run(done, kStepsBetweenChecks);
    });
  }
}

std::string PackedRecurrent::describe() const {
  const std::string text = lanes.size() == 1 ? "packed" : "packed x" + std::to_string(lanes.size());
  return lanes.front().tables.empty() ? text : text + ", inputs kept by row";
}

}  // namespace inferry::cpu
