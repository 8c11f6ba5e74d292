#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "inferry/error.h"
#include "serving/archive/manifest.h"
#include "serving/archive/temporary_folder.h"

namespace inferry::serving {

// Whether this is a .mar file, or a zip or a folder with a manifest of MXNet Model Server.
bool is_archive(const std::filesystem::path& path);

// The error as one about the archive at `location`, whichever of its files it has named already.
Error naming_archive(const Error& error, const std::string& location);

// What Core::read_model takes.
struct ModelFiles {
  std::filesystem::path path;
  std::filesystem::path weights;
};

// The files of an archive, in a folder. Copies share them.
class Archive {
 public:
  // Unpacks a zip into a temporary folder, and uses a folder where it is. Neither needs a manifest.
  explicit Archive(const std::filesystem::path& path);

  // An absolute path.
  const std::filesystem::path& folder() const { return folder_; }
  const Manifest& manifest() const { return manifest_; }
  // Empty if there is none.
  const std::filesystem::path& manifest_file() const { return manifest_file_; }

  // These throw if the files are not there.
  std::vector<DeclaredInput> declared_inputs() const;
  ModelFiles model_files() const;

 private:
  std::shared_ptr<TemporaryFolder> unpacked_;
  std::filesystem::path folder_;
  std::filesystem::path manifest_file_;
  Manifest manifest_;
};

}  // namespace inferry::serving
