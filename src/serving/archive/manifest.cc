#include "serving/archive/manifest.h"

#include <simdjson.h>

#include "base/errors.h"
#include "base/files.h"
#include "base/function_ref.h"
#include "base/json_indent.h"
#include "base/json_writer.h"
#include "base/text_lines.h"

namespace inferry::serving {
namespace {

namespace fs = std::filesystem;
using Json = simdjson::dom::element;

constexpr uint64_t kMostJsonBytes = uint64_t{1} << 20;

void read_json_file(const fs::path& file, FunctionRef<void(Json)> read) {
  try {
    if (!fs::is_regular_file(file)) throw invalid("the file is missing").with_remedy("Add it to the model's folder.");
    if (size_of_file(file) > kMostJsonBytes) throw over_limit("it is larger than {} bytes", kMostJsonBytes);
    const std::string text = read_file(file);
    simdjson::dom::parser parser;
    Json root;
    if (parser.parse(std::string(without_byte_order_mark(text))).get(root) != simdjson::SUCCESS) {
      throw invalid("it is not valid JSON").with_remedy("Check its commas and quotes, and save it as UTF-8.");
    }
    if (!root.is_object()) throw invalid("it must hold a JSON object");
    read(root);
  } catch (const Error& error) {
    throw error.about(file.filename().string());
  }
}

// `pointer` is as in "/model/handler". Leaves `text` alone if nothing is there.
void read_text(Json root, std::string_view pointer, std::string& text) {
  Json value;
  if (root.at_pointer(pointer).get(value) != simdjson::SUCCESS || value.is_null()) return;
  if (!value.is_string() && !value.is_number()) throw invalid("'{}' must be a string", pointer.substr(1));
  text = value.is_string() ? std::string(value.get_string().value_unsafe()) : simdjson::minify(value);
}

DeclaredInput read_input(Json entry) {
  DeclaredInput input;
  simdjson::dom::array sizes;
  if (entry.is_object()) read_text(entry, "/data_name", input.name);
  if (input.name.empty() || entry["data_shape"].get(sizes) != simdjson::SUCCESS || sizes.size() == 0) {
    throw invalid("each input needs a 'data_name' and a list as its 'data_shape'");
  }
  for (const Json size : sizes) {
    if (size.get(input.shape.emplace_back()) != simdjson::SUCCESS) {
      throw invalid("the 'data_shape' of '{}' must hold whole numbers", input.name);
    }
  }
  return input;
}

void write_unless_empty(JsonWriter& json, std::string_view key, const std::string& text) {
  if (!text.empty()) json.field(key, text);
}

}  // namespace

Manifest read_manifest(const fs::path& file, Generation generation) {
  Manifest manifest{.generation = generation};
  read_json_file(file, [&](Json root) {
    const char* const section = generation == Generation::zero ? "Model" : "model";
    if (!root[section].is_object()) throw invalid("it has no '{}' entry", section);
    if (generation == Generation::zero) {
      manifest.version = "snapshot";  // What 1.x reports.
      read_text(root, "/Model/Model-Name", manifest.name);
      read_text(root, "/Model/Service", manifest.handler);
      read_text(root, "/Model/Symbol", manifest.symbol);
      read_text(root, "/Model/Parameters", manifest.parameters);
      read_text(root, "/Model/Signature", manifest.signature);
    } else {
      read_text(root, "/model/modelName", manifest.name);
      read_text(root, "/model/handler", manifest.handler);
      read_text(root, "/model/modelVersion", manifest.version);
      read_text(root, "/engine/engineName", manifest.engine);
      read_text(root, "/runtime", manifest.runtime);
    }
  });
  return manifest;
}

std::string to_json(const Manifest& manifest) {
  JsonWriter json;
  json.begin_object();
  if (manifest.generation == Generation::zero) {
    json.field("Model-Archive-Version", 0.2).field("Model-Server", 0.4).key("Engine").raw("{}");
    json.key("Model").begin_object().field("Model-Name", manifest.name).field("Model-Format", "MXNet-Symbolic");
    json.field("Symbol", manifest.symbol).field("Parameters", manifest.parameters);
    json.field("Signature", manifest.signature);
    write_unless_empty(json, "Service", manifest.handler);
  } else {
    json.field("specificationVersion", "1.0").field("runtime", manifest.runtime);
    json.key("model").begin_object().field("modelName", manifest.name);
    write_unless_empty(json, "handler", manifest.handler);
  }
  return indent_json(json.end_object().end_object().take()) + "\n";
}

std::vector<DeclaredInput> read_declared_inputs(const fs::path& file) {
  std::vector<DeclaredInput> inputs;
  read_json_file(file, [&](Json root) {
    std::string type;
    read_text(root, "/input_type", type);
    if (type != "image/jpeg" && type != "application/json") {
      throw invalid("'input_type' is '{}'", type).with_remedy("Make it image/jpeg or application/json.");
    }
    simdjson::dom::array entries;
    if (root["inputs"].get(entries) != simdjson::SUCCESS || entries.size() == 0) {
      throw invalid("'inputs' must list the model's inputs");
    }
    for (const Json entry : entries) inputs.emplace_back(read_input(entry)).is_picture = type == "image/jpeg";
  });
  return inputs;
}

}  // namespace inferry::serving
