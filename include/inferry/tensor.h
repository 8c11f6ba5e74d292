#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "inferry/element_type.h"
#include "inferry/shape.h"

namespace inferry {

// A dense row-major array. Copies share their elements; clone() makes a separate one.
class INFERRY_API Tensor {
 public:
  // An empty float32 vector.
  Tensor() = default;
  // Numeric elements start uninitialised. Throws if the tensor would not fit in the process's memory limit.
  Tensor(ElementType type, const Shape& shape);

  static Tensor zeros(ElementType type, const Shape& shape);
  // Uses `data` in place. It must be aligned for the type, and stay valid while the tensor or a copy is in use,
  // which `owner` may see to.
  static Tensor borrow(ElementType type, const Shape& shape, void* data, std::shared_ptr<void> owner = nullptr);

  template <class T>
  static Tensor of(const Shape& shape, const std::vector<T>& values) {
    require_count(shape, values.size());
    Tensor tensor(element_type_of<T>(), shape);
    std::copy(values.begin(), values.end(), tensor.data<T>());
    return tensor;
  }
  template <class T>
  static Tensor vector(const std::vector<T>& values) {
    return of<T>({static_cast<int64_t>(values.size())}, values);
  }
  template <class T>
  static Tensor scalar(const T& value) {
    return of<T>({}, {value});
  }

  ElementType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.rank(); }
  int64_t dim(int axis) const { return shape_[axis]; }
  int64_t size() const { return size_; }
  size_t byte_size() const { return static_cast<size_t>(size_) * size_of(type_); }

  void* raw() { return data_; }
  const void* raw() const { return data_; }
  // These throw unless T is the element type.
  template <class T>
  T* data() {
    if (type_ != element_type_of<T>()) refuse_type(element_type_of<T>());
    return static_cast<T*>(data_);
  }
  template <class T>
  const T* data() const {
    if (type_ != element_type_of<T>()) refuse_type(element_type_of<T>());
    return static_cast<const T*>(data_);
  }
  template <class T>
  std::span<T> values() {
    return {data<T>(), static_cast<size_t>(size_)};
  }
  template <class T>
  std::span<const T> values() const {
    return {data<T>(), static_cast<size_t>(size_)};
  }

  Tensor clone() const;
  // The same elements under another shape with the same count.
  Tensor reshaped(const Shape& shape) const;
  // This tensor if it keeps its elements alive, otherwise a clone.
  Tensor owned() const { return owner_ ? *this : clone(); }
  // What keeps the elements alive; null if they are only borrowed.
  const std::shared_ptr<void>& owner() const { return owner_; }
  // Whether no other tensor shares the elements.
  bool is_sole_owner() const { return owner_.use_count() == 1; }

 private:
  static void require_count(const Shape& shape, size_t count);
  [[noreturn]] void refuse_type(ElementType wanted) const;

  ElementType type_ = ElementType::f32;
  Shape shape_{0};
  int64_t size_ = 0;
  void* data_ = nullptr;
  std::shared_ptr<void> owner_;
};

using TensorMap = std::map<std::string, Tensor, std::less<>>;

}  // namespace inferry
