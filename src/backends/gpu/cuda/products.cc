#include "backends/gpu/cuda/products.h"

#include <algorithm>

namespace inferry::gpu::cuda {
namespace {

constexpr int kMostCandidates = 8;
// What NVIDIA advises for Hopper and later.
constexpr int64_t kMostWorkspaceBytes = int64_t{32} << 20;

// `rows` and `columns` are of the row-major matrices, before any transposition.
ProductDescription::Layout layout_of(const Matrices& matrices, int64_t batch, int64_t rows, int64_t columns,
                                     bool is_half) {
  if (matrices.is_transposed == 0) std::swap(rows, columns);
  auto layout = create<ProductDescription::Layout>("cublasLtMatrixLayoutCreate", cublasLtMatrixLayoutCreate,
                                                   is_half ? CUDA_R_16F : CUDA_R_32F, rows, columns, matrices.leading);
  const auto set = [&](cublasLtMatrixLayoutAttribute_t name, auto value) {
    check(cublasLtMatrixLayoutSetAttribute(layout.get(), name, &value, sizeof(value)),
          "cublasLtMatrixLayoutSetAttribute");
  };
  if (batch > 1) {
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(batch));
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrices.batch_stride);
  }
  return layout;
}

int64_t extent_of(const Matrices& matrices, int64_t batch, int64_t rows, int64_t columns) {
  return (batch - 1) * matrices.batch_stride + (matrices.is_transposed != 0 ? columns : rows) * matrices.leading;
}

class Multiplier final : public Launcher {
 public:
  Multiplier(std::shared_ptr<const ProductDescription> description, const cublasLtMatmulHeuristicResult_t& choice)
      : description_(std::move(description)), choice_(choice) {}

  size_t workspace_bytes() const override { return choice_.workspaceSize; }

  void launch(const Stream& stream, const Command& command) const override {
    const auto buffer = [&](Task::Buffer which) { return pointer_to(command.buffers[which]); };
    const ProductDescription& task = *description_;
    const float alpha = 1;
    const float beta = task.terms.has_residual ? 1 : 0;
    check(cublasLtMatmul(stream.cublas(), task.operation(buffer(Task::kBias)).get(), &alpha, buffer(Task::kRight),
                         task.a.get(), buffer(Task::kLeft), task.b.get(), &beta,
                         buffer(task.terms.has_residual ? Task::kResidual : Task::kOutput), task.result.get(),
                         buffer(Task::kOutput), task.result.get(), &choice_.algo, buffer(Task::kWorkspace),
                         choice_.workspaceSize, stream.get()),
          "cublasLtMatmul");
  }

 private:
  std::shared_ptr<const ProductDescription> description_;
  cublasLtMatmulHeuristicResult_t choice_;
};

}  // namespace

ProductDescription::ProductDescription(const Product& work, const Task::Terms& given)
    : product(work),
      terms(given),
      a(layout_of(work.right, work.batch, work.depth, work.columns, given.is_half)),
      b(layout_of(work.left, work.batch, work.rows, work.depth, given.is_half)),
      result(layout_of({work.rows * work.columns, static_cast<int32_t>(work.columns)}, work.batch, work.rows,
                       work.columns, given.is_half)) {}

// CUBLAS_COMPUTE_32F never rounds float32 operands to TF32.
ProductDescription::Operation ProductDescription::operation(const void* bias) const {
  auto made = create<Operation>("cublasLtMatmulDescCreate", cublasLtMatmulDescCreate, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const auto set = [&](cublasLtMatmulDescAttributes_t name, auto value) {
    check(cublasLtMatmulDescSetAttribute(made.get(), name, static_cast<const void*>(&value), sizeof(value)),
          "cublasLtMatmulDescSetAttribute");
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, int32_t{product.right.is_transposed != 0 ? CUBLAS_OP_T : CUBLAS_OP_N});
  set(CUBLASLT_MATMUL_DESC_TRANSB, int32_t{product.left.is_transposed != 0 ? CUBLAS_OP_T : CUBLAS_OP_N});
  const cublasLtEpilogue_t with_bias = terms.has_relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
  const cublasLtEpilogue_t without = terms.has_relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT;
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, uint32_t{terms.has_bias ? with_bias : without});
  if (terms.has_bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  return made;
}

Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> ProductDescription::preference() const {
  auto made = create<decltype(preference())>("cublasLtMatmulPreferenceCreate", cublasLtMatmulPreferenceCreate);
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
    check(cublasLtMatmulPreferenceSetAttribute(made.get(), name, &value, sizeof(value)),
          "cublasLtMatmulPreferenceSetAttribute");
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
      static_cast<uint64_t>(std::min(terms.workspace_limit, kMostWorkspaceBytes)));
  // A sum that is split is put together in float32.
  set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  for (const auto name : {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
    set(name, static_cast<uint32_t>(terms.alignment));
  }
  return made;
}

std::unique_ptr<Launcher> prepare(const Stream& stream, const Product& product, const Task::Terms& terms) {
  // cuBLASLt does not promise that a NaN comes through its relu.
  if (terms.has_relu && !terms.is_half) return nullptr;
  const auto task = std::make_shared<const ProductDescription>(product, terms);
  // The heuristic reads only the alignment from the address of the bias.
  alignas(256) static const std::array<std::byte, 256> kAligned{};
  std::array<cublasLtMatmulHeuristicResult_t, kMostCandidates> choices{};
  int count = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      stream.cublas(), task->operation(&kAligned[terms.alignment]).get(), task->a.get(), task->b.get(),
      task->result.get(), task->result.get(), task->preference().get(), kMostCandidates, choices.data(), &count);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return nullptr;
  check(status, "cublasLtMatmulAlgoGetHeuristic");

  Candidates candidates;
  for (const auto& choice : std::span(choices).first(count)) {
    if (choice.state == CUBLAS_STATUS_SUCCESS) candidates.push_back(std::make_unique<Multiplier>(task, choice));
  }
  return quickest(stream, std::move(candidates), terms,
                  extent_of(product.left, product.batch, product.rows, product.depth),
                  extent_of(product.right, product.batch, product.depth, product.columns),
                  product.batch * product.rows * product.columns);
}

}  // namespace inferry::gpu::cuda
