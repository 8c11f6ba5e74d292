#pragma once

#include <optional>

#include "protocols/proto/tensorflow.pb.h"
#include "protocols/tensor_budget.h"

namespace inferry::protocols::tf_serving {

// A typed list may be shorter than its shape, and its last value then fills the rest. One request may have this much
// filled in.
inline constexpr size_t kMostFillerBytes = size_t{64} << 20;

// What would be filled in, up to that limit. It does not check the message.
size_t filler_bytes(const ::tensorflow::TensorProto& message);

Tensor decode_tensor(const ::tensorflow::TensorProto& message, TensorBudget& budget, TensorBudget& filler);

// `as_content` puts the values in tensor_content, and not in the typed list where most clients look.
void encode_tensor(const Tensor& tensor, ::tensorflow::TensorProto& message, bool as_content = false);

::tensorflow::DataType data_type(ElementType type);
void encode_shape(const std::optional<Shape>& shape, ::tensorflow::TensorShapeProto& message);

}  // namespace inferry::protocols::tf_serving
