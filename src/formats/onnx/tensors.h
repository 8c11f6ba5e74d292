#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/file_bytes.h"
#include "inferry/error.h"
#include "inferry/tensor.h"

namespace inferry::onnx {

// These take a TensorProto.DataType.
std::optional<ElementType> find_element_type(int64_t code);
std::string type_name(int64_t code);
// Throws, naming the type, if inferry has no such type.
ElementType element_type(int64_t code);
// And this gives one.
int64_t type_code(ElementType type);

Error unsupported_type(std::string_view name);

// A tensor of the file. One of a type that inferry lacks is an error only where it is used.
struct StoredTensor {
  std::string name;
  int64_t type_code = 0;
  Tensor content;

  const Tensor& get() const;
};

// Decodes a model's tensors, and keeps their total size within the memory limit.
class TensorReader {
 public:
  // `model_file` is empty for a model that came from memory.
  TensorReader(const FileBytes& bytes, std::filesystem::path model_file)
      : bytes_(bytes), model_file_(std::move(model_file)) {}

  // These release the message, which lies in `bytes`.
  StoredTensor dense(std::string_view message);
  StoredTensor sparse(std::string_view message);
  size_t total_bytes() const { return total_bytes_; }

 private:
  struct Encoded;
  Tensor allocate(ElementType type, const Shape& shape);
  Tensor decode(Encoded& encoded, ElementType type);
  Tensor read_external(const Encoded& encoded, ElementType type, const Shape& shape);
  std::filesystem::path external_file(const std::string& location) const;

  const FileBytes& bytes_;
  std::filesystem::path model_file_;
  size_t total_bytes_ = 0;
};

}  // namespace inferry::onnx
