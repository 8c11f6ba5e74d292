#include "backends/cpu/row_scan.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/kernels/elementwise.h"
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/parallel.h"
#include "base/memory.h"
#include "base/view.h"

namespace inferry::cpu {
namespace {

using Columns = RowProgram::Columns;
using Instruction = RowProgram::Instruction;

// Where a matrix is at this turn. Strides are in bytes, as a mask's elements are not floats.
struct Cursor {
  std::byte* data;
  int64_t row_stride;
  int64_t turn_stride;
};

// The rows of one part of the batch, taken through every turn. Rows never meet, so no thread waits for another.
class Sweep {
 public:
  static int64_t scratch_size(const RowProgram& program, int64_t rows) {
    int64_t size = 0;
    for (const RowProgram::Matrix& matrix : program.matrices) size += size_of(matrix, rows);
    return size;
  }

  Sweep(const RowScans::Lane& scan, const Eval& io, const Scan::Offsets& offsets, int64_t first_row, int64_t rows,
        Cursor* cursors, float* scratch)
      : program_(*scan.program), rows_(rows), cursors_(cursors, program_.matrices.size()) {
    for (size_t i = 0; const RowProgram::Matrix& matrix : program_.matrices) {
      const bool is_constant = matrix.constant.size() > 0;
      cursors_[i++] = {is_constant ? View(matrix.constant).data : reinterpret_cast<std::byte*>(scratch),
                       matrix.keeps_rows && !is_constant ? matrix.width * int64_t{sizeof(float)} : 0};
      scratch += size_of(matrix, rows);
    }
    const auto cursor_of = [first_row](const Tensor& tensor, bool is_sequence) {
      const int first_axis = is_sequence ? 1 : 0;
      const auto element = static_cast<int64_t>(inferry::size_of(tensor.type()));
      const bool has_rows = tensor.rank() == first_axis + 2 && tensor.dim(first_axis) != 1;
      const int64_t row_stride = has_rows ? tensor.shape().back() * element : 0;
      return Cursor{View(tensor).data + first_row * row_stride, row_stride,
                    is_sequence ? tensor.shape().count(1, tensor.rank()) * element : 0};
    };
    const int states = scan.op.states;
    for (int i = states; i < program_.input_count; ++i) {
      cursors_[i] = cursor_of(io.input(offsets.input + Scan::kFirstState + i), i < states + scan.op.sequences);
    }
    for (int i = 0; i < scan.op.output_count(); ++i)
      cursors_[program_.outputs[i]] = cursor_of(io.output(offsets.output + i), i >= states);
  }

  void take_turn() const {
    const auto is_product = [](const Instruction& next) {
      return std::holds_alternative<RowProgram::Product>(next.op);
    };
    const auto end = program_.instructions.end();
    for (auto first = program_.instructions.begin(); first != end;) {
      for (; is_product(*first); ++first) multiply(*first);
      const auto last = std::find_if(first, end, is_product);
      for (int64_t row = 0; row < rows_; ++row) {
        std::for_each(first, last, [&](const Instruction& instruction) { run_on_row(instruction, row); });
      }
      first = last;
    }
    skip_turns(1);
  }

  void skip_turns(int64_t count) const {
    for (Cursor& cursor : cursors_) cursor.data += count * cursor.turn_stride;
  }

 private:
  static int64_t size_of(const RowProgram::Matrix& matrix, int64_t rows) {
    return round_up<int64_t>(matrix.width * (matrix.keeps_rows ? rows : 1), kAlignment / sizeof(float));
  }

  template <class T = float>
  T* at(const Columns& columns, int64_t row) const {
    const Cursor& cursor = cursors_[columns.matrix];
    return reinterpret_cast<T*>(cursor.data + row * cursor.row_stride) + columns.first;
  }

  void multiply(const Instruction& instruction) const {
    const Columns& x = instruction.operands.front();
    const Columns& y = instruction.result;
    gemm({rows_, x.width, y.width, at(x, 0), cursors_[x.matrix].row_stride / int64_t{sizeof(float)},
          std::get<RowProgram::Product>(instruction.op).packed, at(y, 0), y.width});
  }

  void run_on_row(const Instruction& instruction, int64_t row) const {
    const std::vector<Columns>& operands = instruction.operands;
    const int64_t width = instruction.result.width;
    float* const out = at(instruction.result, row);
    const auto read = [&](int i) {
      return operands[i].width == width ? Operand(at(operands[i], row)) : Operand(*at(operands[i], row));
    };
    const auto copy_run = [&](Operand from, int64_t first, int64_t count) {
      from.values != nullptr ? std::copy_n(from.values + first, count, out + first)
                             : std::fill_n(out + first, count, from.scalar);
    };

    if (const auto* binary = std::get_if<Binary>(&instruction.op)) {
      apply(binary->kind, read(0), read(1), out, width);
    } else if (const auto* unary = std::get_if<Unary>(&instruction.op)) {
      apply(*unary, at(operands[0], row), out, width);
    } else if (std::holds_alternative<Select>(instruction.op)) {
      // A mask is nearly always the same along its row, so it is copied in runs.
      const bool* const mask = at<bool>(operands[0], row);
      for (int64_t first = 0; first < width;) {
        const auto* change =
            static_cast<const bool*>(std::memchr(mask + first, mask[first] ? 0 : 1, operands[0].width - first));
        const int64_t last = change != nullptr ? change - mask : width;
        copy_run(read(mask[first] ? 1 : 2), first, last - first);
        first = last;
      }
    } else {
      copy_run(read(0), 0, width);
    }
  }

  const RowProgram& program_;
  int64_t rows_;
  std::span<Cursor> cursors_;
};

// The rows that all of a scan's outputs have, if they agree.
std::optional<int64_t> batch_of(const Scan& scan, const Eval& io, const Scan::Offsets& at) {
  const int64_t batch = io.output(at.output).dim(0);
  for (int i = 1; i < scan.output_count(); ++i) {
    if (io.output(at.output + i).dim(i < scan.states ? 0 : 1) != batch) return std::nullopt;
  }
  return batch;
}

struct Task {
  const RowScans::Lane* lane;
  Scan::Offsets at;
  int64_t turns;
  int64_t first_row;
  int64_t rows;
};

}  // namespace

void RowScans::infer(Infer& in) const {
  for (int next = 0; const Lane& lane : lanes) {
    std::vector<const Type*> inputs(lane.op.input_count());
    for (const Type*& input : inputs) input = &in.input(next++);
    for (Type& output : Op(lane.op).infer(inputs)) in.output(std::move(output));
  }
}

void RowScans::evaluate(Eval& io) const {
  int64_t most_tasks = 0;
  for (int i = 0; i < io.output_count(); ++i) most_tasks += io.output(i).rank() == 2 ? io.output(i).dim(0) : 0;
  Task* const tasks = io.scratch<Task>(most_tasks);
  int64_t task_count = 0;
  int64_t most_turns = 0;
  int64_t most_matrices = 0;
  int64_t most_scratch = 0;
  for (Scan::Offsets at; const Lane& lane : lanes) {
    const int64_t batch = batch_of(lane.op, io, at).value_or(0);
    if (batch == 0) {
      lane.op.evaluate(io, at);
    } else {
      const int64_t turns = lane.op.start(io, at);
      const BatchParts parts(batch, ceil_div(io.threads(), static_cast<int>(lanes.size())));
      for (int64_t first = 0; first < batch; first += parts.rows) {
        tasks[task_count++] = {&lane, at, turns, first, std::min(parts.rows, batch - first)};
      }
      most_turns = std::max(most_turns, turns);
      most_matrices = std::max<int64_t>(most_matrices, std::ssize(lane.program->matrices));
      most_scratch = std::max(most_scratch, Sweep::scratch_size(*lane.program, parts.rows));
    }
    at = {at.input + lane.op.input_count(), at.output + lane.op.output_count(), at.body + 1};
  }

  const PerWorker<Cursor> cursors(io, most_matrices);
  const PerWorker<float> scratch(io, most_scratch);
  for (int64_t done = 0; done < most_turns; done += kStepsBetweenChecks) {
    io.parallel_for(task_count, [&](int64_t index, int worker) {
      const Task& task = tasks[index];
      const Sweep sweep(*task.lane, io, task.at, task.first_row, task.rows, cursors[worker], scratch[worker]);
      sweep.skip_turns(std::min(done, task.turns));
      for (int64_t turn = done; turn < std::min(done + kStepsBetweenChecks, task.turns); ++turn) sweep.take_turn();
    });
  }
}

}  // namespace inferry::cpu
