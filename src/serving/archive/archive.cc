#include "serving/archive/archive.h"

#include <algorithm>

#include "base/errors.h"
#include "base/files.h"
#include "serving/archive/zip.h"

namespace inferry::serving {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool has_manifest(const fs::path& folder) {
  return is_file(folder / kManifestFolder / kManifestFile) || is_file(folder / kManifestFile);
}

// A zip that was made of the model's folder, and not from inside it, has the manifest one folder down.
fs::path find_top(const fs::path& unpacked) {
  if (has_manifest(unpacked)) return unpacked;
  std::vector<fs::path> found;
  for (const fs::path& inner : fs::directory_iterator(unpacked)) {
    if (has_manifest(inner)) found.push_back(inner);
  }
  if (found.size() > 1) throw invalid("it holds {} models", found.size()).with_remedy("Pack each one by itself.");
  return found.empty() ? unpacked : found.front();
}

// 0.x unpacked every file into one folder, where its services look for them. 1.x left them in place.
void link_into_top(const fs::path& top) {
  std::vector<fs::path> files(fs::recursive_directory_iterator(top), {});
  std::ranges::sort(files);
  for (const fs::path& file : files) {
    std::error_code taken;
    if (is_file(file)) fs::create_hard_link(file, top / file.filename(), taken);
  }
}

}  // namespace

bool is_archive(const fs::path& path) {
  if (is_file(path)) {
    return path.extension() == ".mar" || std::ranges::any_of(zip_entry_names(path), [](const std::string& name) {
             return name.substr(name.find_last_of("/\\") + 1) == kManifestFile;
           });
  }
  if (is_file(path / kManifestFolder / kManifestFile)) return true;
  // Other tools have a file of this name too.
  return is_file(path / kManifestFile) && read_file(path / kManifestFile).find("\"Model-") != std::string::npos;
}

Error naming_archive(const Error& error, const std::string& location) {
  if (error.subject().empty() || error.subject() == location) return error.about(location);
  return Error(error.status(), error.cause()).about(location + ": " + error.subject()).with_remedy(error.remedy());
}

Archive::Archive(const fs::path& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    folder_ = find_top(fs::canonical(path));
  } else {
    unpacked_ = std::make_shared<TemporaryFolder>();
    extract_zip_file(path, unpacked_->path() / "model");
    folder_ = find_top(unpacked_->path() / "model");
  }
  if (is_file(folder_ / kManifestFolder / kManifestFile)) {
    manifest_file_ = folder_ / kManifestFolder / kManifestFile;
    manifest_ = read_manifest(manifest_file_, Generation::one);
  } else if (is_file(folder_ / kManifestFile)) {
    manifest_file_ = folder_ / kManifestFile;
    manifest_ = read_manifest(manifest_file_, Generation::zero);
    if (unpacked_) link_into_top(folder_);
  }
}

std::vector<DeclaredInput> Archive::declared_inputs() const {
  return read_declared_inputs(path_inside(folder_, manifest_.signature));
}

ModelFiles Archive::model_files() const {
  const auto named = [&](const std::string& name) {
    if (name.empty()) return fs::path();
    fs::path file = path_inside(folder_, name);
    if (!is_file(file)) throw invalid("the manifest names '{}', which is not in the archive", name);
    return file;
  };
  if (!manifest_.symbol.empty()) return {named(manifest_.symbol), named(manifest_.parameters)};
  // The stock handlers of 1.x read these.
  const std::string symbol = manifest_.name + "-symbol.json";
  const std::string parameters = manifest_.name + "-0000.params";
  if (is_file(folder_ / symbol) && is_file(folder_ / parameters)) return {named(symbol), named(parameters)};
  return {.path = folder_};
}

}  // namespace inferry::serving
