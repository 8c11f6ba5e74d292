#include "formats/keras/keras.h"

#include "base/errors.h"
#include "base/files.h"
#include "formats/keras/archive.h"
#include "formats/keras/call.h"
#include "formats/keras/source.h"
#include "formats/keras/weights.h"

namespace inferry::keras {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNewestVersion = "3.16";

Hdf5File read_weights(const fs::path& path) try {
  return read_hdf5(FileBytes::read(path));
} catch (const Error& error) {
  throw error.about(path.string());
}

// What a file says of the Keras that saved it.
Version version_in(const Json& facts) { return parse_version(facts["keras_version"].text, facts["backend"].text); }

std::optional<Version> version_in(const Hdf5File& file) {
  const std::string* version = file.text("", "keras_version");
  const std::string* backend = file.text("", "backend");
  if (version == nullptr) return std::nullopt;
  return parse_version(*version, backend == nullptr ? "" : *backend);
}

std::shared_ptr<const Source> assemble(Json description, const Hdf5File& weights, Version version) {
  if (const std::string* backend = weights.text("", "backend")) version.theano = *backend == "theano";
  Layer model = parse_layer(std::move(description), version);
  if (!model.is_model()) {
    throw unsupported("the model is of class {}, whose layers are joined by its own code", model.type)
        .with_remedy(kSavedModelRemedy);
  }
  assign_weights(model, weights, version);
  return make_source(std::move(model), version);
}

std::shared_ptr<const Source> read_whole_hdf5(const FileBytes& bytes, const fs::path& weights) {
  const Hdf5File file = read_hdf5(bytes);
  const std::string* config = file.text("", "model_config");
  if (config == nullptr) {
    throw invalid("this HDF5 file holds no Keras architecture")
        .with_remedy(
            "If it holds weights alone, give the JSON from model.to_json() as the model, and this file as its "
            "weights.");
  }
  const Version version = version_in(file).value_or(Version{});
  if (!version.at_least(2))
    throw invalid("the file does not say which Keras saved it").with_remedy("Save it again with Keras 2 or 3.");
  if (weights.empty()) return assemble(parse_json(*config), file, version);
  return assemble(parse_json(*config), read_weights(weights), version);
}

std::shared_ptr<const Source> read_archive(const Archive& archive, const fs::path& weights) {
  const auto entry = [&](const char* name, size_t most_bytes) {
    if (std::optional<FileBytes> content = archive.read(name, most_bytes)) return std::move(*content);
    throw invalid("this zip archive has no {}, so it is not a Keras model", name)
        .with_remedy("Export a PyTorch model to ONNX, and unpack any other archive.");
  };
  Json description = parse_json(entry("config.json", kMaxJsonBytes).view());
  const Version version = version_in(parse_json(entry("metadata.json", kMaxJsonBytes).view()));
  return assemble(std::move(description),
                  weights.empty() ? read_hdf5(entry("model.weights.h5", SIZE_MAX)) : read_weights(weights), version);
}

fs::path weights_beside(const fs::path& file) {
  const std::string stem = file.stem().string();
  if (!file.empty()) {
    for (const std::string& name : {stem + ".weights.h5", stem + ".h5", stem + ".hdf5", stem + "_weights.h5"}) {
      if (std::error_code ignored; fs::exists(file.parent_path() / name, ignored))
        return path_inside(file.parent_path(), name);
    }
  }
  throw not_found("this is a Keras architecture without its weights")
      .with_remedy("Name their .h5 file with the weights option.");
}

std::shared_ptr<const Source> read_architecture(std::string_view text, const fs::path& file, const fs::path& weights) {
  Json description = parse_json(text);
  if (!description["class_name"].is_text() || description["config"].is_null()) {
    throw invalid("this JSON file is not a Keras architecture").with_remedy("Give the model's own file.");
  }
  const Hdf5File found = read_weights(weights.empty() ? weights_beside(file) : weights);
  // Keras 3 writes its version in neither file.
  const Version version = description["keras_version"].is_text()
                              ? version_in(description)
                              : version_in(found).value_or(parse_version(kNewestVersion, ""));
  return assemble(std::move(description), found, version);
}

}  // namespace

std::shared_ptr<const Source> read(const fs::path& file, const fs::path& weights) {
  if (read_file_head(file, kZipSignature.size()) == kZipSignature) return read_archive(Archive::open(file), weights);
  const FileBytes bytes = FileBytes::read(file);
  if (bytes.view().starts_with(kHdf5Signature)) return read_whole_hdf5(bytes, weights);
  return read_architecture(bytes.view(), file, weights);
}

std::shared_ptr<const Source> read_from_memory(std::string_view bytes) {
  if (bytes.starts_with(kHdf5Signature)) return read_whole_hdf5(FileBytes::borrow(bytes), {});
  if (bytes.starts_with(kZipSignature)) return read_archive(Archive::in_memory(bytes), {});
  return read_architecture(bytes, {}, {});
}

}  // namespace inferry::keras
