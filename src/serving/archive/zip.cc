#include "serving/archive/zip.h"

#include <sys/stat.h>
#include <zip.h>

#include <algorithm>
#include <fstream>
#include <memory>

#include "base/errors.h"
#include "base/files.h"

namespace inferry::serving {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMostEntries = 100'000;
constexpr int64_t kMostDepth = 64;
// Weights hardly compress, and text does so tenfold. Past the first, an archive may grow only by the second.
constexpr uint64_t kAlwaysAllowedBytes = uint64_t{256} << 20;
constexpr uint64_t kMostGrowth = 100;
constexpr size_t kBlockBytes = size_t{1} << 18;

using Zip = std::unique_ptr<zip_t, void (*)(zip_t*)>;

Zip open_zip(const fs::path& file, int flags) { return {zip_open(file.c_str(), flags, nullptr), zip_discard}; }

Error damaged() {
  return invalid("it is not a zip archive, or is cut short or damaged").with_remedy("Copy or pack the archive again.");
}

struct Entry {
  uint64_t index = 0;
  fs::path path;
  uint64_t size = 0;
};

fs::path checked_path(std::string name) {
  std::ranges::replace(name, '\\', '/');  // As some tools on Windows write it.
  const fs::path path = name;
  if (path.is_absolute() || std::find(path.begin(), path.end(), "..") != path.end()) {
    throw invalid("the entry '{}' would be outside the archive's folder", name)
        .with_remedy("Pack the archive again, from inside the model's folder.");
  }
  if (std::distance(path.begin(), path.end()) > kMostDepth) {
    throw over_limit("an entry is more than {} folders deep", kMostDepth);
  }
  return path;
}

bool is_link(zip_t* zip, uint64_t index) {
  uint8_t system = 0;
  uint32_t attributes = 0;
  return zip_file_get_external_attributes(zip, index, 0, &system, &attributes) == 0 && system == ZIP_OPSYS_UNIX &&
         S_ISLNK(attributes >> 16);
}

std::vector<Entry> checked_entries(zip_t* zip, uint64_t packed_bytes, const fs::path& folder) {
  const int64_t count = zip_get_num_entries(zip, 0);
  if (count > kMostEntries) throw over_limit("it has {} entries, and at most {} are read", count, kMostEntries);
  const uint64_t most = std::clamp(packed_bytes * kMostGrowth, kAlwaysAllowedBytes, kMostArchiveBytes);
  std::vector<Entry> entries;
  uint64_t total = 0;
  for (uint64_t index = 0; index < static_cast<uint64_t>(count); ++index) {
    zip_stat_t facts;
    if (zip_stat_index(zip, index, 0, &facts) != 0) throw damaged();
    fs::path path = checked_path(facts.name);
    if (is_link(zip, index)) {
      throw invalid("the entry '{}' is a link", facts.name).with_remedy("Pack the file that it leads to.");
    }
    if (facts.size > most - total) {
      throw over_limit("it would inflate past {} MiB, the limit for an archive of its size", most >> 20)
          .with_remedy("If it is genuine, unzip it and give the folder.");
    }
    total += facts.size;
    if (path.has_filename()) entries.push_back({index, std::move(path), facts.size});
  }
  if (total > fs::space(folder).available) {
    throw over_limit("its {} MiB do not fit in {}", total >> 20, folder.parent_path().string())
        .with_remedy("Set TMPDIR to a folder with more room.");
  }
  return entries;
}

void extract_entry(zip_t* zip, const Entry& entry, const fs::path& folder, std::string& block) {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> source(zip_fopen_index(zip, entry.index, 0), zip_fclose);
  if (!source) throw invalid("cannot read the entry '{}' ({})", entry.path.string(), zip_strerror(zip));
  std::error_code ignored;
  fs::create_directories(folder / entry.path.parent_path(), ignored);
  std::ofstream target(folder / entry.path, std::ios::binary);
  // The checksum is compared on reaching the end.
  for (uint64_t left = entry.size; target;) {
    const int64_t count = zip_fread(source.get(), block.data(), block.size());
    if (count < 0 || static_cast<uint64_t>(count) > left || (count == 0 && left > 0)) throw damaged();
    if (count == 0) break;
    target.write(block.data(), count);
    left -= static_cast<uint64_t>(count);
  }
  if (!target.flush()) {
    throw invalid("cannot unpack the entry '{}' ({})", entry.path.string(), std::generic_category().message(errno));
  }
}

void extract(const Zip& zip, uint64_t packed_bytes, const fs::path& folder) {
  if (!zip) throw damaged();
  fs::create_directories(folder);
  std::string block(kBlockBytes, '\0');
  for (const Entry& entry : checked_entries(zip.get(), packed_bytes, folder)) {
    extract_entry(zip.get(), entry, folder, block);
  }
}

}  // namespace

std::vector<std::string> zip_entry_names(const fs::path& file) {
  const Zip zip = open_zip(file, ZIP_RDONLY);
  std::vector<std::string> names;
  for (int64_t index = 0; zip && index < std::min(zip_get_num_entries(zip.get(), 0), kMostEntries); ++index) {
    if (const char* name = zip_get_name(zip.get(), static_cast<uint64_t>(index), 0)) names.emplace_back(name);
  }
  return names;
}

void extract_zip_file(const fs::path& file, const fs::path& folder) {
  const uint64_t size = size_of_file(file);
  read_file_range(file, 0, {});  // Says why, if the file cannot be read.
  extract(open_zip(file, ZIP_RDONLY), size, folder);
}

void extract_zip_bytes(std::string_view bytes, const fs::path& folder) {
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  if (source == nullptr) throw std::bad_alloc();
  const Zip zip(zip_open_from_source(source, ZIP_RDONLY, nullptr), zip_discard);
  if (!zip) zip_source_free(source);
  extract(zip, bytes.size(), folder);
}

void write_zip(const fs::path& file, const ZipEntries& entries) {
  // libzip writes a temporary file and renames it, which would replace a device or a pipe.
  const bool is_special = exists(file) && !is_regular_file(file);
  Zip zip = is_special ? Zip(nullptr, zip_discard) : open_zip(file, ZIP_CREATE | ZIP_TRUNCATE);
  const auto failure = [&] {
    return invalid("cannot write the file ({})", zip ? zip_strerror(zip.get()) : "it is not a regular file")
        .about(file.string())
        .with_remedy("Name a file in a folder that exists and can be written to.");
  };
  if (!zip) throw failure();
  for (const auto& [name, content] : entries) {
    const auto* text = std::get_if<std::string>(&content);
    zip_source_t* source = text != nullptr ? zip_source_buffer(zip.get(), text->data(), text->size(), 0)
                                           : zip_source_file(zip.get(), std::get<fs::path>(content).c_str(), 0, 0);
    const int64_t index = source != nullptr ? zip_file_add(zip.get(), name.c_str(), source, ZIP_FL_ENC_GUESS) : -1;
    if (index < 0) {
      zip_source_free(source);
      throw failure();
    }
    // Stored, it opens as fast as it can be copied, and never meets the limit on growth.
    zip_set_file_compression(zip.get(), static_cast<uint64_t>(index), ZIP_CM_STORE, 0);
  }
  if (zip_close(zip.get()) != 0) throw failure();
  std::ignore = zip.release();
}

}  // namespace inferry::serving
