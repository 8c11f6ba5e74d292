#pragma once

#include "backends/cpu/epilogue.h"

namespace inferry::cpu {

// A MatMul by one packed matrix. Its inputs are PackedInputs.
struct PackedMatMul {
  static constexpr std::string_view name = "MatMul";
  int64_t depth = 0;
  int64_t columns = 0;
  Epilogue epilogue;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  std::string describe() const { return "packed" + epilogue.describe(); }
  bool operator==(const PackedMatMul&) const = default;
};

// Shares one product among the threads.
void parallel_gemm(Eval& io, const Gemm& product, const Epilogue& epilogue = {});

}  // namespace inferry::cpu
