#pragma once

#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <string_view>

#include "backends/gpu/driver.h"
#include "backends/gpu/owned.h"

namespace inferry::gpu::cuda {

void check(cudaError_t status, std::string_view call);
void check(cublasStatus_t status, std::string_view call);
void check(cudnnStatus_t status, std::string_view call);

// Calls create(&handle, arguments...), as NVIDIA's libraries make most things.
template <class Holder, class Create, class... Arguments>
Holder create(std::string_view call, Create function, Arguments... arguments) {
  typename Holder::pointer handle = nullptr;
  check(function(&handle, arguments...), call);
  return Holder(handle);
}

struct Allocation final : Memory {
  explicit Allocation(size_t bytes);
  Owned<void*, cudaFree> data;
};

// Null for a buffer that is not there.
void* pointer_to(Address address);

// A stream of the current device, with handles of the libraries that work in it. For one thread at a time.
class Stream {
 public:
  Stream();

  cudaStream_t get() const { return stream_.get(); }
  cublasLtHandle_t cublas() const { return cublas_.get(); }
  cudnnHandle_t cudnn() const { return cudnn_.get(); }

 private:
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  Owned<cublasLtHandle_t, cublasLtDestroy> cublas_;
  Owned<cudnnHandle_t, cudnnDestroy> cudnn_;
};

class Launcher : public Routine {
 public:
  virtual void launch(const Stream& stream, const Command& command) const = 0;
};

using Candidates = std::vector<std::unique_ptr<Launcher>>;

// The candidate that is quickest on zeros, or null if none runs. The numbers are the elements of the first buffers.
// If the device has no room for the trial, the first is taken.
std::unique_ptr<Launcher> quickest(const Stream& stream, Candidates candidates, const Task::Terms& terms, int64_t left,
                                   int64_t right, int64_t output);

}  // namespace inferry::gpu::cuda
