#include "protocols/tf_serving/grpc/tensor_proto.h"

#include <array>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "protocols/grpc/typed_lists.h"

namespace inferry::protocols::tf_serving {
namespace {

using ::tensorflow::DataType;
using ::tensorflow::TensorProto;
using enum ::tensorflow::DataType;

// In the order of ElementType.
constexpr std::array kDataTypes{DT_FLOAT, DT_DOUBLE, DT_HALF,   DT_BFLOAT16, DT_INT8, DT_INT16,  DT_INT32,  DT_INT64,
                                DT_UINT8, DT_UINT16, DT_UINT32, DT_UINT64,   DT_BOOL, DT_STRING, DT_VARIANT};
static_assert(kDataTypes.size() == static_cast<size_t>(ElementType::list) + 1);

std::optional<ElementType> element_type(DataType type) {
  const auto* const found = std::ranges::find(kDataTypes, type);
  if (found == kDataTypes.end() || type == DT_VARIANT) return std::nullopt;
  return static_cast<ElementType>(found - kDataTypes.begin());
}

template <class T>
auto& list_for(TensorProto& message) {
  using std::is_same_v;
  // clang-format off
  if constexpr (is_same_v<T, float>) return *message.mutable_float_val();
  else if constexpr (is_same_v<T, double>) return *message.mutable_double_val();
  else if constexpr (is_same_v<T, int64_t>) return *message.mutable_int64_val();
  else if constexpr (is_same_v<T, uint32_t>) return *message.mutable_uint32_val();
  else if constexpr (is_same_v<T, uint64_t>) return *message.mutable_uint64_val();
  else if constexpr (is_same_v<T, bool>) return *message.mutable_bool_val();
  else if constexpr (is_same_v<T, std::string>) return *message.mutable_string_val();
  else if constexpr (std::is_class_v<T>) return *message.mutable_half_val();
  else return *message.mutable_int_val();
  // clang-format on
}

template <class T>
const auto& list_for(const TensorProto& message) {
  return list_for<T>(const_cast<TensorProto&>(message));  // Asking for a repeated field changes nothing.
}

// What one more value takes.
template <class T>
size_t filler_size(const TensorProto& message) {
  const auto& strings = message.string_val();
  return sizeof(T) + (std::is_same_v<T, std::string> && !strings.empty() ? strings.rbegin()->size() : 0);
}

// All the lengths come first, and then all the bytes.
Tensor decode_packed_strings(const Shape& shape, std::string_view bytes, TensorBudget& budget) {
  const auto mismatch = [&] { return invalid("tensor_content does not hold strings of shape {}", to_string(shape)); };
  if (static_cast<uint64_t>(shape.count()) > bytes.size()) throw mismatch();
  Tensor tensor = budget.allocate(ElementType::string, shape);
  const char* next = bytes.data();
  const char* const end = next + bytes.size();
  std::vector<uint64_t> lengths(tensor.size());
  try {
    for (uint64_t& length : lengths) length = protozero::decode_varint(&next, end);
  } catch (const protozero::exception&) {
    throw mismatch();
  }
  for (size_t i = 0; i < lengths.size(); next += lengths[i++]) {
    if (lengths[i] > static_cast<uint64_t>(end - next)) throw mismatch();
    tensor.data<std::string>()[i].assign(next, lengths[i]);
  }
  if (next != end) throw mismatch();
  return tensor;
}

void encode_content(const Tensor& tensor, std::string& content) {
  if (tensor.type() != ElementType::string) {
    content.assign(static_cast<const char*>(tensor.raw()), tensor.byte_size());
    return;
  }
  for (const std::string& text : tensor.values<std::string>()) protozero::add_varint_to_buffer(&content, text.size());
  for (const std::string& text : tensor.values<std::string>()) content += text;
}

}  // namespace

size_t filler_bytes(const TensorProto& message) {
  const std::optional<ElementType> type = element_type(message.dtype());
  if (!type || !message.tensor_content().empty()) return 0;
  double count = 1;
  for (const auto& dim : message.tensor_shape().dim()) count *= static_cast<double>(dim.size());
  const double bytes = visit_type(*type, [&]<class T>() {
    return (count - list_for<T>(message).size()) * static_cast<double>(filler_size<T>(message));
  });
  return bytes > 0 ? static_cast<size_t>(std::min<double>(bytes, kMostFillerBytes)) : 0;
}

Tensor decode_tensor(const TensorProto& message, TensorBudget& budget, TensorBudget& filler) {
  const std::optional<ElementType> type = element_type(message.dtype());
  if (!type) {
    const std::string name = DataType_Name(message.dtype());
    throw invalid("the dtype {} is not supported", name.empty() ? std::to_string(message.dtype()) : name);
  }
  if (message.tensor_shape().unknown_rank()) throw invalid("the shape is unknown");
  Shape shape;
  for (const auto& dim : message.tensor_shape().dim()) shape.push_back(dim.size());
  const int64_t count = shape.count();
  if (const std::string& content = message.tensor_content(); count > 0 && !content.empty()) {
    return type == ElementType::string ? decode_packed_strings(shape, content, budget)
                                       : tensor_from_bytes(*type, shape, content, budget);
  }
  return visit_type(*type, [&]<class T>() {
    const auto& list = list_for<T>(message);
    const int64_t sent = std::min<int64_t>(list.size(), count);
    filler.charge(count - sent, filler_size<T>(message));
    Tensor tensor = budget.allocate(*type, shape);
    const std::span<T> values = tensor.values<T>();
    copy_list(list, values.first(sent));
    std::ranges::fill(values.subspan(sent), sent == 0 ? T() : values[sent - 1]);
    return tensor;
  });
}

void encode_tensor(const Tensor& tensor, TensorProto& message, bool as_content) {
  if (tensor.type() == ElementType::list) throw unsupported("a list of tensors cannot be sent in a reply");
  if (tensor.size() > INT_MAX) throw over_limit("an output has more values than protobuf can hold");
  message.set_dtype(data_type(tensor.type()));
  encode_shape(tensor.shape(), *message.mutable_tensor_shape());
  if (as_content) return encode_content(tensor, *message.mutable_tensor_content());
  visit_type(tensor.type(), [&]<class T>() {
    const std::span<const T> values = tensor.values<T>();
    if constexpr (std::is_class_v<T> && !std::is_same_v<T, std::string>) {
      for (const T value : values) list_for<T>(message).Add(value.bits);
    } else {
      list_for<T>(message).Add(values.data(), values.data() + values.size());
    }
  });
}

DataType data_type(ElementType type) { return kDataTypes[static_cast<size_t>(type)]; }

void encode_shape(const std::optional<Shape>& shape, ::tensorflow::TensorShapeProto& message) {
  if (!shape) return message.set_unknown_rank(true);
  for (const int64_t size : *shape) message.add_dim()->set_size(size);
}

}  // namespace inferry::protocols::tf_serving
