#include "cli/npz.h"

#include <zip.h>

#include <list>
#include <memory>

#include "base/errors.h"
#include "cli/npy.h"

namespace inferry::cli {
namespace {

Error cannot_write(const std::filesystem::path& path, std::string_view reason) {
  return invalid("cannot write the file ({})", reason)
      .about(path.string())
      .with_remedy("Name a file in a folder that exists and can be written to.");
}

}  // namespace

void write_npz(const std::filesystem::path& path, const TensorMap& tensors) {
  // libzip writes a temporary file and renames it, which would replace a device or a pipe.
  if (exists(path) && !is_regular_file(path)) throw cannot_write(path, "it is not a regular file");
  std::list<std::string> members;  // libzip reads them only when the archive is closed.
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr),
                                                         zip_discard);
  if (!archive) throw cannot_write(path, "it cannot be opened");

  for (const auto& [name, tensor] : tensors) {
    try {
      members.push_back(encode_npy(tensor));
    } catch (const Error& error) {
      throw error.about(fmt::format("output '{}'", name));
    }
    zip_source_t* const source = zip_source_buffer(archive.get(), members.back().data(), members.back().size(), 0);
    const zip_int64_t index = zip_file_add(archive.get(), (name + ".npy").c_str(), source, ZIP_FL_ENC_GUESS);
    if (index < 0) {
      zip_source_free(source);
      throw cannot_write(path, zip_strerror(archive.get()));
    }
    zip_set_file_compression(archive.get(), static_cast<zip_uint64_t>(index), ZIP_CM_STORE, 0);
  }
  if (zip_close(archive.get()) != 0) throw cannot_write(path, zip_strerror(archive.get()));
  std::ignore = archive.release();  // Closing has freed it.
}

}  // namespace inferry::cli
