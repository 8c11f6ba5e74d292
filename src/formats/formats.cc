#include "formats/formats.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/text_lines.h"
#include "formats/keras/keras.h"
#include "formats/mxnet/mxnet.h"
#include "formats/onnx/onnx.h"
#include "formats/openvino/openvino.h"
#include "formats/tensorflow/tensorflow.h"

namespace inferry {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr size_t kHeadBytes = 64;
constexpr const char* kExportRemedy = "Export the model to ONNX, or as a TensorFlow SavedModel.";

struct Lookalike {
  std::string_view start;
  const char* description;
  const char* remedy = kExportRemedy;
};

constexpr const char* kPictureRemedy = "Give the model first, and pictures after it.";
constexpr const char* kBinaryRemedy = "Save it again with as_text=False.";
constexpr auto kLookalikes = std::to_array<Lookalike>({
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
    {"node {"sv, "a TensorFlow graph in text form", kBinaryRemedy},
    {"saved_model_schema_version"sv, "a SavedModel in text form", kBinaryRemedy},
    {"model_checkpoint_path"sv, "a list of TensorFlow checkpoints", "Give the .meta file of one of them."},
});

// Why a file that starts with `head` cannot be a model that inferry reads, if it cannot.
std::optional<Error> refusal(std::string_view head) {
  if (head.empty()) return invalid("the file is empty").with_remedy("Copy or export the model again.");
  if (keras::starts_like_model(head) || mxnet::starts_like_model(head)) return std::nullopt;
  if (mxnet::starts_like_weights(head)) {
    return invalid("these are MXNet weights, which have no graph").with_remedy("Give the symbol file as the model.");
  }
  head = without_byte_order_mark(head);
  for (const Lookalike& kind : kLookalikes) {
    if (!head.starts_with(kind.start)) continue;
    return invalid("this is not a model that inferry reads: it looks like {}", kind.description)
        .with_remedy(kind.remedy);
  }
  if (tensorflow::starts_like_model(head) || onnx::starts_like_model(head)) return std::nullopt;
  return invalid("this is not a model that inferry reads").with_remedy(kExportRemedy);
}

std::string head_of(const fs::path& path) { return read_file_head(path, kHeadBytes); }

std::optional<Error> refusal_of_file(const fs::path& path) { return refusal(head_of(path)); }

bool is_ir(const fs::path& path) { return openvino::starts_like_model(read_file_head(path, openvino::kHeadBytes)); }

bool has_model_extension(const fs::path& path) {
  const std::string extension = lower_case(path.extension().string());
  return extension == ".onnx" || extension == ".pb" || extension == ".meta";
}

// External weights may start with any bytes, so a name that says "model" goes before a start that looks like one.
fs::path model_in(const fs::path& folder) {
  std::error_code problem;
  if (fs::path saved_model = folder / "saved_model.pb"; fs::exists(saved_model, problem)) return saved_model;
  std::vector<fs::path> files;
  for (fs::directory_iterator entry(folder, problem); !problem && entry != fs::directory_iterator();
       entry.increment(problem)) {
    std::error_code ignored;
    const bool hidden = entry->path().filename().string().starts_with('.');
    if (!hidden && entry->is_regular_file(ignored)) files.push_back(entry->path());
  }
  if (problem) throw invalid("cannot list the folder ({})", problem.message()).with_remedy("Check its permissions.");
  // ONNX's test data comes in .pb files too, and saved arrays start like a .keras archive.
  std::erase_if(files, [](const fs::path& file) {
    return file.extension() == ".npz" || (file.extension() == ".pb" && !tensorflow::starts_like_model(head_of(file)));
  });
  std::vector<fs::path> irs;
  std::ranges::copy_if(files, std::back_inserter(irs), is_ir);
  if (std::ranges::any_of(files, has_model_extension)) {
    std::erase_if(files, std::not_fn(has_model_extension));
  } else {
    std::erase_if(files, [&](const fs::path& file) {
      return refusal_of_file(file).has_value() || (!irs.empty() && file.extension() == ".bin");
    });
    // Beside a Keras architecture lie its weights.
    const auto is_json = [](const fs::path& file) { return file.extension() == ".json"; };
    if (std::ranges::any_of(files, is_json)) std::erase_if(files, std::not_fn(is_json));
  }
  // An IR that is named after another model was made from that.
  std::erase_if(irs, [&](const fs::path& ir) {
    return std::ranges::any_of(files, [&](const fs::path& file) { return file.stem() == ir.stem(); });
  });
  files.insert(files.end(), irs.begin(), irs.end());
  if (files.empty()) throw not_found("the folder holds no model that inferry reads").with_remedy(kExportRemedy);
  if (files.size() == 1) return files.front();
  std::ranges::sort(files);
  throw invalid("the folder holds several models: {}",
                quoted_names(files, [](const fs::path& file) { return file.filename().string(); }))
      .with_remedy("Give the path of one of them.");
}

// A TensorFlow or MXNet checkpoint goes by the start that its files' names share, and an IR by either file.
fs::path model_file_at(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return model_in(path);
  if (const auto symbol = mxnet::symbol_of_prefix(path); symbol && !fs::exists(path, ignored)) return *symbol;
  fs::path xml = fs::path(path).replace_extension(".xml");
  if (path.extension() == ".bin" && fs::is_regular_file(xml, ignored) && is_ir(xml)) return xml;
  const bool is_index = path.extension() == ".index";
  fs::path meta = (is_index ? fs::path(path).replace_extension() : path).string() + ".meta";
  if ((is_index || !fs::exists(path, ignored)) && fs::exists(meta, ignored)) return meta;
  if (!is_index) return path;
  throw invalid("this is the index of a checkpoint, which has weights but no graph")
      .with_remedy("Give the SavedModel's folder, or the checkpoint's .meta file.");
}

std::shared_ptr<const Source> read_model_file(const fs::path& file, const ReadOptions& options) try {
  if (is_ir(file)) return openvino::read(read_file(file), file, options.weights);
  if (options.weights.empty() && mxnet::starts_like_weights(head_of(file))) return mxnet::read_epoch(file);
  if (const std::optional<Error> error = refusal_of_file(file)) throw Error(*error);
  if (mxnet::starts_like_model(head_of(file))) return mxnet::read(file, options.weights);
  if (keras::starts_like_model(head_of(file))) return keras::read(file, options.weights);
  if (tensorflow::starts_like_model(head_of(file))) return tensorflow::read(FileBytes::read(file), file, options);
  if (!options.weights.empty()) {
    throw invalid("an ONNX model names its own weight files").with_remedy("Leave out the weights option.");
  }
  return onnx::read(FileBytes::read(file), file);
} catch (const Error& error) {
  throw error.about(file.string());
}

}  // namespace

std::shared_ptr<const Source> read_source(const fs::path& path, const ReadOptions& options) try {
  return read_model_file(model_file_at(path), options);
} catch (const Error& error) {
  throw error.about(path.string());
}

std::shared_ptr<const Source> read_source(std::span<const std::byte> bytes, std::span<const std::byte> weights) {
  const auto text_of = [](auto file) {
    return std::string_view(reinterpret_cast<const char*>(file.data()), file.size());
  };
  const std::string_view content = text_of(bytes);
  if (openvino::starts_like_model(content)) return openvino::read(content, weights);
  if (const std::optional<Error> error = refusal(content)) throw Error(*error);
  if (mxnet::starts_like_model(content)) return mxnet::read_from_memory(content, text_of(weights));
  if (!weights.empty()) {
    throw invalid("only IR and MXNet models take their weights as bytes").with_remedy("Load this one from its files.");
  }
  if (keras::starts_like_model(content)) return keras::read_from_memory(content);
  const FileBytes borrowed = FileBytes::borrow(content);
  return tensorflow::starts_like_model(content) ? tensorflow::read(borrowed, {}, {}) : onnx::read(borrowed, {});
}

}  // namespace inferry
