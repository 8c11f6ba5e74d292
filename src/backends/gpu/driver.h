#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

// All that the GPU backend asks of a driver. Each driver is a module. Calls throw Error, with the status
// resource_exhausted if the device is out of memory. Many threads call at once, but one at a time uses
// a Queue, and one at a time calls compile() or prepare().
namespace inferry::gpu {

// A block of the device's memory.
class Memory {
 public:
  virtual ~Memory() = default;
};

struct Address {
  const Memory* memory = nullptr;
  size_t offset = 0;  // In bytes.
};

// Matrices of one size. A row, or if they are transposed a column, is contiguous, and `leading` elements from the next.
struct Matrices {
  int64_t batch_stride = 0;
  int32_t leading = 0;
  int32_t is_transposed = 0;
};

// [batch, rows, depth] by [batch, depth, columns] gives a dense [batch, rows, columns]. No size is 0.
struct Product {
  int64_t batch = 1;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  Matrices left;
  Matrices right;
};

// [batch, inputs..., channels] with weights [outputs, sizes..., channels / groups] gives [batch, outputs..., outputs],
// all dense. A convolution of fewer than three axes has leading ones of size 1. No size is 0.
struct Convolution {
  struct Axis {
    int64_t input = 1;
    int64_t output = 1;
    int64_t size = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t before = 0;
    int64_t after = 0;
  };
  int64_t batch = 0;
  int64_t channels = 0;
  int64_t outputs = 0;
  int64_t groups = 1;
  std::array<Axis, 3> axes;
};

// Work for the driver's libraries: relu(sums + bias + residual). The bias has one element for each index of the last
// axis, and the residual is laid out like the output.
struct Task {
  enum Buffer : uint8_t { kLeft, kRight, kOutput, kBias, kResidual, kWorkspace, kBufferCount };
  struct Terms {
    bool has_bias = false;
    bool has_residual = false;
    bool has_relu = false;  // A NaN must come through it, unless the task is in half precision.
    // Every buffer holds float16, and sums are float32. Otherwise all is float32, and nothing may be rounded further.
    bool is_half = false;
    int32_t alignment = 4;  // In bytes, of every buffer.
    int64_t workspace_limit = 0;
  };

  std::variant<Product, Convolution> work;
  Terms terms;
};

// A compiled kernel, or a Task with its algorithm chosen.
class Routine {
 public:
  virtual ~Routine() = default;
  virtual size_t workspace_bytes() const { return 0; }
};

// A kernel's parameters are a pointer and a 64-bit offset for each buffer, and then a 32-bit integer for each word.
// A Task's buffers go by Task::Buffer, and those that it has no use for are null.
struct Command {
  const Routine* routine = nullptr;
  std::vector<Address> buffers;
  std::vector<int32_t> words;
  int64_t groups = 0;
};

// Commands in a form that starts faster. Any Queue of the device can replay it, one at a time.
class Recording {
 public:
  virtual ~Recording() = default;
};

// Does its work in order, some time before finish() returns. Host memory must stay valid until then.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual void upload(const void* from, Address to, size_t bytes) = 0;
  virtual void download(Address from, void* to, size_t bytes) = 0;
  virtual void copy(Address from, Address to, size_t bytes) = 0;
  virtual void run(std::span<const Command> commands) = 0;
  virtual void finish() = 0;

  // Runs nothing. Null if these commands cannot be recorded.
  virtual std::unique_ptr<Recording> record(std::span<const Command> /*commands*/) { return nullptr; }
  virtual void replay(const Recording& /*recording*/) {}
};

class Driver {
 public:
  virtual ~Driver() = default;

  virtual std::unique_ptr<Memory> allocate(size_t bytes) = 0;
  // Host memory that the device copies from and to at full speed.
  virtual std::shared_ptr<void> allocate_staging(size_t bytes) = 0;
  virtual std::unique_ptr<Queue> make_queue() = 0;

  // How many threads each group of a kernel has: a power of two.
  virtual int group_size() const = 0;
  // `source` defines the kernel `run`, in the language that kernel.h describes.
  virtual std::unique_ptr<Routine> compile(const std::string& source) = 0;
  // Null if the libraries cannot do it. They can do any float32 Product that has no other terms.
  virtual std::unique_ptr<Routine> prepare(const Task& task) = 0;
  // Whether tasks in half precision are worth asking for.
  virtual bool has_half_precision() const = 0;
};

struct FoundDevice {
  std::string full_name;
  bool is_gpu = true;
  bool is_nvidia = false;
  uint64_t memory_bytes = 0;
  std::unique_ptr<Driver> (*open)(int index) = nullptr;  // Takes the device's position among those found.
};

// A module's entry point, `inferry_find_devices`. Throws, saying what is missing, rather than find none.
using FindDevices = void(std::vector<FoundDevice>& found);

}  // namespace inferry::gpu
