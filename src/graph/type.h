#pragma once

#include <optional>
#include <string>

#include "graph/dim.h"
#include "inferry/tensor.h"

namespace inferry {

// The longest integer vector whose elements are followed symbolically.
inline constexpr int64_t kMaxTrackedElements = 2 * int64_t{Shape::kMaxRank};

// All that is known of a value before it is computed.
struct Type {
  // For a list, `element` and `dims` describe its items, and a dim that is not fixed may differ from item to item.
  // A list that has never held an item has no rank yet.
  enum class Kind : uint8_t { tensor, list, empty_list };

  ElementType element = ElementType::f32;
  Dims dims;
  Kind kind = Kind::tensor;
  // The value itself.
  std::optional<Tensor> constant;
  // The elements of a small integer or boolean tensor of rank 0 or 1 that was computed from shapes. Set by shape rules.
  std::optional<Dims> symbols;

  static Type of_shape(const Tensor& tensor);
  static Type of_constant(Tensor tensor);

  int rank() const { return static_cast<int>(dims.size()); }
  bool is_tensor() const { return kind == Kind::tensor; }
  // The elements of a small integer or boolean tensor of rank 0 or 1, from `constant` or `symbols`.
  std::optional<Dims> integers() const;
  // The same type with nothing known of the content.
  Type without_content() const { return {element, dims, kind}; }
  // The value, if it is constant or all its symbols are numbers.
  std::optional<Tensor> known_value() const;
};

// The narrowest type that covers both, if they agree in kind, element type and rank.
std::optional<Type> join(const Type& a, const Type& b);

// As "float32[s1, 3]".
std::string to_string(const Type& type);

// The elements of an integer or boolean tensor. Throws for any other type.
std::vector<int64_t> to_integers(const Tensor& tensor);

}  // namespace inferry
