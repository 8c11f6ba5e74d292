#pragma once

#include "backends/cpu/projected_table.h"
#include "ops/recurrent.h"

namespace inferry::cpu {

// A Recurrent whose W and R are packed for each direction, and whose activations are ones that a Chain takes.
// A GRU that resets first has the candidate's part of R apart, as a last input.
struct PackedRecurrent {
  static constexpr std::string_view name = "Recurrent";
  Recurrent op;
  Shape w;  // The original shapes.
  Shape r;
  // One for each direction, or none. With them, x is the [t, b] numbers of their rows.
  std::vector<std::shared_ptr<ProjectedTable>> tables;

  // Makes the tables and changes x, if that is looked up in an embedding.
  void project_table(Builder& builder, Values& inputs, const WeightStore& store);
  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  std::string describe() const { return tables.empty() ? "packed" : "packed, inputs kept by row"; }
  bool operator==(const PackedRecurrent&) const = default;
};

}  // namespace inferry::cpu
