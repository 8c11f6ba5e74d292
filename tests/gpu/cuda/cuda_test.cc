// NVRTC compiles without a GPU, and cuDNN and cuBLASLt check a description without one.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "backends/gpu/cuda/compiler.h"
#include "backends/gpu/cuda/convolutions.h"
#include "backends/gpu/cuda/products.h"
#include "inferry/error.h"

namespace inferry::gpu::cuda {
namespace {

std::vector<Task::Terms> all_terms() {
  std::vector<Task::Terms> all(16);
  for (int bits = 0; bits < 16; ++bits) all[bits] = {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0, bits >= 8, 16};
  return all;
}

TEST(Nvrtc, CompilesEveryKernelThatTheOtherChecksSaved) {
  const char* const folder = std::getenv("INFERRY_GPU_SOURCES");
  ASSERT_NE(folder, nullptr);
  // Turing, the oldest that CUDA 13 has; Hopper; and a device that is newer than this NVRTC.
  constexpr std::array kCapabilities{75, 90, 990};
  size_t count = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    std::ostringstream source;
    source << std::ifstream(file.path()).rdbuf();
    const int capability = kCapabilities[count++ % kCapabilities.size()];
    const std::string code = compile_kernel(source.str(), capability);
    EXPECT_NE(code.find(capability == 990 ? ".entry run(" : "\177ELF"), std::string::npos) << file.path();
    EXPECT_EQ(code.find(".f64"), std::string::npos) << file.path() << " computes in double precision";
  }
  EXPECT_GT(count, 20);
  std::cout << "Compiled " << count << " kernels.\n";
}

TEST(Nvrtc, RefusesADeviceThatIsTooOld) { EXPECT_THROW(compile_kernel("", 61), Error); }

TEST(Cudnn, AcceptsEachKindOfConvolution) {
  using Axis = Convolution::Axis;
  const Axis same{56, 56, 3, 1, 1, 1, 1};
  const Axis strided{224, 112, 7, 2, 1, 3, 3};
  const Axis uneven{10, 5, 3, 2, 1, 0, 1};
  const Axis dilated{19, 19, 3, 1, 6, 6, 6};
  for (const Convolution& conv :
       {Convolution{2, 64, 128, 1, {Axis{}, same, same}}, Convolution{1, 3, 64, 1, {Axis{}, strided, uneven}},
        Convolution{3, 32, 64, 4, {Axis{}, Axis{}, dilated}}, Convolution{1, 8, 16, 1, {uneven, same, dilated}}}) {
    for (const Task::Terms& terms : all_terms())
      EXPECT_EQ(describe_operations(conv, terms).size(), 1U + terms.has_bias + terms.has_residual + terms.has_relu);
  }
}

TEST(CublasLt, AcceptsEachAttributeAndSeesTheTransposedProduct) {
  const auto sizes_of = [](const ProductDescription::Layout& layout) {
    std::array<int64_t, 3> sizes{};
    for (size_t i = 0;
         const auto name : {CUBLASLT_MATRIX_LAYOUT_ROWS, CUBLASLT_MATRIX_LAYOUT_COLS, CUBLASLT_MATRIX_LAYOUT_LD}) {
      size_t written = 0;
      check(cublasLtMatrixLayoutGetAttribute(layout.get(), name, &sizes[i++], sizeof(int64_t), &written), "reading");
    }
    return sizes;
  };
  // [5, 7] by the transpose of [3, 7], whose rows are 9 apart.
  for (const Task::Terms& terms : all_terms()) {
    const ProductDescription task({2, 5, 3, 7, {35, 7, 0}, {0, 9, 1}}, terms);
    EXPECT_NE(task.operation(&task), nullptr);
    EXPECT_NE(task.preference(), nullptr);
    EXPECT_EQ(sizes_of(task.a), (std::array<int64_t, 3>{7, 3, 9}));
    EXPECT_EQ(sizes_of(task.b), (std::array<int64_t, 3>{7, 5, 7}));
    EXPECT_EQ(sizes_of(task.result), (std::array<int64_t, 3>{3, 5, 3}));
  }
}

}  // namespace
}  // namespace inferry::gpu::cuda
