#pragma once

#include <algorithm>

#include "graph/op.h"

namespace inferry::cpu {

// Calls work(first, last, worker) on ranges that cover [0, count). `cost` is roughly the floats that one item touches;
// work too small to be worth sharing stays on the calling thread.
void parallel_ranges(Eval& io, int64_t count, int64_t cost, FunctionRef<void(int64_t, int64_t, int)> work);

// Scratch memory of which each worker has its own part.
template <class T>
class PerWorker {
 public:
  PerWorker(Eval& io, int64_t count) : parts_(io.scratch<void*>(io.threads())) {
    for (int worker = 0; worker < io.threads(); ++worker)
      parts_[worker] = static_cast<void*>(io.scratch<T>(count, worker));
  }
  T* operator[](int worker) const { return static_cast<T*>(parts_[worker]); }

 private:
  void** parts_;
};

// A run can be cancelled between two calls of parallel_for, so a recurrent layer takes at most so many steps in one.
inline constexpr int64_t kStepsBetweenChecks = 256;

// Cuts the batch of a recurrent layer into parts. Each part reads all the weights at every step, so they are as few as
// keep the threads busy.
struct BatchParts {
  static constexpr int64_t kMaxRows = 96;
  BatchParts(int64_t batch, int threads);

  int64_t rows;  // Of each but the last.
  int64_t count;
};

// Cuts the rows of a product into blocks of which each thread's share is the same, in whole strips where that allows.
class RowBlocks {
 public:
  RowBlocks() = default;
  RowBlocks(int64_t rows, int64_t blocks, int threads);

  int64_t count() const { return count_; }
  int64_t first_row(int64_t block) const { return std::min(units_ * block / count_ * unit_, rows_); }
  int64_t rows(int64_t block) const { return first_row(block + 1) - first_row(block); }
  int64_t max_rows() const { return std::min((units_ + count_ - 1) / count_ * unit_, rows_); }

 private:
  int64_t rows_ = 0;
  int64_t unit_ = 1;
  int64_t units_ = 0;
  int64_t count_ = 1;
};

// Cuts the output of a matrix product into blocks that suit the caches and the threads.
class ProductBlocks {
 public:
  struct Block {
    int64_t row;
    int64_t rows;
    int64_t column;
    int64_t columns;
  };

  // There are `products` such products to share among the threads.
  ProductBlocks(int64_t rows, int64_t depth, int64_t columns, int threads, int64_t products = 1);

  int64_t max_rows() const { return rows_.max_rows(); }
  int64_t max_columns() const { return block_columns_; }
  // Calls work(product, block, worker) for each block of each product.
  void run(Eval& io, FunctionRef<void(int64_t, const Block&, int)> work) const;

 private:
  RowBlocks rows_;
  int64_t columns_;
  int64_t products_;
  int64_t block_columns_;
  bool is_shared_;
};

}  // namespace inferry::cpu
