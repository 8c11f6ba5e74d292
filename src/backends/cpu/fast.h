#pragma once

#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/resize.h"

namespace inferry::cpu {

// Faster evaluations of float32 ops that keep their inputs as they are.
void evaluate_fast(const Concat& op, Eval& io);
void evaluate_fast(const Gather& op, Eval& io);
void evaluate_fast(const Slice& op, Eval& io);
void evaluate_fast(const Transpose& op, Eval& io);
void evaluate_fast(const MatMul& op, Eval& io);
void evaluate_fast(const Pool& op, Eval& io);
void evaluate_fast(const Resize& op, Eval& io);
// The axes are neighbours, and the kind is not `product`.
void evaluate_fast(const Reduce& op, Eval& io);
// The axes are the last ones.
void evaluate_fast(const Softmax& op, Eval& io);
void evaluate_fast(const Normalize& op, Eval& io);

template <class Plain>
struct Fast {
  static constexpr std::string_view name = Plain::name;
  Plain op;

  void infer(Infer& in) const { op.infer(in); }
  void evaluate(Eval& io) const { io.input(0).size() == 0 ? op.evaluate(io) : evaluate_fast(op, io); }
  std::string describe() const { return "(SIMD)"; }
  bool operator==(const Fast&) const = default;
};

}  // namespace inferry::cpu
