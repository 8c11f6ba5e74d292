#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "base/file_bytes.h"

struct zip;
struct zip_source;

namespace inferry::keras {

// A zip archive.
class Archive {
 public:
  static Archive open(const std::filesystem::path& file);
  // The bytes must outlive it.
  static Archive in_memory(std::string_view bytes);

  // The entry's content, if there is one of that name. Its checksum is verified.
  std::optional<FileBytes> read(const char* name, size_t most_bytes) const;

 private:
  Archive(zip_source* source, uint64_t size);

  std::unique_ptr<zip, void (*)(zip*)> zip_;
  uint64_t size_;
};

}  // namespace inferry::keras
