#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "inferry/tensor.h"

namespace inferry::openvino {

// The .bin file of an IR. It is looked for when the first constant is read, since a model may have none.
class WeightsFile {
 public:
  // `given` is empty for the file beside `xml`.
  WeightsFile(std::filesystem::path xml, std::filesystem::path given)
      : xml_(std::move(xml)), given_(std::move(given)) {}
  explicit WeightsFile(std::span<const std::byte> content) : content_(content), size_(content.size()) {}

  // The constant in `size` bytes from `offset`, or nothing if inferry lacks the type. Types of under 8 bits come out
  // as a wider one.
  std::optional<Tensor> read(std::string_view type, const Shape& shape, int64_t offset, int64_t size);
  size_t bytes_read() const { return bytes_read_; }

 private:
  void locate();
  Tensor read_plain(ElementType type, const Shape& shape, uint64_t offset);

  std::filesystem::path xml_;
  std::filesystem::path given_;
  std::filesystem::path path_;
  std::span<const std::byte> content_;  // In place of the paths.
  uint64_t size_ = 0;
  size_t bytes_read_ = 0;
  // Equal constants are stored once. The key is the type, the offset and the count.
  std::map<std::tuple<std::string, int64_t, int64_t>, Tensor> known_;
};

}  // namespace inferry::openvino
