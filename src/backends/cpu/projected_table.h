#pragma once

#include <atomic>
#include <span>

#include "backends/cpu/epilogue.h"
#include "passes/rewrite.h"
#include "runtime/weight_store.h"

namespace inferry::cpu {

// The product of an embedding table and the layer after it. A row is multiplied out when it is first read, and then
// kept, so a word costs a copy from its second time on, and memory grows only with the words that are met. Thread-safe.
class ProjectedTable {
 public:
  struct Layer {
    Tensor packed_weights;
    Tensor bias;
    Epilogue epilogue;  // Without a residual.
    int matrix = 0;     // Which of the packed ones.
  };

  // Null if the growth budget has no room for every row.
  static std::shared_ptr<ProjectedTable> make(const Tensor& table, Layer layer, const WeightStore& store);
  ProjectedTable(const Tensor& table, Layer layer, std::shared_ptr<void> memory);

  int64_t columns() const { return layer_.bias.size(); }
  int64_t scratch_size() const { return kRowsAtOnce * (table_.dim(1) + columns()); }
  // Says where each of the rows is. One that is not kept yet is put in its place in `spare`, which has room for all.
  void find(std::span<const int64_t> rows, const float** places, float* spare, float* scratch);

 private:
  static constexpr int64_t kRowsAtOnce = 8 * kGemmRows;

  void keep(int64_t row, const float* values);

  Tensor table_;
  Layer layer_;
  std::shared_ptr<void> memory_;
  // For each row, where it is kept; or null, or the table's own address while some thread is writing it.
  std::vector<std::atomic<const float*>> kept_;
  std::atomic<int64_t> kept_count_{0};
};

// A value whose last axis holds rows of a constant table, however they were rearranged since the lookup.
struct TableRows {
  Tensor table;
  Value numbers;  // int64, in the table's range.
};

// For one sweep over a graph, in which the products of one lookup then share its row numbers.
class TableFinder {
 public:
  std::optional<TableRows> operator()(Builder& builder, Value x);

 private:
  std::map<Value, Value> all_rows_;  // By lookup.
};

// (int64 row numbers) gives those rows.
struct ProjectedRows {
  static constexpr std::string_view name = "MatMul";
  std::shared_ptr<ProjectedTable> table;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  std::string describe() const { return "kept by row"; }
  bool operator==(const ProjectedRows&) const = default;
};

// PackedMatMul(rows of a table) -> ProjectedRows
Values project_table(const Patch& p, TableFinder& find, const WeightStore& store);

}  // namespace inferry::cpu
