#pragma once

#include <variant>

#include "ops/elementwise.h"
#include "ops/scan_form.h"
#include "passes/rewrite.h"
#include "runtime/weight_store.h"

namespace inferry::cpu {

// A Scan's body as straight kernel calls on rows, which is what any recurrent cell comes to, however it was spelled.
struct RowProgram {
  // Some columns of a matrix. Matrices are numbered: the body's inputs, then constants and results in any order.
  struct Columns {
    int matrix = 0;
    int64_t first = 0;
    int64_t width = 0;
  };
  struct Matrix {
    int64_t width = 0;
    Tensor constant;  // One row, if it is not empty.
    // A result that is used up before the next row is begun needs room for one row, which stays in the cache.
    bool keeps_rows = false;
  };
  struct Product {
    Tensor packed;
  };
  struct Copy {};
  struct Instruction {
    std::variant<Product, Unary, Binary, Select, Copy> op;
    std::vector<Columns> operands;  // Of the result's width, or of width 1.
    Columns result;
  };

  int input_count = 0;
  std::vector<Matrix> matrices;
  std::vector<Instruction> instructions;
  // The matrix that stands for each of the Scan's outputs: a state, or this turn's entry of what is collected.
  std::vector<int> outputs;
};

// Scans that do not depend on each other, with their inputs and outputs one scan after another. They run side by side.
struct RowScans {
  static constexpr std::string_view name = "Scan";
  struct Lane {
    Scan op;
    std::shared_ptr<const RowProgram> program;
    bool operator==(const Lane&) const = default;
  };
  std::vector<Lane> lanes;
  Bodies bodies;  // One for each lane, for outputs that turn out to differ in their number of rows.

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  std::string describe() const { return lanes.size() == 1 ? "fused" : "fused x" + std::to_string(lanes.size()); }
  bool operator==(const RowScans&) const = default;
};

// Makes RowScans of a float32 Scan whose body has kernels for all that it does.
Values fuse_scan(const Patch& p, WeightStore& store);

}  // namespace inferry::cpu
