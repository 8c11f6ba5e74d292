#include "formats/tensorflow/tensors.h"

#include <array>
#include <bit>
#include <cstring>

#include "base/errors.h"
#include "base/memory.h"
#include "base/resident_memory.h"
#include "formats/protobuf.h"
#include "formats/weights.h"

namespace inferry::tensorflow {
namespace {

using enum ElementType;

constexpr int64_t kComplex64 = 8;
constexpr int64_t kFirstReferenceType = 100;

struct DataType {
  const char* name;
  std::optional<ElementType> element;
};

constexpr auto kDataTypes = std::to_array<DataType>({
    {"invalid"},    {"float32", f32},   {"float64", f64},   {"int32", i32},  {"uint8", u8},     {"int16", i16},
    {"int8", i8},   {"string", string}, {"complex64"},      {"int64", i64},  {"bool", boolean}, {"qint8", i8},
    {"quint8", u8}, {"qint32", i32},    {"bfloat16", bf16}, {"qint16", i16}, {"quint16", u16},  {"uint16", u16},
    {"complex128"}, {"float16", f16},   {"resource"},       {"variant"},     {"uint32", u32},   {"uint64", u64},
});

const DataType* find_data_type(int64_t code) {
  if (code > kFirstReferenceType) code -= kFirstReferenceType;
  return code >= 0 && code < std::ssize(kDataTypes) ? &kDataTypes[code] : nullptr;
}

struct Encoded {
  int64_t type = 0;
  std::optional<Shape> shape = Shape();
  std::string_view content;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<int64_t> integers;  // With the bits of 16-bit floats.
  std::vector<std::string_view> strings;
};

Encoded parse_fields(std::string_view message) {
  Encoded encoded;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case 1: encoded.type = field.integer(); break;
      case 2: encoded.shape = parse_shape(field.bytes()); break;
      case 4: encoded.content = field.bytes(); break;
      case 5:
      case 9: field.append_to(encoded.floats); break;
      case 6: field.append_to(encoded.doubles); break;
      case 8: encoded.strings.push_back(field.bytes()); break;
      case 7:
      case 10:
      case 11:
      case 13:
      case 16:
      case 17: field.append_to(encoded.integers); break;
      default: break;
    }
  }
  for (size_t at = 0; encoded.type == kComplex64 && at + 1 < encoded.floats.size(); at += 2) {
    encoded.integers.push_back(std::bit_cast<int64_t>(std::array{encoded.floats[at], encoded.floats[at + 1]}));
  }
  return encoded;
}

// The last value that is given stands for all those after it.
template <class T, class Given>
void fill(Tensor& tensor, const std::vector<Given>& given) {
  const std::span<T> values(static_cast<T*>(tensor.raw()), tensor.size());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = given.empty() ? T() : static_cast<T>(given[std::min(i, given.size() - 1)]);
  }
}

}  // namespace

std::optional<ElementType> find_element_type(int64_t code) {
  const DataType* type = find_data_type(code);
  return type != nullptr ? type->element : std::nullopt;
}

bool is_complex(int64_t code) {
  const DataType* type = find_data_type(code);
  return type != nullptr && std::string_view(type->name).starts_with("complex");
}

ElementType element_type(int64_t code) {
  if (code % kFirstReferenceType == kComplex64) return u64;
  if (const std::optional<ElementType> element = find_element_type(code)) return *element;
  const DataType* type = find_data_type(code);
  throw unsupported("type {} is not supported", type != nullptr ? type->name : std::to_string(code))
      .with_remedy("Export the model with real numbers, integers, booleans or strings there.");
}

std::optional<Shape> parse_shape(std::string_view message) {
  Shape shape;
  for (Fields field(message); field.next();) {
    if (field.number() == 3 && field.integer() != 0) return std::nullopt;
    if (field.number() != 2) continue;
    int64_t size = 0;
    for (Fields dim(field.bytes()); dim.next();) {
      if (dim.number() == 1) size = dim.integer();
    }
    shape.push_back(std::max<int64_t>(size, -1));
  }
  return shape;
}

bool has_raw_content(std::string_view message) {
  for (Fields field(message); field.next();) {
    if (field.number() == 4) return !field.bytes().empty();
  }
  return false;
}

Tensor parse_tensor(std::string_view message) {
  const Encoded encoded = parse_fields(message);
  const ElementType type = element_type(encoded.type);
  if (!encoded.shape) throw invalid("a constant has no shape");
  const Shape& shape = *encoded.shape;
  if (!encoded.content.empty()) {
    if (type == string) throw unsupported("a constant holds its strings in packed form");
    if (checked_bytes(shape.count(), size_of(type)) != encoded.content.size()) {
      throw invalid("a {}{} constant has {} bytes", to_string(type), to_string(shape), encoded.content.size());
    }
    Tensor tensor = allocate_weights(type, shape);
    std::memcpy(tensor.raw(), encoded.content.data(), encoded.content.size());
    normalize_booleans(tensor);
    return tensor;
  }
  if (!encoded.strings.empty()) require_room(checked_bytes(shape.count(), encoded.strings.back().size() + 1));
  Tensor tensor(type, shape);
  visit_type(type, [&]<class T>() {
    if constexpr (std::is_same_v<T, float>) {
      fill<T>(tensor, encoded.floats);
    } else if constexpr (std::is_same_v<T, double>) {
      fill<T>(tensor, encoded.doubles);
    } else if constexpr (std::is_same_v<T, std::string>) {
      fill<T>(tensor, encoded.strings);
    } else {
      fill<std::conditional_t<std::is_integral_v<T>, T, uint16_t>>(tensor, encoded.integers);
    }
  });
  return tensor;
}

}  // namespace inferry::tensorflow
