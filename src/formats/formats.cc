#include "formats/formats.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>

#include "base/errors.h"
#include "base/files.h"
#include "formats/onnx/onnx.h"

namespace inferry {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr size_t kHeadBytes = 64;
constexpr const char* kExportRemedy = "Export the model to ONNX, and give the .onnx file.";

struct Lookalike {
  std::string_view start;
  const char* description;
  const char* remedy = kExportRemedy;
};

constexpr const char* kPictureRemedy = "Give the model first, and pictures after it.";
constexpr auto kLookalikes = std::to_array<Lookalike>({
    {"\x89HDF"sv, "an HDF5 file, as Keras saves"},
    {"PK\x03\x04"sv, "a zip archive, as PyTorch and Keras save"},
    {"\x80\x02"sv, "a Python pickle"},
    {"\x80\x04"sv, "a Python pickle"},
    {"\x80\x05"sv, "a Python pickle"},
    {"\x1f\x8b"sv, "a gzip archive", "Unpack it first."},
    {"\x93NUMPY"sv, "a NumPy array", "Give the model first, and arrays with --input."},
    {"GGUF"sv, "a GGUF file"},
    {"\x89PNG"sv, "a PNG picture", kPictureRemedy},
    {"\xff\xd8\xff"sv, "a JPEG picture", kPictureRemedy},
    {"version https://git-lfs"sv, "a Git LFS pointer", "Run `git lfs pull` to get the model itself."},
    {"<!DOCTYPE html"sv, "a web page", "Download the model again, from the link to the raw file."},
    {"<!doctype html"sv, "a web page", "Download the model again, from the link to the raw file."},
    {"<"sv, "an XML file"},
    {"{"sv, "a JSON file"},
    {"\x08\x01\x12"sv, "a TensorFlow SavedModel"},
    {"\x0a"sv, "a TensorFlow graph"},
});

// Why a file that starts with `head` cannot be a model that inferry reads, if it cannot.
std::optional<Error> refusal(std::string_view head) {
  if (head.empty()) return invalid("the file is empty").with_remedy("Copy or export the model again.");
  if (head.starts_with("\xef\xbb\xbf")) head.remove_prefix(3);
  for (const Lookalike& kind : kLookalikes) {
    if (!head.starts_with(kind.start)) continue;
    return invalid("this is not an ONNX model: it looks like {}", kind.description).with_remedy(kind.remedy);
  }
  if (onnx::starts_like_model(head)) return std::nullopt;
  return invalid("this is not an ONNX model").with_remedy(kExportRemedy);
}

std::optional<Error> refusal_of_file(const fs::path& path) {
  std::string head(std::min<uint64_t>(size_of_file(path), kHeadBytes), '\0');
  read_file_range(path, 0, std::as_writable_bytes(std::span(head)));
  return refusal(head);
}

bool has_onnx_extension(const fs::path& path) {
  return std::ranges::equal(path.extension().string(), ".onnx"sv,
                            [](unsigned char a, char b) { return std::tolower(a) == b; });
}

// External weights may start with any bytes, so a name that says "model" goes before a start that looks like one.
fs::path model_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code problem;
  for (fs::directory_iterator entry(folder, problem); !problem && entry != fs::directory_iterator();
       entry.increment(problem)) {
    std::error_code ignored;
    const bool hidden = entry->path().filename().string().starts_with('.');
    if (!hidden && entry->is_regular_file(ignored)) files.push_back(entry->path());
  }
  if (problem) throw invalid("cannot list the folder ({})", problem.message()).with_remedy("Check its permissions.");
  if (std::ranges::any_of(files, has_onnx_extension)) {
    std::erase_if(files, std::not_fn(has_onnx_extension));
  } else {
    std::erase_if(files, [](const fs::path& file) { return refusal_of_file(file).has_value(); });
  }
  if (files.empty()) throw not_found("the folder holds no ONNX model").with_remedy(kExportRemedy);
  if (files.size() == 1) return files.front();
  std::ranges::sort(files);
  throw invalid("the folder holds several models: {}",
                quoted_names(files, [](const fs::path& file) { return file.filename().string(); }))
      .with_remedy("Give the path of one of them.");
}

std::shared_ptr<const Source> read_model_file(const fs::path& file, const ReadOptions& options) try {
  if (const std::optional<Error> error = refusal_of_file(file)) throw Error(*error);
  if (!options.weights.empty()) {
    throw invalid("an ONNX model names its own weight files").with_remedy("Leave out the weights option.");
  }
  return onnx::read(read_file(file), file);
} catch (const Error& error) {
  throw error.about(file.string());
}

}  // namespace

std::shared_ptr<const Source> read_source(const fs::path& path, const ReadOptions& options) try {
  std::error_code ignored;
  return read_model_file(fs::is_directory(path, ignored) ? model_in(path) : path, options);
} catch (const Error& error) {
  throw error.about(path.string());
}

std::shared_ptr<const Source> read_source(std::span<const std::byte> bytes) {
  const std::string_view content(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (const std::optional<Error> error = refusal(content)) throw Error(*error);
  return onnx::read(content, {});
}

}  // namespace inferry
