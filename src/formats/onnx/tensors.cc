#include "formats/onnx/tensors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/view.h"
#include "formats/protobuf.h"
#include "formats/weights.h"
#include "graph/type.h"

namespace inferry::onnx {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "raw data is copied as it is stored");

constexpr auto kTypeNames = std::to_array<std::string_view>(
    {"undefined",      "float32",    "uint8",          "int8",       "uint16",    "int16",
     "int32",          "int64",      "string",         "bool",       "float16",   "float64",
     "uint32",         "uint64",     "complex64",      "complex128", "bfloat16",  "float8e4m3fn",
     "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",      "int4",      "float4e2m1",
     "float8e8m0",     "uint2",      "int2",           "float6e2m3", "float6e3m2"});

uint64_t parse_size(const std::string& text) {
  if (const auto size = to_number<uint64_t>(text)) return *size;
  throw invalid("'{}' is not a size in bytes", text);
}

void require_amount(uint64_t found, uint64_t needed, const char* unit, const Shape& shape) {
  if (found != needed) throw invalid("shape {} needs {} {}, but it has {}", to_string(shape), needed, unit, found);
}

Error about_tensor(const Error& error, const std::string& name) {
  if (!error.subject().empty()) return error;
  return Error(error.status(), fmt::format("in tensor '{}', {}", name, error.cause()))
      .with_remedy(error.remedy().empty() ? "Copy or export the model again." : error.remedy());
}

// A sparse tensor's indices are either positions in the flat tensor, or rows of coordinates.
std::vector<int64_t> flat_positions(const Tensor& indices, int64_t count, const Shape& shape) {
  std::vector<int64_t> positions = to_integers(indices);
  const Shape bounds = indices.rank() == 2 ? shape : Shape{shape.count()};
  if (std::ssize(positions) != count * bounds.rank()) throw invalid("its indices do not match its values");
  std::vector<int64_t> flat(count);
  for (int64_t item = 0; item < count; ++item) {
    for (int axis = 0; axis < bounds.rank(); ++axis) {
      const int64_t index = positions[item * bounds.rank() + axis];
      if (index < 0 || index >= bounds[axis]) throw invalid("index {} is outside shape {}", index, to_string(shape));
      flat[item] = flat[item] * bounds[axis] + index;
    }
  }
  return flat;
}

}  // namespace

std::string type_name(int64_t code) {
  return code >= 0 && code < std::ssize(kTypeNames) ? std::string(kTypeNames[code]) : fmt::format("number {}", code);
}

std::optional<ElementType> find_element_type(int64_t code) { return parse_element_type(type_name(code)); }

int64_t type_code(ElementType type) { return std::ranges::find(kTypeNames, to_string(type)) - kTypeNames.begin(); }

Error unsupported_type(std::string_view name) {
  return unsupported("type {} is not supported", name)
      .with_remedy("Export the model with plain tensors of floats or of 8-bit or wider integers.");
}

ElementType element_type(int64_t code) {
  if (const std::optional<ElementType> type = find_element_type(code)) return *type;
  throw unsupported_type(type_name(code));
}

const Tensor& StoredTensor::get() const {
  element_type(type_code);
  return content;
}

struct TensorReader::Encoded {
  std::vector<int64_t> dims;
  std::optional<std::string_view> raw;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<int64_t> integers;  // Of every width, and the bits of 16-bit floats.
  std::vector<std::string_view> strings;
  bool is_external = false;
  std::map<std::string, std::string> external;
};

Tensor TensorReader::allocate(ElementType type, const Shape& shape) {
  total_bytes_ = checked_bytes(static_cast<int64_t>(total_bytes_ + checked_bytes(shape.count(), size_of(type))), 1);
  return allocate_weights(type, shape);
}

// In a Hugging Face cache every file of a model is a link into one `blobs` folder, which then counts as the model's.
fs::path TensorReader::external_file(const std::string& location) const {
  std::error_code problem;
  const fs::path blobs = fs::canonical(model_file_, problem).parent_path();
  if (!problem && blobs.filename() == "blobs" && fs::is_symlink(model_file_, problem)) {
    const fs::path relative(location);
    const fs::path link =
        path_inside(model_file_.parent_path(), (relative.parent_path() / ".").string()) / relative.filename();
    fs::path target = fs::canonical(link, problem);
    if (!problem && target.parent_path() == blobs) return target;
  }
  return path_inside(model_file_.parent_path(), location);
}

Tensor TensorReader::read_external(const Encoded& encoded, ElementType type, const Shape& shape) {
  const auto& entries = encoded.external;
  if (!entries.contains("location") || !is_plain(type)) throw invalid("its external data is not described rightly");
  const std::string& location = entries.at("location");
  if (model_file_.empty()) {
    throw invalid("the data is in the file '{}', but the model came from memory", location)
        .with_remedy("Read the model from its path.");
  }
  const fs::path file = external_file(location);
  if (std::error_code ignored; !fs::exists(file, ignored)) {
    throw not_found("the data is in the file '{}', which is missing", location)
        .with_remedy("Put that file in the model's folder.");
  }
  if (entries.contains("length")) {
    require_amount(parse_size(entries.at("length")), checked_bytes(shape.count(), size_of(type)), "bytes", shape);
  }
  Tensor tensor = allocate(type, shape);
  read_file_range(file, entries.contains("offset") ? parse_size(entries.at("offset")) : 0,
                  {static_cast<std::byte*>(tensor.raw()), tensor.byte_size()});
  return tensor;
}

Tensor TensorReader::decode(Encoded& encoded, ElementType type) {
  const Shape shape(encoded.dims);
  const auto count = static_cast<uint64_t>(shape.count());
  if (encoded.is_external) return read_external(encoded, type, shape);
  if (encoded.raw && is_plain(type)) {
    require_amount(encoded.raw->size(), checked_bytes(shape.count(), size_of(type)), "bytes", shape);
    Tensor tensor = allocate(type, shape);
    if (count > 0) std::memcpy(tensor.raw(), encoded.raw->data(), tensor.byte_size());
    return tensor;
  }
  const auto from = [&]<class T>(const auto& values) {
    require_amount(values.size(), count, "values", shape);
    Tensor tensor = allocate(type, shape);
    std::ranges::transform(values, static_cast<T*>(tensor.raw()), [](auto value) { return static_cast<T>(value); });
    return tensor;
  };
  if (type == ElementType::string) return from.operator()<std::string>(encoded.strings);
  if (type == ElementType::f32) return from.operator()<float>(encoded.floats);
  if (type == ElementType::f64) return from.operator()<double>(encoded.doubles);
  switch (size_of(type)) {
    case 1: return from.operator()<uint8_t>(encoded.integers);
    case 2: return from.operator()<uint16_t>(encoded.integers);
    case 4: return from.operator()<uint32_t>(encoded.integers);
    default: return from.operator()<uint64_t>(encoded.integers);
  }
}

StoredTensor TensorReader::dense(std::string_view message) {
  StoredTensor stored;
  Encoded encoded;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case 1: field.append_to(encoded.dims); break;
      case 2: stored.type_code = field.integer(); break;
      case 4: field.append_to(encoded.floats); break;
      case 5:
      case 7:
      case 11: field.append_to(encoded.integers); break;
      case 6: encoded.strings.push_back(field.bytes()); break;
      case 8: stored.name = field.text(); break;
      case 9: encoded.raw = field.bytes(); break;
      case 10: field.append_to(encoded.doubles); break;
      case 13: {
        std::string key;
        std::string value;
        for (Fields entry(field.bytes()); entry.next();) (entry.number() == 1 ? key : value) = entry.text();
        encoded.external[key] = value;
        break;
      }
      case 14: encoded.is_external = field.integer() == 1; break;
      default: break;
    }
  }
  const std::optional<ElementType> type = find_element_type(stored.type_code);
  if (!type) return stored;
  try {
    stored.content = decode(encoded, *type);
  } catch (const Error& error) {
    throw about_tensor(error, stored.name);
  }
  bytes_.release(message);
  normalize_booleans(stored.content);
  return stored;
}

StoredTensor TensorReader::sparse(std::string_view message) {
  StoredTensor stored;
  StoredTensor indices;
  std::vector<int64_t> dims;
  for (Fields field(message); field.next();) {
    if (field.number() == 1) stored = dense(field.bytes());
    if (field.number() == 2) indices = dense(field.bytes());
    if (field.number() == 3) field.append_to(dims);
  }
  if (!find_element_type(stored.type_code)) return stored;
  try {
    const Tensor values = stored.content.reshaped({stored.content.size()});
    const std::vector<int64_t> positions = flat_positions(indices.get(), values.size(), dims);
    stored.content = allocate(values.type(), dims);
    if (is_plain(values.type())) std::memset(stored.content.raw(), 0, stored.content.byte_size());
    const View flat(stored.content.reshaped({stored.content.size()}));
    for (int64_t item = 0; item < values.size(); ++item) {
      copy(View(values).narrow(0, item, 1), flat.narrow(0, positions[item], 1));
    }
  } catch (const Error& error) {
    throw about_tensor(error, stored.name);
  }
  return stored;
}

}  // namespace inferry::onnx
