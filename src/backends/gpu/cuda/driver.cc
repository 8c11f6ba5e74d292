// CUDA's runtime API. It finds the NVIDIA driver itself, so this module loads on a machine that has none.

#include "backends/gpu/driver.h"

#include "backends/gpu/cuda/compiler.h"
#include "backends/gpu/cuda/convolutions.h"
#include "backends/gpu/cuda/products.h"
#include "base/errors.h"

namespace inferry::gpu::cuda {
namespace {

// Each thread has a current device of its own, and any thread may call.
void use(int device) { check(cudaSetDevice(device), "cudaSetDevice"); }

cudaDeviceProp properties_of(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
  return properties;
}

class CompiledKernel final : public Launcher {
 public:
  explicit CompiledKernel(const std::string& code)
      : library_(create<decltype(library_)>("cudaLibraryLoadData", cudaLibraryLoadData, code.c_str(), nullptr, nullptr,
                                            0U, nullptr, nullptr, 0U)) {
    check(cudaLibraryGetKernel(&kernel_, library_.get(), "run"), "cudaLibraryGetKernel");
  }

  void launch(const Stream& stream, const Command& command) const override {
    struct Buffer {
      void* base;
      uint64_t offset;
    };
    std::vector<Buffer> buffers;
    buffers.reserve(command.buffers.size());
    std::vector<int32_t> words = command.words;
    std::vector<void*> arguments;
    for (const Address& address : command.buffers) {
      Buffer& buffer = buffers.emplace_back(Buffer{pointer_to({address.memory}), address.offset});
      arguments.insert(arguments.end(), {static_cast<void*>(&buffer.base), &buffer.offset});
    }
    for (int32_t& word : words) arguments.push_back(&word);
    check(cudaLaunchKernel(kernel_, dim3(static_cast<unsigned>(command.groups)), dim3(kGroupSize), arguments.data(), 0,
                           stream.get()),
          "cudaLaunchKernel");
  }

 private:
  Owned<cudaLibrary_t, cudaLibraryUnload> library_;
  cudaKernel_t kernel_ = nullptr;
};

struct CapturedGraph final : Recording {
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> handle;
};

class CudaQueue final : public Queue {
 public:
  explicit CudaQueue(int device) : device_(device) {}

  void upload(const void* from, Address to, size_t bytes) override {
    transfer(pointer_to(to), from, bytes, cudaMemcpyHostToDevice);
  }
  void download(Address from, void* to, size_t bytes) override {
    transfer(to, pointer_to(from), bytes, cudaMemcpyDeviceToHost);
  }
  void copy(Address from, Address to, size_t bytes) override {
    transfer(pointer_to(to), pointer_to(from), bytes, cudaMemcpyDeviceToDevice);
  }
  void run(std::span<const Command> commands) override {
    use(device_);
    for (const Command& command : commands) static_cast<const Launcher*>(command.routine)->launch(stream_, command);
  }
  void finish() override { check(cudaStreamSynchronize(stream_.get()), "cudaStreamSynchronize"); }

  // Other threads go on allocating meanwhile, which only the thread-local mode allows.
  std::unique_ptr<Recording> record(std::span<const Command> commands) override try {
    use(device_);
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
    cudaGraph_t captured = nullptr;
    try {
      run(commands);
    } catch (...) {
      if (cudaStreamEndCapture(stream_.get(), &captured) == cudaSuccess) cudaGraphDestroy(captured);
      cudaGetLastError();
      throw;
    }
    check(cudaStreamEndCapture(stream_.get(), &captured), "cudaStreamEndCapture");
    const Owned<cudaGraph_t, cudaGraphDestroy> graph(captured);
    auto recording = std::make_unique<CapturedGraph>();
    recording->handle =
        create<decltype(recording->handle)>("cudaGraphInstantiate", cudaGraphInstantiate, captured, 0ULL);
    return recording;
  } catch (const Error&) {
    return nullptr;
  }
  void replay(const Recording& recording) override {
    use(device_);
    check(cudaGraphLaunch(static_cast<const CapturedGraph&>(recording).handle.get(), stream_.get()), "cudaGraphLaunch");
  }

 private:
  void transfer(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) const {
    use(device_);
    check(cudaMemcpyAsync(to, from, bytes, kind, stream_.get()), "cudaMemcpyAsync");
  }

  int device_;
  Stream stream_;
};

// The device is current when this is made.
class CudaDriver final : public Driver {
 public:
  explicit CudaDriver(int device) : device_(device), properties_(properties_of(device)) {}

  std::unique_ptr<Memory> allocate(size_t bytes) override {
    use(device_);
    return std::make_unique<Allocation>(bytes);
  }
  std::shared_ptr<void> allocate_staging(size_t bytes) override {
    use(device_);
    return create<Owned<void*, cudaFreeHost>>("cudaMallocHost", cudaMallocHost, bytes);
  }
  std::unique_ptr<Queue> make_queue() override {
    use(device_);
    return std::make_unique<CudaQueue>(device_);
  }
  int group_size() const override { return kGroupSize; }
  bool has_half_precision() const override { return true; }

  std::unique_ptr<Routine> compile(const std::string& source) override {
    use(device_);
    return std::make_unique<CompiledKernel>(compile_kernel(source, 10 * properties_.major + properties_.minor));
  }
  std::unique_ptr<Routine> prepare(const Task& task) override {
    use(device_);
    return std::visit([&](const auto& work) { return cuda::prepare(trials_, work, task.terms); }, task.work);
  }

 private:
  int device_;
  cudaDeviceProp properties_;
  Stream trials_;
};

std::unique_ptr<Driver> open(int device) {
  use(device);
  return std::make_unique<CudaDriver>(device);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void inferry_find_devices(std::vector<FoundDevice>& found) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver)
    throw not_found("NVIDIA's driver, libcuda.so.1, is missing or is older than CUDA {}", CUDART_VERSION / 1000);
  if (status != cudaSuccess || count == 0) throw not_found("CUDA has no device ({})", cudaGetErrorString(status));
  for (int device = 0; device < count; ++device) {
    const cudaDeviceProp properties = properties_of(device);
    found.push_back({properties.name, true, true, properties.totalGlobalMem, open});
  }
}

}  // namespace inferry::gpu::cuda
