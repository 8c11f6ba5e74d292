#pragma once

#include <optional>

#include "backends/cpu/kernels/elementwise.h"
#include "ops/chain.h"

namespace inferry::cpu {

// A Chain made ready to run. It works on blocks small enough that what lies between steps never leaves the cache.
class Expression {
 public:
  static constexpr int64_t kBlock = 1024;

  explicit Expression(Chain chain);

  const Chain& chain() const { return chain_; }
  // `count` is at most kBlock. `out` may be one of the inputs.
  void run_block(const float* const* inputs, float* out, int64_t count) const;
  // For a chain of one input.
  void run_in_place(float* values, int64_t count) const;

  bool operator==(const Expression& other) const { return chain_ == other.chain_; }

 private:
  struct Plan {
    int buffer = 0;  // Where the step leaves its result.
    // A rounding takes over the steps that follow it, up to `last`.
    std::optional<Snap> snap;
    int last = 0;
  };

  Chain chain_;
  std::vector<Plan> plans_;
};

struct FastChain {
  static constexpr std::string_view name = "Chain";
  Expression expression;

  void infer(Infer& in) const { expression.chain().infer(in); }
  void evaluate(Eval& io) const;
  std::string describe() const { return expression.chain().describe(); }
  bool operator==(const FastChain&) const = default;
};

}  // namespace inferry::cpu
