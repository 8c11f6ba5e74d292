#include "backends/gpu/cuda/stream.h"

#include <algorithm>
#include <cmath>

#include "base/errors.h"

namespace inferry::gpu::cuda {
namespace {

[[noreturn]] void fail(bool is_full, std::string_view call, const char* reason) {
  // Otherwise a library would take this error for that of its own next launch.
  cudaGetLastError();
  throw Error(is_full ? Status::resource_exhausted : Status::internal, fmt::format("{} failed: {}", call, reason));
}

// In milliseconds, after one launch that loads the code.
float time_of(const Stream& stream, const Command& command) {
  constexpr int kLaunches = 3;
  using Event = Owned<cudaEvent_t, cudaEventDestroy>;
  const auto start = create<Event>("cudaEventCreate", cudaEventCreate);
  const auto end = create<Event>("cudaEventCreate", cudaEventCreate);
  const auto& launcher = static_cast<const Launcher&>(*command.routine);
  try {
    launcher.launch(stream, command);
  } catch (const Error&) {
    return INFINITY;
  }
  check(cudaEventRecord(start.get(), stream.get()), "cudaEventRecord");
  for (int i = 0; i < kLaunches; ++i) launcher.launch(stream, command);
  check(cudaEventRecord(end.get(), stream.get()), "cudaEventRecord");
  check(cudaEventSynchronize(end.get()), "cudaEventSynchronize");
  float time = 0;
  check(cudaEventElapsedTime(&time, start.get(), end.get()), "cudaEventElapsedTime");
  return time;
}

}  // namespace

void check(cudaError_t status, std::string_view call) {
  if (status != cudaSuccess) fail(status == cudaErrorMemoryAllocation, call, cudaGetErrorString(status));
}

void check(cublasStatus_t status, std::string_view call) {
  if (status != CUBLAS_STATUS_SUCCESS)
    fail(status == CUBLAS_STATUS_ALLOC_FAILED, call, cublasLtGetStatusString(status));
}

void check(cudnnStatus_t status, std::string_view call) {
  const bool is_full = status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED ||
                       status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED;
  if (status != CUDNN_STATUS_SUCCESS) fail(is_full, call, cudnnGetErrorString(status));
}

Allocation::Allocation(size_t bytes) : data(create<decltype(data)>("cudaMalloc", cudaMalloc, bytes)) {}

void* pointer_to(Address address) {
  if (address.memory == nullptr) return nullptr;
  return static_cast<std::byte*>(static_cast<const Allocation*>(address.memory)->data.get()) + address.offset;
}

Stream::Stream()
    : stream_(create<decltype(stream_)>("cudaStreamCreateWithFlags", cudaStreamCreateWithFlags, cudaStreamNonBlocking)),
      cublas_(create<decltype(cublas_)>("cublasLtCreate", cublasLtCreate)),
      cudnn_(create<decltype(cudnn_)>("cudnnCreate", cudnnCreate)) {
  check(cudnnSetStream(cudnn(), get()), "cudnnSetStream");
}

std::unique_ptr<Launcher> quickest(const Stream& stream, Candidates candidates, const Task::Terms& terms, int64_t left,
                                   int64_t right, int64_t output) {
  if (candidates.empty()) return nullptr;
  const auto size_of = [&](int64_t count) { return static_cast<size_t>(count) * (terms.is_half ? 2 : 4); };
  std::array<size_t, Task::kBufferCount> bytes{size_of(left), size_of(right), size_of(output),
                                               size_of(terms.has_bias ? output : 0),
                                               size_of(terms.has_residual ? output : 0)};
  for (const auto& candidate : candidates)
    bytes[Task::kWorkspace] = std::max(bytes[Task::kWorkspace], candidate->workspace_bytes());
  std::vector<std::unique_ptr<Allocation>> buffers;
  Command command;
  try {
    for (const size_t size : bytes) {
      const Allocation* buffer = buffers.emplace_back(size > 0 ? std::make_unique<Allocation>(size) : nullptr).get();
      if (buffer != nullptr) check(cudaMemsetAsync(buffer->data.get(), 0, size, stream.get()), "cudaMemsetAsync");
      command.buffers.push_back({buffer});
    }
  } catch (const Error& error) {
    if (error.status() != Status::resource_exhausted) throw;
    return std::move(candidates.front());
  }

  std::unique_ptr<Launcher> best;
  float best_time = INFINITY;
  for (std::unique_ptr<Launcher>& candidate : candidates) {
    command.routine = candidate.get();
    const float time = time_of(stream, command);
    if (time >= best_time) continue;
    best = std::move(candidate);
    best_time = time;
  }
  return best;
}

}  // namespace inferry::gpu::cuda
