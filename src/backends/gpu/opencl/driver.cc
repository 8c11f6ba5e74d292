// OpenCL 1.2, with CLBlast for products.

#include "backends/gpu/driver.h"

#include <clblast.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>

#include "backends/gpu/owned.h"
#include "base/errors.h"

namespace inferry::gpu {
namespace {

constexpr cl_uint kNvidiaVendor = 0x10DE;
constexpr cl_uint kArmVendor = 0x13B5;

constexpr std::string_view kDialect = R"(
#pragma OPENCL FP_CONTRACT OFF
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define FUNCTION static inline
#define GLOBAL __global
#define LOCAL __local
#define LANE ((int)get_local_id(0))
#define GROUP_INDEX ((int)get_group_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define load_f16(data, i) vload_half(0, (GLOBAL const half*)(data) + (i))
#define store_f16(data, i, value) vstore_half((float)(value), 0, (GLOBAL half*)(data) + (i))
typedef long i64;
typedef unsigned long u64;
)";

// CLBlast's codes extend OpenCL's.
void check(int status, std::string_view call) {
  if (status == CL_SUCCESS) return;
  const bool is_full = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
                       status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE ||
                       status == static_cast<int>(clblast::StatusCode::kTempBufferAllocFailure);
  if (is_full) throw over_limit("{} ran out of memory, with OpenCL error {}", call, status);
  throw internal_error("{} failed with OpenCL error {}", call, status);
}

void check(clblast::StatusCode status, std::string_view call) { check(static_cast<int>(status), call); }

// For the calls that return a handle, and take a place for their status last.
template <class Create, class... Arguments>
auto create(std::string_view call, Create function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  const auto handle = function(arguments..., &status);
  check(status, call);
  return handle;
}

template <class T>
T property(cl_device_id device, cl_device_info name) {
  T value{};
  check(clGetDeviceInfo(device, name, sizeof(value), &value, nullptr), "clGetDeviceInfo");
  return value;
}

// `query` takes a size, a place for the text and a place for its size.
template <class Query>
std::string text_of(Query query) {
  size_t size = 0;
  query(0, nullptr, &size);
  std::string text(size, '\0');
  query(size, text.data(), nullptr);
  text.resize(std::strlen(text.c_str()));
  return text;
}

// Mali's limit is lower for a kernel with many registers than the one that the device reports.
size_t group_size_of(cl_device_id device) {
  const size_t wanted = property<cl_uint>(device, CL_DEVICE_VENDOR_ID) == kArmVendor ? 64 : 256;
  return std::bit_floor(std::min(property<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE), wanted));
}

struct Buffer final : Memory {
  Buffer(cl_context context, size_t bytes)
      : handle(create("clCreateBuffer", clCreateBuffer, context, CL_MEM_READ_WRITE, bytes, nullptr)), size(bytes) {}

  Owned<cl_mem, clReleaseMemObject> handle;
  size_t size;
};

cl_mem buffer_of(Address address) { return static_cast<const Buffer*>(address.memory)->handle.get(); }

struct CompiledKernel final : Routine {
  Owned<cl_kernel, clReleaseKernel> handle;
  size_t group_size = 0;
  mutable std::mutex arguments;
};

struct Gemm final : Routine {
  Product product;
  bool is_batched = false;
};

class OpenClQueue final : public Queue {
 public:
  OpenClQueue(cl_context context, cl_device_id device)
      : context_(context), queue_(create("clCreateCommandQueue", clCreateCommandQueue, context, device, 0)) {}

  void upload(const void* from, Address to, size_t bytes) override {
    check(clEnqueueWriteBuffer(queue_.get(), buffer_of(to), CL_FALSE, to.offset, bytes, from, 0, nullptr, nullptr),
          "clEnqueueWriteBuffer");
  }
  void download(Address from, void* to, size_t bytes) override {
    check(clEnqueueReadBuffer(queue_.get(), buffer_of(from), CL_FALSE, from.offset, bytes, to, 0, nullptr, nullptr),
          "clEnqueueReadBuffer");
  }
  void copy(Address from, Address to, size_t bytes) override {
    check(clEnqueueCopyBuffer(queue_.get(), buffer_of(from), buffer_of(to), from.offset, to.offset, bytes, 0, nullptr,
                              nullptr),
          "clEnqueueCopyBuffer");
  }
  void run(std::span<const Command> commands) override {
    for (const Command& command : commands) {
      const auto* kernel = dynamic_cast<const CompiledKernel*>(command.routine);
      kernel != nullptr ? launch(*kernel, command) : multiply(static_cast<const Gemm&>(*command.routine), command);
    }
  }
  void finish() override {
    constexpr size_t kMostKeptBytes = size_t{128} << 20;
    check(clFinish(queue_.get()), "clFinish");
    if (padded_ && padded_->size > kMostKeptBytes) padded_.reset();
  }

 private:
  void launch(const CompiledKernel& kernel, const Command& command) {
    const std::scoped_lock lock(kernel.arguments);
    cl_uint index = 0;
    const auto pass = [&](const void* value, size_t size) {
      check(clSetKernelArg(kernel.handle.get(), index++, size, value), "clSetKernelArg");
    };
    for (const Address& address : command.buffers) {
      cl_mem buffer = buffer_of(address);
      const cl_ulong offset = address.offset;
      pass(static_cast<const void*>(&buffer), sizeof(cl_mem));
      pass(&offset, sizeof(offset));
    }
    for (const int32_t word : command.words) pass(&word, sizeof(word));
    const size_t threads = static_cast<size_t>(command.groups) * kernel.group_size;
    check(clEnqueueNDRangeKernel(queue_.get(), kernel.handle.get(), 1, nullptr, &threads, &kernel.group_size, 0,
                                 nullptr, nullptr),
          "clEnqueueNDRangeKernel");
  }

  void multiply(const Gemm& gemm, const Command& command) {
    using enum clblast::Transpose;
    constexpr auto kLayout = clblast::Layout::kRowMajor;
    const auto& [batch, m, n, k, left, right] = gemm.product;
    const auto left_way = left.is_transposed != 0 ? kYes : kNo;
    const auto right_way = right.is_transposed != 0 ? kYes : kNo;
    cl_mem a = buffer_of(command.buffers[Task::kLeft]);
    cl_mem b = buffer_of(command.buffers[Task::kRight]);
    cl_mem c = buffer_of(command.buffers[Task::kOutput]);
    const auto start = [&](Task::Buffer buffer, int64_t item, int64_t stride, int64_t extent) {
      const int64_t first = static_cast<int64_t>(command.buffers[buffer].offset / sizeof(float)) + item * stride;
      if (first + (batch - item - 1) * stride + extent > INT32_MAX)
        throw over_limit("CLBlast cannot reach beyond 8 GiB of working memory").with_remedy("Use a smaller batch.");
      return static_cast<size_t>(first);
    };
    cl_command_queue queue = queue_.get();
    for (int64_t item = 0; item < (gemm.is_batched ? 1 : batch); ++item) {
      const size_t a_at = start(Task::kLeft, item, left.batch_stride, left.leading * (left_way == kYes ? k : m));
      const size_t b_at = start(Task::kRight, item, right.batch_stride, right.leading * (right_way == kYes ? n : k));
      const size_t c_at = start(Task::kOutput, item, m * n, m * n);
      if (gemm.is_batched) {
        return check(clblast::GemmStridedBatched(kLayout, left_way, right_way, m, n, k, 1.0F, a, a_at, left.leading,
                                                 left.batch_stride, b, b_at, right.leading, right.batch_stride, 0.0F, c,
                                                 c_at, n, m * n, batch, &queue),
                     "CLBlast's GemmStridedBatched");
      }
      size_t bytes = 0;
      check(clblast::GemmTempBufferSize<float>(kLayout, left_way, right_way, m, n, k, a_at, left.leading, b_at,
                                               right.leading, c_at, n, &queue, bytes),
            "CLBlast's GemmTempBufferSize");
      if (bytes > (padded_ ? padded_->size : 0)) padded_ = std::make_unique<Buffer>(context_, bytes);
      check(clblast::Gemm(kLayout, left_way, right_way, m, n, k, 1.0F, a, a_at, left.leading, b, b_at, right.leading,
                          0.0F, c, c_at, n, &queue, nullptr, bytes > 0 ? padded_->handle.get() : nullptr),
            "CLBlast's Gemm");
    }
  }

  cl_context context_;
  Owned<cl_command_queue, clReleaseCommandQueue> queue_;
  std::unique_ptr<Buffer> padded_;  // For CLBlast's padded copies of large matrices.
};

class OpenClDriver final : public Driver {
 public:
  explicit OpenClDriver(cl_device_id device)
      : device_(device),
        context_(create("clCreateContext", clCreateContext, nullptr, 1, &device, nullptr, nullptr)),
        group_size_(group_size_of(device)) {}

  std::unique_ptr<Memory> allocate(size_t bytes) override { return std::make_unique<Buffer>(context_.get(), bytes); }
  std::shared_ptr<void> allocate_staging(size_t bytes) override {
    return std::make_unique_for_overwrite<std::byte[]>(bytes);
  }
  std::unique_ptr<Queue> make_queue() override { return std::make_unique<OpenClQueue>(context_.get(), device_); }
  int group_size() const override { return static_cast<int>(group_size_); }
  bool has_half_precision() const override { return false; }

  std::unique_ptr<Routine> compile(const std::string& source) override {
    const std::string whole = fmt::format("#define GROUP {}{}{}", group_size_, kDialect, source);
    const char* text = whole.c_str();
    const Owned<cl_program, clReleaseProgram> program(
        create("clCreateProgramWithSource", clCreateProgramWithSource, context_.get(), 1, &text, nullptr));
    const bool can_round =
        (property<cl_device_fp_config>(device_, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    const std::string options = fmt::format("-w -cl-std=CL1.2 -cl-denorms-are-zero{}",
                                            can_round ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
    const cl_int status = clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr, nullptr);
    if (status == CL_BUILD_PROGRAM_FAILURE) {
      throw internal_error("OpenCL could not compile a kernel: {}",
                           text_of([&](size_t size, char* log, size_t* length) {
                             clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, size, log, length);
                           }));
    }
    check(status, "clBuildProgram");
    auto kernel = std::make_unique<CompiledKernel>();
    kernel->handle.reset(create("clCreateKernel", clCreateKernel, program.get(), "run"));
    kernel->group_size = group_size_;
    return kernel;
  }

  std::unique_ptr<Routine> prepare(const Task& task) override {
    const auto* product = std::get_if<Product>(&task.work);
    const Task::Terms& terms = task.terms;
    if (product == nullptr || terms.has_bias || terms.has_residual || terms.has_relu || terms.is_half) return nullptr;
    auto gemm = std::make_unique<Gemm>();
    gemm->product = *product;
    gemm->is_batched = product->batch > 1 && is_direct(*product);
    return gemm;
  }

 private:
  // For larger matrices, CLBlast's batched routine ignores the offsets and strides of those that need no padding.
  bool is_direct(const Product& product) const {
    std::unordered_map<std::string, size_t> parameters;
    check(clblast::RetrieveParameters(device_, "GemmRoutine", clblast::Precision::kSingle, parameters),
          "CLBlast's RetrieveParameters");
    const auto side = static_cast<int64_t>(parameters["XGEMM_MIN_INDIRECT_SIZE"]);
    return product.rows * product.columns * product.depth < side * side * side;
  }

  cl_device_id device_;
  Owned<cl_context, clReleaseContext> context_;
  size_t group_size_;
};

bool is_gpu(cl_device_id device) {
  return (property<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
}

// GPUs come first. A platform that fails has no devices.
std::vector<cl_device_id> list_devices() {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> platforms(count);
  check(clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS || count == 0) continue;
    devices.resize(devices.size() + count);
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, &devices[devices.size() - count], nullptr),
          "clGetDeviceIDs");
  }
  std::ranges::stable_partition(devices, is_gpu);
  return devices;
}

std::unique_ptr<Driver> open(int index) { return std::make_unique<OpenClDriver>(list_devices().at(index)); }

}  // namespace

extern "C" [[gnu::visibility("default")]] void inferry_find_devices(std::vector<FoundDevice>& found) {
  for (cl_device_id device : list_devices()) {
    const std::string name = text_of(
        [&](size_t size, char* text, size_t* length) { clGetDeviceInfo(device, CL_DEVICE_NAME, size, text, length); });
    found.push_back({name, is_gpu(device), property<cl_uint>(device, CL_DEVICE_VENDOR_ID) == kNvidiaVendor,
                     property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE), open});
  }
  if (found.empty())
    throw not_found("OpenCL has no device, for want of a GPU or of its vendor's driver (such as intel-opencl-icd)");
}

}  // namespace inferry::gpu
