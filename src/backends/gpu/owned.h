#pragma once

#include <memory>
#include <type_traits>

namespace inferry::gpu {

template <auto Release>
struct Releaser {
  template <class Handle>
  void operator()(Handle handle) const {
    Release(handle);
  }
};

// Owns a handle of a vendor's C interface.
template <class Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

}  // namespace inferry::gpu
