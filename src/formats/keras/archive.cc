#include "formats/keras/archive.h"

#include <zip.h>

#include "base/errors.h"
#include "base/files.h"

namespace inferry::keras {
namespace {

constexpr uint64_t kDeflateRatio = 1032;  // The most that the format can reach.

Error damaged() {
  return invalid("the zip archive is cut short or damaged").with_remedy("Copy or save the model again.");
}

}  // namespace

Archive Archive::open(const std::filesystem::path& file) {
  const uint64_t size = size_of_file(file);
  return {zip_source_file_create(file.c_str(), 0, -1, nullptr), size};
}

Archive Archive::in_memory(std::string_view bytes) {
  return {zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), bytes.size()};
}

Archive::Archive(zip_source* source, uint64_t size) : zip_(nullptr, zip_discard), size_(size) {
  if (source == nullptr) throw std::bad_alloc();
  zip_.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
  if (zip_) return;
  zip_source_free(source);
  throw damaged();
}

std::optional<FileBytes> Archive::read(const char* name, size_t most_bytes) const {
  zip_stat_t entry;
  if (zip_stat(zip_.get(), name, 0, &entry) != 0) return std::nullopt;
  const uint64_t ratio = entry.comp_method == ZIP_CM_STORE ? 1 : kDeflateRatio;
  if (entry.comp_size > size_ || entry.size / ratio > entry.comp_size) throw damaged();
  if (entry.size > most_bytes)
    throw over_limit("{} has {} bytes, and at most {} are read", name, entry.size, most_bytes);
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(zip_.get(), entry.index, 0), zip_fclose);
  FileBytes content = FileBytes::filled_by(entry.size, [&](std::span<std::byte> bytes) {
    if (!file || zip_fread(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) throw damaged();
  });
  // The checksum is compared on reaching the end.
  if (char beyond = 0; zip_fread(file.get(), &beyond, 1) != 0) throw damaged();
  return content;
}

}  // namespace inferry::keras
