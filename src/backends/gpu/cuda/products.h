#pragma once

#include "backends/gpu/cuda/stream.h"

namespace inferry::gpu::cuda {

// A Product as cuBLASLt describes it, which needs no device. Its matrices are column-major, so it is asked for the
// transposed result: its A is the right operand, and its B the left.
struct ProductDescription {
  using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;
  using Operation = Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy>;

  ProductDescription(const Product& work, const Task::Terms& given);
  // Made for each launch, since it holds the address of the bias.
  Operation operation(const void* bias) const;
  Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> preference() const;

  Product product;
  Task::Terms terms;
  Layout a;
  Layout b;
  Layout result;
};

std::unique_ptr<Launcher> prepare(const Stream& stream, const Product& product, const Task::Terms& terms);

}  // namespace inferry::gpu::cuda
