#include "serving/archive/pack.h"

#include "base/errors.h"
#include "base/files.h"
#include "base/setting.h"
#include "inferry/pipeline.h"
#include "serving/archive/stock.h"
#include "serving/archive/zip.h"

namespace inferry::serving {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSymbolSuffix = "-symbol.json";
constexpr std::string_view kParametersSuffix = ".params";

ZipEntries files_of(const fs::path& folder) {
  ZipEntries entries;
  fs::recursive_directory_iterator walk(folder, fs::directory_options::follow_directory_symlink);
  for (; walk != end(walk); ++walk) {
    const fs::path& path = walk->path();
    const std::string name = path.filename();
    const bool is_old_manifest = walk.depth() == 0 && (name == kManifestFile || name == kManifestFolder);
    const bool is_packed = (name.ends_with(".mar") || name.ends_with(".model")) && is_archive(path);
    if (name.starts_with('.') || name == "__pycache__" || is_old_manifest || is_packed) {
      walk.disable_recursion_pending();
    } else if (!walk->is_directory()) {
      read_file_range(path, 0, {});  // Names a broken link, or a file that cannot be read.
      entries.emplace(path.lexically_relative(folder), path);
    }
  }
  return entries;
}

// Of the files at the top. Empty if there is none.
std::string the_file_ending(const ZipEntries& entries, std::string_view suffix) {
  std::string found;
  for (const auto& [name, content] : entries) {
    if (!name.ends_with(suffix) || name.find('/') != std::string::npos) continue;
    if (!found.empty()) {
      throw invalid("it has both '{}' and '{}'", found, name).with_remedy("Keep only the one that is to be served.");
    }
    found = name;
  }
  return found;
}

void name_checkpoint(const ZipEntries& entries, Manifest& manifest) {
  manifest.symbol = the_file_ending(entries, kSymbolSuffix);
  manifest.parameters = the_file_ending(entries, kParametersSuffix);
  if (manifest.symbol.empty()) return;
  const std::string start = manifest.symbol.substr(0, manifest.symbol.size() - kSymbolSuffix.size()) + "-";
  if (!manifest.parameters.starts_with(start) ||
      manifest.parameters.size() < start.size() + 4 + kParametersSuffix.size() ||
      manifest.parameters.substr(manifest.parameters.find_first_not_of("0123456789", start.size())) !=
          kParametersSuffix) {
    throw invalid("'{}' has no weights named {}EPOCH.params", manifest.symbol, start)
        .with_remedy(fmt::format("Give them a name such as {}0000.params.", start));
  }
}

// Returns the handler as the manifest names it.
std::string add_handler(const PackOptions& options, Generation generation, ZipEntries& entries) {
  const size_t colon = generation == Generation::one ? options.handler.rfind(':') : std::string::npos;
  const std::string function = colon == std::string::npos ? "" : options.handler.substr(colon);
  std::string given = options.handler.substr(0, colon);
  if (!given.ends_with(".py")) given += ".py";

  const fs::path file = fs::is_regular_file(given) ? fs::path(given) : options.folder / given;
  if (!fs::is_regular_file(file)) throw not_found("there is no handler '{}', here or in the folder", given);
  std::string name =
      fs::absolute(file).lexically_normal().lexically_relative(fs::absolute(options.folder).lexically_normal());
  if (!entries.contains(name)) {
    name = file.filename();
    if (entries.contains(name) && read_file(options.folder / name) != read_file(file)) {
      throw invalid("it has another '{}' than the handler '{}'", name, given).with_remedy("Rename or remove one.");
    }
    entries[name] = file;
  }
  return generation == Generation::zero ? name : name.substr(0, name.size() - 3) + function;
}

bool declares_pipeline(const fs::path& folder) {
  const auto file = Pipeline::find_file(folder);
  return file && Setting::read(*file).find("inputs") != nullptr;
}

ZipEntries entries_for(const PackOptions& options, Generation generation) {
  if (!fs::is_directory(options.folder)) throw not_found("there is no such folder").with_remedy("Check the path.");
  ZipEntries entries = files_of(options.folder);
  Manifest manifest{.generation = generation,
                    .name = options.name.empty() ? options.archive.stem().string() : options.name};
  if (generation == Generation::zero) name_checkpoint(entries, manifest);

  if (!options.handler.empty()) {
    if (generation == Generation::zero) read_declared_inputs(options.folder / kSignatureFile);
    manifest.handler = add_handler(options, generation, entries);
  } else if (!declares_pipeline(options.folder)) {
    if (generation == Generation::one || !entries.contains(kSignatureFile)) {
      throw invalid("nothing in it says how a request becomes the model's input")
          .with_remedy("Add an inferry.yaml, name a handler, or add a signature.json and pack it as .model.");
    }
    manifest.handler = "stock_service.py";
    const std::string source = stock_source(read_declared_inputs(options.folder / kSignatureFile).front().is_picture);
    if (!entries.emplace(manifest.handler, source).second) {
      throw invalid("it has a '{}' of its own", manifest.handler).with_remedy("Name it as the handler, or remove it.");
    }
  }
  // Only a handler can answer without a model.
  if (options.handler.empty() && manifest.symbol.empty()) Core().read_model(options.folder);
  const fs::path place = generation == Generation::zero ? fs::path() : kManifestFolder;
  entries[place / kManifestFile] = to_json(manifest);
  return entries;
}

}  // namespace

void pack(const PackOptions& options) {
  const fs::path extension = options.archive.extension();
  if (extension != ".model" && extension != ".mar") {
    throw invalid("an archive's name must end in .model or .mar").about(options.archive);
  }
  if (!options.overwrite && fs::exists(options.archive)) {
    throw invalid("it exists already").about(options.archive).with_remedy("Remove it, or add --force.");
  }
  ZipEntries entries;
  try {
    entries = entries_for(options, extension == ".model" ? Generation::zero : Generation::one);
  } catch (const Error& error) {
    throw error.about(options.folder);
  }
  write_zip(options.archive, entries);
}

}  // namespace inferry::serving
