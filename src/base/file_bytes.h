#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/function_ref.h"

namespace inferry {

// The content of a model's file. Its reader gives back each part that it has decoded, so that the weights are not in
// memory twice. A mapping of the file would do that too, but crashes the process if the file is overwritten meanwhile.
class FileBytes {
 public:
  static FileBytes read(const std::filesystem::path& path);
  static FileBytes filled_by(uint64_t size, FunctionRef<void(std::span<std::byte>)> fill);
  // For bytes that belong to the caller, which stay as they are.
  static FileBytes borrow(std::string_view bytes) { return {bytes, nullptr}; }

  std::string_view view() const { return bytes_; }
  // `part` lies in view(), and must not be read again.
  void release(std::string_view part) const;

 private:
  FileBytes(std::string_view bytes, std::shared_ptr<void> owner) : bytes_(bytes), owner_(std::move(owner)) {}

  std::string_view bytes_;
  std::shared_ptr<void> owner_;
};

// The first `count` bytes of a file, or all of a shorter one.
std::string read_file_head(const std::filesystem::path& path, size_t count);

}  // namespace inferry
