#include "protocols/kserve/infer.h"

#include <algorithm>
#include <charconv>

#include "base/errors.h"
#include "base/json_writer.h"
#include "protocols/json_tensor.h"
#include "protocols/kserve/tensors.h"

namespace inferry::protocols::kserve {
namespace {

constexpr const char* kJsonLengthHeader = "Inference-Header-Content-Length";

struct WantedOutput {
  std::string name;
  std::optional<bool> binary;
};

struct Call {
  std::optional<std::string> id;
  TensorMap inputs;
  std::vector<WantedOutput> outputs;
  bool binary_outputs = false;
};

JsonValue require_field(JsonObject& object, std::string_view key) {
  const std::optional<JsonValue> value = find_field(object, key);
  if (!value) throw invalid("the key '{}' is missing", key);
  return *value;
}

// Hands `read` each entry of the object's "parameters".
void read_parameters(JsonObject& object, FunctionRef<void(std::string_view, JsonValue)> read) {
  const std::optional<JsonValue> parameters = find_field(object, "parameters");
  if (!parameters) return;
  for (simdjson::ondemand::field field : as_object(*parameters, "'parameters'")) {
    const std::string_view key = field.unescaped_key();
    // Ignoring these would change what the answer means.
    if (key == "shared_memory_region" || key == "classification") {
      throw unsupported("the parameter '{}' is not supported", key).with_remedy("Leave it out.");
    }
    read(key, field.value());
  }
}

// `binary` is what remains of the bytes after the JSON.
Tensor read_tensor(JsonObject& input, const std::string& name, std::string_view& binary) {
  Shape shape;
  for (const JsonValue size : as_array(require_field(input, "shape"), "'shape'")) {
    shape.push_back(as_size(size, "each size"));
  }
  const ElementType type = parse_datatype(as_string(require_field(input, "datatype"), "'datatype'"));
  std::optional<uint64_t> binary_size;
  read_parameters(input, [&](std::string_view key, JsonValue value) {
    if (key == "binary_data_size") binary_size = as_size(value, key);
  });

  if (!binary_size) {
    JsonTensor data(name, type);
    data.add_row(require_field(input, "data"));
    return data.single().reshaped(shape);
  }
  if (*binary_size > binary.size()) {
    throw invalid("binary_data_size is {}, but only {} bytes remain", *binary_size, binary.size())
        .with_remedy(fmt::format("Send the bytes after the JSON, and its length in {}.", kJsonLengthHeader));
  }
  const std::string_view bytes = binary.substr(0, static_cast<size_t>(*binary_size));
  binary.remove_prefix(bytes.size());
  return decode_tensor(type, shape, bytes);
}

Call read_call(JsonObject body, const Signature& signature, std::string_view binary) {
  Call call;
  if (const auto id = find_field(body, "id")) call.id = as_string(*id, "'id'");
  read_parameters(body, [&](std::string_view key, JsonValue value) {
    if (key == "binary_data_output") call.binary_outputs = as_bool(value, key);
  });
  for (const JsonValue item : as_array(require_field(body, "inputs"), "'inputs'")) {
    JsonObject input = as_object(item, "each input");
    const std::string name(as_string(require_field(input, "name"), "'name'"));
    serving::require_port(signature.inputs, "input", name);
    try {
      if (!call.inputs.emplace(name, read_tensor(input, name, binary)).second) throw invalid("it is given twice");
    } catch (const Error& error) {
      throw error.about(fmt::format("input '{}'", name));
    }
  }
  if (!binary.empty()) throw invalid("{} bytes after the JSON belong to no input", binary.size());

  if (const auto outputs = find_field(body, "outputs")) {
    for (const JsonValue item : as_array(*outputs, "'outputs'")) {
      JsonObject output = as_object(item, "each output");
      WantedOutput wanted{std::string(as_string(require_field(output, "name"), "'name'"))};
      serving::require_port(signature.outputs, "output", wanted.name);
      if (std::ranges::count(call.outputs, wanted.name, &WantedOutput::name) > 0) {
        throw invalid("output '{}' is asked for twice", wanted.name);
      }
      read_parameters(output, [&](std::string_view key, JsonValue value) {
        if (key == "binary_data") wanted.binary = as_bool(value, key);
      });
      call.outputs.push_back(std::move(wanted));
    }
  }
  return call;
}

// A body without JSON is the bytes of the model's only input.
Call read_bare_tensor(const Signature& signature, std::string_view bytes) {
  const Port* const port = signature.inputs.size() == 1 ? &signature.inputs.front() : nullptr;
  if (port == nullptr || !port->shape || !is_plain(port->type) || std::ranges::count(*port->shape, -1) > 1) {
    throw invalid("a bare tensor needs a model with one numeric input that has at most one open size")
        .with_remedy("Describe the inputs in JSON.");
  }
  Shape shape = *port->shape;
  if (const auto axis = static_cast<int>(std::ranges::find(shape, -1) - shape.begin()); axis < shape.rank()) {
    shape[axis] = 1;
    shape[axis] = static_cast<int64_t>(bytes.size() / size_of(port->type)) / std::max<int64_t>(shape.count(), 1);
  }
  return {.inputs = {{port->name, decode_tensor(port->type, shape, bytes)}}, .binary_outputs = true};
}

Call read_request(HttpRequest& request, const Signature& signature) {
  size_t length = request.body.size();
  if (const auto text = request.header(kJsonLengthHeader)) {
    const auto [end, problem] = std::from_chars(text->data(), text->data() + text->size(), length);
    if (problem != std::errc() || end != text->data() + text->size() || length > request.body.size()) {
      throw invalid("{} is '{}', but the body has {} bytes", kJsonLengthHeader, *text, request.body.size());
    }
    if (length == 0) return read_bare_tensor(signature, request.body);
  }
  Call call;
  const std::string_view binary = std::string_view(request.body).substr(length);
  std::string json = binary.empty() ? std::move(request.body) : request.body.substr(0, length);
  read_json(json, [&](JsonObject body) { call = read_call(body, signature, binary); });
  return call;
}

void write_data(JsonWriter& json, const std::string& name, const Tensor& tensor) {
  if (tensor.type() == ElementType::string && !std::ranges::all_of(tensor.values<std::string>(), is_utf8)) {
    throw invalid("output '{}' has bytes that are not UTF-8, which JSON cannot hold", name)
        .with_remedy("Ask for it with the parameter binary_data.");
  }
  json.field("data", tensor.reshaped({tensor.size()}));
}

HttpResponse write_reply(const serving::ServedModel& model, const Call& call, const TensorMap& outputs) {
  JsonWriter json;
  json.begin_object().field("model_name", model.name).field("model_version", std::to_string(model.version));
  if (call.id) json.field("id", *call.id);
  json.key("outputs").begin_array();
  std::string bytes;
  bool any_binary = false;
  for (const auto& [name, binary] : call.outputs) {
    const Tensor& tensor = outputs.at(name);
    json.begin_object().field("name", name).field("datatype", datatype_name(tensor.type()));
    json.field("shape", tensor.shape());
    if (binary.value_or(call.binary_outputs)) {
      const size_t start = bytes.size();
      append_tensor(bytes, tensor);
      json.key("parameters").begin_object().field("binary_data_size", bytes.size() - start).end_object();
      any_binary = true;
    } else {
      write_data(json, name, tensor);
    }
    json.end_object();
  }
  HttpResponse response{.body = json.end_array().end_object().take()};
  if (any_binary) {
    response.content_type = "application/octet-stream";
    response.headers.emplace_back(kJsonLengthHeader, std::to_string(response.body.size()));
    response.body += bytes;
  }
  return response;
}

}  // namespace

HttpResponse infer(const serving::ServedModel& model, HttpRequest& request, const RunOptions& options) {
  const Signature& signature = model.compiled.signature();
  Call call = read_request(request, signature);
  std::vector<std::string> names;
  names.reserve(call.outputs.size());
  for (const WantedOutput& output : call.outputs) names.push_back(output.name);
  if (names.empty()) {
    for (const Port& port : signature.outputs) call.outputs.push_back({port.name});
  }
  return write_reply(model, call, model.infer({&signature, call.inputs, names}, options));
}

}  // namespace inferry::protocols::kserve
