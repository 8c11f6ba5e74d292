#pragma once

#include "graph/op.h"

namespace inferry {

// Checks and readers that shape rules share. `what` names an input or attribute in messages, as in "the bias".

// The types that arithmetic is done in.
constexpr bool is_real(ElementType type) { return type == ElementType::f32 || type == ElementType::f64; }
constexpr bool is_number(ElementType type) { return is_real(type) || is_integer(type); }
constexpr bool is_index(ElementType type) { return type == ElementType::i32 || type == ElementType::i64; }

// Throws, saying that `op` is not implemented for the type, unless `supported`.
void require_support(bool supported, std::string_view op, ElementType type);
void require_element(const Type& type, ElementType element, std::string_view what);
void require_same_element(const Type& a, const Type& b);
void require_index(const Type& type, std::string_view what);
void require_rank(const Type& type, int rank, std::string_view what);
void require_dims(const Type& type, const Dims& dims, std::string_view what);
void require_one_element(const Type& type, std::string_view what);
void require_axis(int axis, int rank);
// Each is below `rank`, and none is repeated.
void require_axes(std::span<const int> axes, int rank);
void require_ascending_axes(std::span<const int> axes, int rank);

// Of two sizes that have to be equal, the one that says more.
inline const Dim& more_precise(const Dim& a, const Dim& b) { return b.is_fixed() ? b : a; }

// The length of a vector with one size for each axis of an output, which has to be fixed.
int rank_from(const Type& sizes);
// The content, if it is known, of an index vector that must have `count` elements.
std::optional<Dims> index_vector(const Type& type, size_t count, std::string_view what);

// Whether any input has symbols. If none has, there is nothing to follow that folding will not compute.
bool has_symbols(const Infer& in);
// Gives the type these elements, if it is of a kind that is followed and can hold them.
void set_symbols(Type& type, Dims symbols);

// Element `position` of an int32 or int64 tensor.
inline int64_t index_value(const Tensor& tensor, int64_t position = 0) {
  return tensor.type() == ElementType::i32 ? tensor.data<int32_t>()[position] : tensor.data<int64_t>()[position];
}

}  // namespace inferry
