#include "cli/npz.h"

#include <zip.h>

#include <memory>

#include "base/errors.h"
#include "base/files.h"
#include "base/memory.h"
#include "cli/npy.h"
#include "serving/archive/zip.h"

namespace inferry::cli {
namespace {

using Zip = std::unique_ptr<zip_t, decltype(&zip_discard)>;

constexpr size_t kBlockBytes = size_t{1} << 16;

Error cannot_read() {
  return invalid("this is not a .npz file, or it is damaged").with_remedy("Save it again with numpy.savez.");
}

// Memory is taken as the bytes arrive, since the size that a member declares may be false.
std::string read_member(zip_t* archive, const zip_stat_t& member) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(archive, member.index, 0), zip_fclose);
  if (!file) throw cannot_read();
  std::string content;
  for (zip_int64_t count = 1; count > 0;) {
    const size_t start = content.size();
    content.resize(start + kBlockBytes);
    count = zip_fread(file.get(), content.data() + start, kBlockBytes);
    if (count < 0 || start + static_cast<size_t>(count) > member.size) throw cannot_read();
    content.resize(start + static_cast<size_t>(count));
  }
  return content;
}

TensorMap read_members(zip_t* archive) {
  constexpr std::string_view kEnding = ".npy";
  TensorMap tensors;
  size_t total = 0;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    zip_stat_t member;
    if (zip_stat_index(archive, static_cast<zip_uint64_t>(index), 0, &member) != 0) throw cannot_read();
    std::string_view name = member.name;
    if (!name.ends_with(kEnding) || member.size > INT64_MAX - uint64_t{total}) throw cannot_read();
    name.remove_suffix(kEnding.size());
    total = checked_bytes(static_cast<int64_t>(total + member.size), 1);
    try {
      tensors.insert_or_assign(std::string(name), decode_npy(read_member(archive, member)));
    } catch (const Error& error) {
      throw Error(error.status(), fmt::format("array '{}': {}", name, error.cause())).with_remedy(error.remedy());
    }
  }
  return tensors;
}

}  // namespace

TensorMap read_npz(const std::filesystem::path& path) {
  read_file_range(path, 0, {});  // Says why, if the file cannot be read.
  try {
    const Zip archive(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard);
    if (!archive) throw cannot_read();
    return read_members(archive.get());
  } catch (const Error& error) {
    throw error.about(path.string());
  }
}

void write_npz(const std::filesystem::path& path, const TensorMap& tensors) {
  serving::ZipEntries members;
  for (const auto& [name, tensor] : tensors) {
    try {
      members.emplace(name + ".npy", encode_npy(tensor));
    } catch (const Error& error) {
      throw error.about(fmt::format("output '{}'", name));
    }
  }
  serving::write_zip(path, members);
}

}  // namespace inferry::cli
