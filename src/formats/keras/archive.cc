#include "formats/keras/archive.h"

#include <zip.h>

#include "base/errors.h"
#include "base/memory.h"

namespace inferry::keras {
namespace {

constexpr uint64_t kDeflateRatio = 1032;  // The most that the format can reach.

Error damaged() {
  return invalid("the zip archive is cut short or damaged").with_remedy("Copy or save the model again.");
}

}  // namespace

Archive::Archive(std::string_view bytes) : zip_(nullptr, zip_discard), size_(bytes.size()) {
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  if (source == nullptr) throw std::bad_alloc();
  zip_.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
  if (zip_) return;
  zip_source_free(source);
  throw damaged();
}

std::optional<std::string> Archive::read(const char* name, size_t most_bytes) const {
  zip_stat_t entry;
  if (zip_stat(zip_.get(), name, 0, &entry) != 0) return std::nullopt;
  const uint64_t ratio = entry.comp_method == ZIP_CM_STORE ? 1 : kDeflateRatio;
  if (entry.comp_size > size_ || entry.size / ratio > entry.comp_size) throw damaged();
  if (entry.size > most_bytes)
    throw over_limit("{} has {} bytes, and at most {} are read", name, entry.size, most_bytes);
  std::string content(checked_bytes(static_cast<int64_t>(entry.size), 1), '\0');
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(zip_.get(), entry.index, 0), zip_fclose);
  if (!file || zip_fread(file.get(), content.data(), content.size()) != std::ssize(content)) throw damaged();
  // The checksum is compared on reaching the end.
  if (char beyond = 0; zip_fread(file.get(), &beyond, 1) != 0) throw damaged();
  return content;
}

}  // namespace inferry::keras
