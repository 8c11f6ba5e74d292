#pragma once

#include <optional>
#include <string_view>

#include "inferry/tensor.h"

namespace inferry::tensorflow {

// These take a DataType. A reference is the type that it refers to.
std::optional<ElementType> find_element_type(int64_t code);
// Throws, naming the type, if inferry has no such type. Inside a graph, a complex64 is the uint64 of the same bytes.
ElementType element_type(int64_t code);
bool is_complex(int64_t code);

// A TensorShapeProto. A size of -1 is open. Absent if even the rank is.
std::optional<Shape> parse_shape(std::string_view message);

// A TensorProto.
Tensor parse_tensor(std::string_view message);
// Whether the message spells out every element, so that the tensor is no larger than it.
bool has_raw_content(std::string_view message);

}  // namespace inferry::tensorflow
