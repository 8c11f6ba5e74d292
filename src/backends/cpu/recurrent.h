#pragma once

#include "backends/cpu/projected_table.h"
#include "ops/recurrent.h"

namespace inferry::cpu {

// A Recurrent whose W and R are packed for each direction, and whose activations are ones that a Chain takes.
// A GRU that resets first has the candidate's part of R apart, as a last input.
struct PackedLayer {
  Recurrent op;
  Shape w;  // The original shapes.
  Shape r;
  int input_count = 0;
  // One for each direction, or none. With them, x is the [t, b] numbers of their rows.
  std::vector<std::shared_ptr<ProjectedTable>> tables;
  bool outputs_every_step = true;  // Otherwise the first output, which nothing reads, has no steps.

  // Makes the tables and changes x, if that is looked up in an embedding.
  void project_table(Builder& builder, Values& inputs, TableFinder& find, const WeightStore& store);
  int output_count() const { return op.cell == Cell::lstm ? 3 : 2; }
  bool operator==(const PackedLayer&) const = default;
};

// Layers that do not depend on each other, with their inputs and outputs one after another. They run side by side.
struct PackedRecurrent {
  static constexpr std::string_view name = "Recurrent";
  std::vector<PackedLayer> lanes;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  std::string describe() const;
  bool operator==(const PackedRecurrent&) const = default;
};

}  // namespace inferry::cpu
