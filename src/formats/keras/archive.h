#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct zip;

namespace inferry::keras {

// A zip archive in memory, which must outlive this.
class Archive {
 public:
  explicit Archive(std::string_view bytes);

  // The entry's content, if there is one of that name. Its checksum is verified.
  std::optional<std::string> read(const char* name, size_t most_bytes) const;

 private:
  std::unique_ptr<zip, void (*)(zip*)> zip_;
  size_t size_;
};

}  // namespace inferry::keras
