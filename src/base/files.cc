#include "base/files.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/errors.h"
#include "base/memory.h"
#include "base/pending_file.h"
#include "base/resident_memory.h"

namespace inferry {

namespace fs = std::filesystem;

uint64_t size_of_file(const fs::path& path) {
  std::error_code problem;
  const uint64_t size = fs::file_size(path, problem);
  if (problem == std::errc::no_such_file_or_directory) {
    throw not_found("there is no such file").about(path.string()).with_remedy("Check the path.");
  }
  if (problem) throw invalid("cannot read it as a file ({})", problem.message()).about(path.string());
  return size;
}

std::string read_file(const fs::path& path) {
  const size_t size = checked_bytes(static_cast<int64_t>(size_of_file(path)), 1);
  require_room(size);
  std::string content(size, '\0');
  read_file_range(path, 0, std::as_writable_bytes(std::span(content)));
  return content;
}

void read_file_range(const fs::path& path, uint64_t offset, std::span<std::byte> bytes) {
  const uint64_t size = size_of_file(path);
  if (offset > size || bytes.size() > size - offset) {
    throw invalid("the file has {} bytes, but {} are needed from offset {}", size, bytes.size(), offset)
        .about(path.string())
        .with_remedy("Copy the file again: it may have been cut short.");
  }
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(offset));
  if (!file.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()))) {
    throw invalid("cannot read the file ({})", std::generic_category().message(errno)).about(path.string());
  }
}

void write_file(const fs::path& path, std::string_view content) {
  PendingFile file(path);
  file.append(content);
  file.commit();
}

fs::path path_inside(const fs::path& folder, std::string_view relative) {
  std::error_code problem;
  const fs::path root = fs::weakly_canonical(fs::absolute(folder.empty() ? "." : folder), problem);
  fs::path path = fs::weakly_canonical(root / relative, problem);
  const fs::path inner = path.lexically_relative(root);
  if (problem || inner.empty() || *inner.begin() == ".." || relative.find('\0') != std::string_view::npos) {
    throw invalid("'{}' is outside the model's folder", relative)
        .with_remedy("Keep every file of the model, not a link to it, in the model's folder.");
  }
  return path;
}

}  // namespace inferry
