#include "graph/type.h"

#include <algorithm>

#include "base/errors.h"

namespace inferry {

Type Type::of_shape(const Tensor& tensor) {
  if (tensor.type() != ElementType::list) return {tensor.type(), to_dims(tensor.shape())};
  if (tensor.size() == 0) return {.kind = Kind::empty_list};
  const Tensor& item = *tensor.data<Tensor>();
  return {item.type(), unknown_dims(item.rank()), Kind::list};
}

Type Type::of_constant(Tensor tensor) {
  Type type = of_shape(tensor);
  type.constant = std::move(tensor);
  return type;
}

std::optional<Dims> Type::integers() const {
  if (symbols || !constant) return symbols;
  // A uint64 may not fit in a Dim.
  const bool fits = (is_integer(element) && element != ElementType::u64) || element == ElementType::boolean;
  if (!is_tensor() || !fits || rank() > 1 || constant->size() > kMaxTrackedElements) return std::nullopt;
  const std::vector<int64_t> values = to_integers(*constant);
  return Dims(values.begin(), values.end());
}

std::optional<Tensor> Type::known_value() const {
  if (!symbols) return constant;
  const std::optional<Shape> shape = fixed_shape(dims);
  if (!shape || !std::ranges::all_of(*symbols, &Dim::is_fixed)) return constant;
  Tensor tensor(element, *shape);
  visit_type(element, [&]<class T>() {
    if constexpr (std::is_integral_v<T>) {
      std::ranges::transform(*symbols, tensor.data<T>(), [](const Dim& dim) { return static_cast<T>(dim.value()); });
    }
  });
  return tensor;
}

std::optional<Type> join(const Type& a, const Type& b) {
  if (a.is_tensor() != b.is_tensor()) return std::nullopt;
  if (a.kind == Type::Kind::empty_list) return b.without_content();
  if (b.kind == Type::Kind::empty_list) return a.without_content();
  if (a.element != b.element || a.rank() != b.rank()) return std::nullopt;
  Type joined = a.without_content();
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.dims[axis] != b.dims[axis]) joined.dims[axis] = Dim::unknown();
  }
  return joined;
}

std::string to_string(const Type& type) {
  if (type.kind == Type::Kind::empty_list) return "empty list";
  return (type.is_tensor() ? "" : "list of ") + to_string(type.element) + to_string(type.dims);
}

std::vector<int64_t> to_integers(const Tensor& tensor) {
  return visit_type(tensor.type(), [&]<class T>() -> std::vector<int64_t> {
    if constexpr (std::is_integral_v<T>) {
      const std::span<const T> values = tensor.values<T>();
      return {values.begin(), values.end()};
    } else {
      throw invalid("a {} tensor was used where integers are needed", to_string(tensor.type()));
    }
  });
}

}  // namespace inferry
