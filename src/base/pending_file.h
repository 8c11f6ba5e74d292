#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace inferry {

// A file that appears whole or not at all. It is written under another name in its folder, and removed again unless it
// is committed. Errors name the file.
class PendingFile {
 public:
  explicit PendingFile(std::filesystem::path path);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  void append(std::string_view bytes);
  uint64_t size() const { return size_; }

  // Makes sure that all is on the disk. Of files that belong together, flush each before committing any.
  void flush();
  // Flushes, and replaces whatever has the file's name.
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  uint64_t size_ = 0;
};

}  // namespace inferry
