#pragma once

#include "backends/gpu/cuda/stream.h"

namespace inferry::gpu::cuda {

// A descriptor of cuDNN's graph API, which keeps alive those that it refers to.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type);

  cudnnBackendDescriptor_t get() const { return handle_.get(); }
  template <class T>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const std::vector<T>& values) {
    check(cudnnBackendSetAttribute(get(), name, type, std::ssize(values), static_cast<const void*>(values.data())),
          "cudnnBackendSetAttribute");
    return *this;
  }
  Descriptor& set(cudnnBackendAttributeName_t name, const std::vector<Descriptor>& parts);
  Descriptor& finalize();

 private:
  std::shared_ptr<std::vector<Descriptor>> parts_ = std::make_shared<std::vector<Descriptor>>();
  std::shared_ptr<std::remove_pointer_t<cudnnBackendDescriptor_t>> handle_;
};

// The convolution, then its residual, its bias and its relu: the order that cuDNN has fused engines for. This needs no
// device.
std::vector<Descriptor> describe_operations(const Convolution& conv, const Task::Terms& terms);

std::unique_ptr<Launcher> prepare(const Stream& stream, const Convolution& conv, const Task::Terms& terms);

}  // namespace inferry::gpu::cuda
