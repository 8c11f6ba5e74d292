#include "gpu/stand_in.h"

#include <gtest/gtest.h>

#include "backends/devices.h"
#include "backends/gpu/discovery.h"
#include "base/errors.h"
#include "base/view.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/movement.h"

namespace inferry::gpu {
namespace {

constexpr size_t kWorkspaceBytes = 1000;

struct CountedMemory final : Memory {
  CountedMemory(std::unique_ptr<Memory> memory, size_t size, std::atomic<size_t>& total)
      : real(std::move(memory)), bytes(size), held(total) {
    held += bytes;
  }
  ~CountedMemory() override { held -= bytes; }

  std::unique_ptr<Memory> real;
  size_t bytes;
  std::atomic<size_t>& held;
};

Address real_address(Address address, size_t bytes = 0) {
  const auto& memory = dynamic_cast<const CountedMemory&>(*address.memory);
  EXPECT_LE(address.offset + bytes, memory.bytes);
  return {memory.real.get(), address.offset};
}

struct HostTask final : Routine {
  size_t workspace_bytes() const override { return kWorkspaceBytes; }
  Task task;
};

struct SavedCommands final : Recording {
  std::vector<Command> commands;
};

Tensor apply(const Op& op, std::vector<Tensor> inputs) { return evaluate(op, std::move(inputs)).front(); }

// One task, read from the device and written back.
class Computation {
 public:
  Computation(Queue& queue, const Command& command, const Task::Terms& terms)
      : queue_(queue), command_(command), terms_(terms), type_(terms.is_half ? ElementType::f16 : ElementType::f32) {}

  Tensor sums(const Product& product) const {
    return apply(MatMul{}, {matrices(Task::kLeft, product.left, {product.batch, product.rows, product.depth}),
                            matrices(Task::kRight, product.right, {product.batch, product.depth, product.columns})});
  }

  Tensor sums(const Convolution& conv) const {
    Conv op{.groups = conv.groups};
    Shape image{conv.batch};
    Shape weights{conv.outputs};
    for (const Convolution::Axis& axis : conv.axes) {
      op.window.axes.push_back({axis.size, axis.stride, axis.dilation, axis.before, axis.after});
      image.push_back(axis.input);
      weights.push_back(axis.size);
    }
    image.push_back(conv.channels);
    weights.push_back(conv.channels / conv.groups);
    return apply(op, {read(Task::kLeft, image), apply(Transpose{{0, 4, 1, 2, 3}}, {read(Task::kRight, weights)}),
                      Tensor::zeros(ElementType::f32, {conv.outputs})});
  }

  void finish(Tensor y) const {
    // A library may write all over its workspace before it reads anything else.
    const std::vector<char> rubbish(kWorkspaceBytes, '\x7f');
    queue_.upload(rubbish.data(), address(Task::kWorkspace, rubbish.size()), rubbish.size());
    if (terms_.has_bias) y = apply(Binary{BinaryKind::add}, {y, read(Task::kBias, {y.shape().back()})});
    if (terms_.has_residual) y = apply(Binary{BinaryKind::add}, {y, read(Task::kResidual, y.shape())});
    if (terms_.has_relu) y = apply(Unary{UnaryKind::relu}, {y});
    y = apply(Cast{type_}, {y});
    queue_.upload(y.raw(), address(Task::kOutput, y.byte_size()), y.byte_size());
    queue_.finish();
  }

 private:
  Address address(Task::Buffer buffer, size_t bytes) const {
    EXPECT_EQ(command_.buffers[buffer].offset % terms_.alignment, 0);
    return real_address(command_.buffers[buffer], bytes);
  }

  Tensor read(Task::Buffer buffer, const Shape& shape) const {
    Tensor tensor(type_, shape);
    queue_.download(address(buffer, tensor.byte_size()), tensor.raw(), tensor.byte_size());
    queue_.finish();
    return apply(Cast{ElementType::f32}, {tensor});
  }

  Tensor matrices(Task::Buffer buffer, const Matrices& layout, const Shape& shape) const {
    Shape strides{layout.batch_stride, layout.leading, 1};
    if (layout.is_transposed != 0) std::swap(strides[1], strides[2]);
    const Tensor stored = read(buffer, {offset_of({shape[0] - 1, shape[1] - 1, shape[2] - 1}, strides) + 1});
    View view(stored);
    view.shape = shape;
    view.strides = strides;
    Tensor dense(ElementType::f32, shape);
    copy(view, View(dense));
    return dense;
  }

  Queue& queue_;
  const Command& command_;
  Task::Terms terms_;
  ElementType type_;
};

class StandInQueue final : public Queue {
 public:
  StandInQueue(std::unique_ptr<Queue> real, StandInDriver& driver) : real_(std::move(real)), driver_(driver) {}

  void upload(const void* from, Address to, size_t bytes) override {
    ++driver_.uploads;
    driver_.uploaded_bytes += bytes;
    real_->upload(from, real_address(to, bytes), bytes);
  }
  void download(Address from, void* to, size_t bytes) override {
    ++driver_.downloads;
    real_->download(real_address(from, bytes), to, bytes);
  }
  void copy(Address from, Address to, size_t bytes) override {
    real_->copy(real_address(from, bytes), real_address(to, bytes), bytes);
  }
  void run(std::span<const Command> commands) override {
    for (Command command : commands) {
      if (const auto* host = dynamic_cast<const HostTask*>(command.routine)) {
        const Computation computation(*real_, command, host->task.terms);
        computation.finish(std::visit([&](const auto& work) { return computation.sums(work); }, host->task.work));
        continue;
      }
      for (Address& address : command.buffers) address = real_address(address);
      real_->run(std::span(&command, 1));
    }
  }
  void finish() override { real_->finish(); }

  std::unique_ptr<Recording> record(std::span<const Command> commands) override {
    auto recording = std::make_unique<SavedCommands>();
    recording->commands.assign(commands.begin(), commands.end());
    return recording;
  }
  void replay(const Recording& recording) override {
    ++driver_.replays;
    run(dynamic_cast<const SavedCommands&>(recording).commands);
  }

 private:
  std::unique_ptr<Queue> real_;
  StandInDriver& driver_;
};

}  // namespace

StandInDriver::StandInDriver() : real_(open_device(inferry::find_device("opencl").name).driver()) {}

std::unique_ptr<Memory> StandInDriver::allocate(size_t bytes) {
  if (held_bytes + bytes > capacity) throw over_limit("it is full");
  ++allocations;
  return std::make_unique<CountedMemory>(real_.allocate(bytes), bytes, held_bytes);
}

std::unique_ptr<Queue> StandInDriver::make_queue() { return std::make_unique<StandInQueue>(real_.make_queue(), *this); }

std::unique_ptr<Routine> StandInDriver::prepare(const Task& task) {
  if (std::holds_alternative<Convolution>(task.work) && !has_convolutions) return nullptr;
  if (task.terms.has_relu && !has_relu) return nullptr;
  auto routine = std::make_unique<HostTask>();
  routine->task = task;
  return routine;
}

}  // namespace inferry::gpu
