#include "backends/gpu/cuda/compiler.h"

#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/errors.h"

namespace inferry::gpu::cuda {
namespace {

// float16 goes through PTX, so that no header of the toolkit is needed at run time.
constexpr std::string_view kDialect = R"(
#define KERNEL extern "C" __global__ __launch_bounds__(GROUP)
#define FUNCTION static __device__ inline
#define GLOBAL
#define LOCAL __shared__
#define LANE ((int)threadIdx.x)
#define GROUP_INDEX ((int)blockIdx.x)
#define BARRIER() __syncthreads()
#define as_float(bits) __int_as_float((int)(bits))
typedef long long i64;
typedef unsigned long long u64;

FUNCTION float load_f16(const char* data, int i) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(((const unsigned short*)data)[i]));
  return value;
}
FUNCTION void store_f16(char* data, int i, float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  ((unsigned short*)data)[i] = bits;
}
)";

void check(nvrtcResult status, std::string_view call) {
  if (status != NVRTC_SUCCESS) throw internal_error("{} failed: {}", call, nvrtcGetErrorString(status));
}

struct Program {
  explicit Program(const std::string& source) {
    check(nvrtcCreateProgram(&handle, source.c_str(), "kernel.cu", 0, nullptr, nullptr), "nvrtcCreateProgram");
  }
  ~Program() { nvrtcDestroyProgram(&handle); }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  std::string read(nvrtcResult (*get_size)(nvrtcProgram, size_t*), nvrtcResult (*get)(nvrtcProgram, char*)) const {
    size_t size = 0;
    check(get_size(handle, &size), "reading NVRTC's output");
    std::string bytes(size, '\0');
    check(get(handle, bytes.data()), "reading NVRTC's output");
    return bytes;
  }

  nvrtcProgram handle = nullptr;
};

// The newest that NVRTC knows and that is not beyond the device's.
int nearest_capability(int capability) {
  int count = 0;
  check(nvrtcGetNumSupportedArchs(&count), "nvrtcGetNumSupportedArchs");
  std::vector<int> known(count);
  check(nvrtcGetSupportedArchs(known.data()), "nvrtcGetSupportedArchs");
  const auto beyond = std::ranges::upper_bound(known, capability);
  if (beyond != known.begin()) return beyond[-1];
  throw unsupported("the GPU has compute capability {:.1f}, and this CUDA needs {:.1f}", capability / 10.0,
                    known.front() / 10.0)
      .with_remedy("Use it through OpenCL: `inferry devices` has its name.");
}

}  // namespace

std::string compile_kernel(const std::string& source, int capability) {
  const Program program(fmt::format("#define GROUP {}{}{}", kGroupSize, kDialect, source));
  // The driver compiles PTX for a device that NVRTC does not know.
  const int nearest = nearest_capability(capability);
  const std::string target = fmt::format("--gpu-architecture={}_{}", nearest == capability ? "sm" : "compute", nearest);
  const std::array options{target.c_str(), "--fmad=false", "--ftz=true"};
  if (const nvrtcResult status = nvrtcCompileProgram(program.handle, options.size(), options.data());
      status != NVRTC_SUCCESS) {
    throw internal_error("NVRTC could not compile a kernel ({}): {}", nvrtcGetErrorString(status),
                         program.read(nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str());
  }
  return nearest == capability ? program.read(nvrtcGetCUBINSize, nvrtcGetCUBIN)
                               : program.read(nvrtcGetPTXSize, nvrtcGetPTX);
}

}  // namespace inferry::gpu::cuda
