#include "backends/cpu/parallel.h"

#include <algorithm>

#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/isa.h"
#include "base/memory.h"

namespace inferry::cpu {
namespace {

// Handing work to another core costs about a microsecond, and these are a few microseconds' worth.
constexpr double kFloatsPerTask = 12'000;
constexpr double kProductsPerTask = 100'000;
// More tasks than threads, so that a thread that is late or interrupted holds nobody up.
constexpr int64_t kTasksPerThread = 4;

// A block's inputs and outputs stay in the second-level cache, unless that would leave too few rows to pay for
// reading the weights.
constexpr int64_t kBlockFloats = 48 * int64_t{1024};
constexpr int64_t kFewestBlockRows = 16 * kGemmRows;

// How many tasks `worth` tasks' worth of work becomes.
int64_t task_count(double worth, int threads) {
  if (threads == 1) return 1;
  const auto tasks = static_cast<int64_t>(std::clamp(worth, 1.0, static_cast<double>(threads * kTasksPerThread)));
  return tasks > threads ? tasks / threads * threads : tasks;
}

}  // namespace

void parallel_ranges(Eval& io, int64_t count, int64_t cost, FunctionRef<void(int64_t, int64_t, int)> work) {
  const double worth = static_cast<double>(count) * static_cast<double>(cost) / kFloatsPerTask;
  const int64_t tasks = std::min(task_count(worth, io.threads()), count);
  io.parallel_for(tasks,
                  [&](int64_t task, int worker) { work(count * task / tasks, count * (task + 1) / tasks, worker); });
}

BatchParts::BatchParts(int64_t batch, int threads)
    : rows(
          ceil_div(batch, round_up(ceil_div(batch, kMaxRows), std::min<int64_t>(threads, ceil_div(batch, kGemmRows))))),
      count(ceil_div(batch, rows)) {}

RowBlocks::RowBlocks(int64_t rows, int64_t blocks, int threads)
    : rows_(rows),
      unit_(threads > 1 && rows < 16 * kGemmRows * threads ? 1 : kGemmRows),
      units_(ceil_div(rows, unit_)),
      count_(std::max<int64_t>(std::min(blocks, units_), 1)) {}

ProductBlocks::ProductBlocks(int64_t rows, int64_t depth, int64_t columns, int threads, int64_t products)
    : columns_(columns), products_(products) {
  // Fewer rows than a strip take as long as a strip: the time goes on reading the weights.
  const double work = static_cast<double>(std::max(rows, kGemmRows) * products) * static_cast<double>(depth * columns);
  const int64_t all_tasks = task_count(work / kProductsPerTask, threads);
  is_shared_ = all_tasks > 1;
  const int64_t tasks = ceil_div(all_tasks, products);

  // By rows, each thread finds in its own cache what it wrote in the step before, but has to read all the weights.
  int64_t column_blocks = 1;
  if (rows < 4 * kGemmRows * threads || depth * columns > 4 * rows * (depth + columns))
    column_blocks = std::min(tasks, round_up<int64_t>(ceil_div<int64_t>(columns, 256), threads));
  block_columns_ = round_up(ceil_div(columns, column_blocks), isa().panel_width);
  column_blocks = ceil_div(columns, block_columns_);

  int64_t row_blocks = ceil_div(rows, std::max(kBlockFloats / (depth + block_columns_), kFewestBlockRows));
  if (column_blocks < std::min<int64_t>(tasks, threads)) {
    const int64_t wanted = std::min(ceil_div(tasks, column_blocks), ceil_div(rows, 8 * kGemmRows));
    row_blocks = round_up<int64_t>(std::max(row_blocks, wanted), std::min<int64_t>(tasks, threads));
  }
  rows_ = RowBlocks(rows, row_blocks, threads);
}

void ProductBlocks::run(Eval& io, FunctionRef<void(int64_t, const Block&, int)> work) const {
  const int64_t row_blocks = rows_.count();
  const int64_t blocks = row_blocks * ceil_div(columns_, block_columns_);
  const auto task = [&](int64_t index, int worker) {
    const int64_t row = index % row_blocks;
    const int64_t column = index % blocks / row_blocks * block_columns_;
    work(index / blocks, {rows_.first_row(row), rows_.rows(row), column, std::min(block_columns_, columns_ - column)},
         worker);
  };
  if (is_shared_) return io.parallel_for(products_ * blocks, task);
  for (int64_t index = 0; index < products_ * blocks; ++index) task(index, 0);
}

}  // namespace inferry::cpu
