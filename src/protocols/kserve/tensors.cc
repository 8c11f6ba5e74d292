#include "protocols/kserve/tensors.h"

#include <algorithm>
#include <array>

#include "base/errors.h"

namespace inferry::protocols::kserve {
namespace {

// In the order of ElementType.
constexpr auto kDatatypes =
    std::to_array<std::string_view>({"FP32", "FP64", "FP16", "BF16", "INT8", "INT16", "INT32", "INT64", "UINT8",
                                     "UINT16", "UINT32", "UINT64", "BOOL", "BYTES"});
static_assert(kDatatypes.size() == static_cast<size_t>(ElementType::list));

using Length = uint32_t;

Tensor decode_strings(const Shape& shape, std::string_view bytes, TensorBudget& budget) {
  const auto mismatch = [&, size = bytes.size()] {
    return invalid("{} bytes are not strings of shape {}", size, to_string(shape))
        .with_remedy("Put each string's length before it, in 32 bits.");
  };
  if (static_cast<uint64_t>(shape.count()) > bytes.size() / sizeof(Length)) throw mismatch();
  budget.charge(1, bytes.size());
  Tensor tensor = budget.allocate(ElementType::string, shape);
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

Tensor decode_tensor(ElementType type, const Shape& shape, std::string_view bytes, TensorBudget& budget) {
  return type == ElementType::string ? decode_strings(shape, bytes, budget)
                                     : tensor_from_bytes(type, shape, bytes, budget);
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
