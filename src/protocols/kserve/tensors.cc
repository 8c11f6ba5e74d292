#include "protocols/kserve/tensors.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/errors.h"

namespace inferry::protocols::kserve {
namespace {

static_assert(std::endian::native == std::endian::little);

// In the order of ElementType.
constexpr auto kDatatypes =
    std::to_array<std::string_view>({"FP32", "FP64", "FP16", "BF16", "INT8", "INT16", "INT32", "INT64", "UINT8",
                                     "UINT16", "UINT32", "UINT64", "BOOL", "BYTES"});
static_assert(kDatatypes.size() == static_cast<size_t>(ElementType::list));

using Length = uint32_t;

Error wrong_size(ElementType type, const Shape& shape, size_t bytes) {
  return invalid("{} bytes are not {} of shape {}", bytes, datatype_name(type), to_string(shape))
      .with_remedy("Check the datatype, the shape and binary_data_size.");
}

Tensor decode_strings(const Shape& shape, std::string_view bytes) {
  const auto mismatch = [&, size = bytes.size()] { return wrong_size(ElementType::string, shape, size); };
  if (static_cast<uint64_t>(shape.count()) > bytes.size() / sizeof(Length)) throw mismatch();
  Tensor tensor(ElementType::string, shape);
  for (std::string& text : tensor.values<std::string>()) {
    Length length = 0;
    if (bytes.size() < sizeof(length)) throw mismatch();
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&length), sizeof(length)));
    if (bytes.size() < length) throw mismatch();
    text = bytes.substr(0, length);
    bytes.remove_prefix(length);
  }
  if (!bytes.empty()) throw mismatch();
  return tensor;
}

}  // namespace

std::string_view datatype_name(ElementType type) {
  if (type == ElementType::list) throw unsupported("KServe has no datatype for a list of tensors");
  return kDatatypes[static_cast<size_t>(type)];
}

ElementType parse_datatype(std::string_view name) {
  const auto* const datatype = std::ranges::find(kDatatypes, name);
  if (datatype == kDatatypes.end()) {
    throw invalid("'{}' is not a datatype", name)
        .with_remedy(fmt::format("Use one of {}.", quoted_names(kDatatypes, std::identity())));
  }
  return static_cast<ElementType>(datatype - kDatatypes.begin());
}

Tensor decode_tensor(ElementType type, const Shape& shape, std::string_view bytes) {
  if (type == ElementType::string) return decode_strings(shape, bytes);
  if (bytes.size() % size_of(type) != 0 || bytes.size() / size_of(type) != static_cast<uint64_t>(shape.count())) {
    throw wrong_size(type, shape, bytes.size());
  }
  Tensor tensor(type, shape);
  if (type == ElementType::boolean) {
    std::ranges::transform(bytes, tensor.data<bool>(), [](char byte) { return byte != 0; });
  } else {
    bytes.copy(static_cast<char*>(tensor.raw()), bytes.size());
  }
  return tensor;
}

void append_tensor(std::string& bytes, const Tensor& tensor) {
  if (tensor.type() != ElementType::string) {
    bytes.append(static_cast<const char*>(tensor.raw()), tensor.byte_size());
    return;
  }
  for (const std::string& text : tensor.values<std::string>()) {
    const auto length = static_cast<Length>(text.size());
    bytes.append(reinterpret_cast<const char*>(&length), sizeof(length)).append(text);
  }
}

}  // namespace inferry::protocols::kserve
