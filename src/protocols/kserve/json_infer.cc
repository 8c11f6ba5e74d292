#include "protocols/kserve/json_infer.h"

#include <algorithm>
#include <charconv>

#include "base/errors.h"
#include "base/json_writer.h"
#include "protocols/json_tensor.h"
#include "protocols/kserve/service.h"
#include "protocols/kserve/tensors.h"

namespace inferry::protocols::kserve {
namespace {

constexpr const char* kJsonLengthHeader = "Inference-Header-Content-Length";

// Hands `read` each entry of the object's "parameters".
void read_parameters(JsonObject& object, FunctionRef<void(std::string_view, JsonValue)> read) {
  const std::optional<JsonValue> parameters = find_field(object, "parameters");
  if (!parameters) return;
  for (simdjson::ondemand::field field : as_object(*parameters, "'parameters'")) {
    const std::string_view key = field.unescaped_key();
    check_parameter(key);
    read(key, field.value());
  }
}

// `binary` is what remains of the bytes after the JSON.
Tensor read_tensor(JsonObject& input, const std::string& name, ElementType type, std::string_view& binary, TensorBudget& budget) {
  Shape shape;
  for (const JsonValue size : as_array(require_field(input, "shape"), "'shape'")) {
    shape.push_back(as_size(size, "each size"));
  }
  std::optional<uint64_t> binary_size;
  read_parameters(input, [&](std::string_view key, JsonValue value) {
    if (key == "binary_data_size") binary_size = as_size(value, key);
  });

  if (!binary_size) {
    JsonTensor data(name, type, budget);
    data.add_row(require_field(input, "data"));
    return data.single().reshaped(shape);
  }
  if (*binary_size > binary.size()) {
    throw invalid("binary_data_size is {}, but only {} bytes remain", *binary_size, binary.size())
        .with_remedy(fmt::format("Send the bytes after the JSON, and its length in {}.", kJsonLengthHeader));
  }
  const std::string_view bytes = binary.substr(0, static_cast<size_t>(*binary_size));
  binary.remove_prefix(bytes.size());
  return decode_tensor(type, shape, bytes, budget);
}

// A body without JSON is the bytes of the model's only input.
serving::Inference read_bare_tensor(const Signature& signature, std::string_view bytes, TensorBudget& budget) {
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
  return {&signature, {{port->name, decode_tensor(port->type, shape, bytes, budget)}}};
}

size_t json_length(const HttpRequest& request, std::string_view header) {
  size_t length = 0;
  const auto [end, problem] = std::from_chars(header.data(), header.data() + header.size(), length);
  if (problem != std::errc() || end != header.data() + header.size() || length > request.body.size()) {
    throw invalid("{} is '{}', but the body has {} bytes", kJsonLengthHeader, header, request.body.size());
  }
  return length;
}

void write_data(JsonWriter& json, const std::string& name, const Tensor& tensor) {
  if (tensor.type() == ElementType::string && !std::ranges::all_of(tensor.values<std::string>(), is_utf8)) {
    throw invalid("output '{}' has bytes that are not UTF-8, which JSON cannot hold", name)
        .with_remedy("Ask for it with the parameter binary_data.");
  }
  json.field("data", tensor.reshaped({tensor.size()}));
}

class InferCall final : public RestCall {
 public:
  explicit InferCall(const WireOptions& options) : RestCall(options, "infer") {}

 private:
  void read_inputs(const serving::ServedModel& model, JsonObject& body, std::string_view signature,
                   std::string_view binary, serving::Inference& inference) {
    for (const JsonValue item : as_array(require_field(body, "inputs"), "'inputs'")) {
      JsonObject input = as_object(item, "each input");
      const std::string name(as_string(require_field(input, "name"), "'name'"));
      const ElementType datatype = parse_datatype(as_string(require_field(input, "datatype"), "'datatype'"));
      if (inference.signature == nullptr) {
        if (datatype == ElementType::string) inference.signature = item_signature(model, signature, name);
        if (inference.signature == nullptr) inference.signature = &find_signature(model, signature);
      }
      add_input(inference, name, [&] { return read_tensor(input, name, datatype, binary, budget_); });
    }
    if (!binary.empty()) throw invalid("{} bytes after the JSON belong to no input", binary.size());
    if (inference.signature == nullptr) inference.signature = &find_signature(model, signature);
  }

  serving::Inference read_body(const serving::ServedModel& model, JsonObject body, std::string_view binary) {
    if (const auto id = find_field(body, "id")) id_ = as_string(*id, "'id'");
    std::string signature;
    read_parameters(body, [&](std::string_view key, JsonValue value) {
      if (key == "binary_data_output") all_binary_ = as_bool(value, key);
      if (key == kSignatureParameter) signature = as_string(value, key);
    });
    serving::Inference inference;
    read_inputs(model, body, signature, binary, inference);
    if (const auto outputs = find_field(body, "outputs")) {
      for (const JsonValue item : as_array(*outputs, "'outputs'")) {
        JsonObject output = as_object(item, "each output");
        add_output(inference, as_string(require_field(output, "name"), "'name'"));
        read_parameters(output, [&](std::string_view key, JsonValue value) {
          if (key == "binary_data") binary_[inference.outputs.back()] = as_bool(value, key);
        });
      }
    }
    return inference;
  }

  serving::Inference read(const serving::ServedModel& model, HttpRequest& request) override {
    const auto header = request.header(kJsonLengthHeader);
    const size_t length = header ? json_length(request, *header) : request.body.size();
    serving::Inference inference;
    if (header && length == 0) {
      all_binary_ = true;
      inference = read_bare_tensor(default_signature(model), request.body, budget_);
    } else {
      const std::string_view binary = std::string_view(request.body).substr(length);
      std::string json = binary.empty() ? std::move(request.body) : request.body.substr(0, length);
      read_json(json, [&](JsonObject body) { inference = read_body(model, body, binary); });
    }
    output_order_ = output_order(inference);
    return inference;
  }

  void write(const serving::ServedModel& model, const TensorMap& outputs) override {
    JsonWriter json;
    json.begin_object().field("model_name", model.name).field("model_version", std::to_string(model.version));
    if (id_) json.field("id", *id_);
    json.key("outputs").begin_array();
    std::string bytes;
    bool any_binary = false;
    for (const std::string& name : output_order_) {
      const Tensor& tensor = outputs.at(name);
      json.begin_object().field("name", name).field("datatype", datatype_name(tensor.type()));
      json.field("shape", tensor.shape());
      if (const auto own = binary_.find(name); own == binary_.end() ? all_binary_ : own->second) {
        const size_t start = bytes.size();
        append_tensor(bytes, tensor);
        json.key("parameters").begin_object().field("binary_data_size", bytes.size() - start).end_object();
        any_binary = true;
      } else {
        write_data(json, name, tensor);
      }
      json.end_object();
    }
    response_.body = json.end_array().end_object().take();
    if (any_binary) {
      response_.content_type = "application/octet-stream";
      response_.headers.emplace_back(kJsonLengthHeader, std::to_string(response_.body.size()));
      response_.body += bytes;
    }
  }

  std::optional<std::string> id_;
  std::vector<std::string> output_order_;
  bool all_binary_ = false;
  std::map<std::string, bool> binary_;  // The outputs that say for themselves.
};

}  // namespace

std::unique_ptr<RestCall> json_infer(const WireOptions& options) { return std::make_unique<InferCall>(options); }

}  // namespace inferry::protocols::kserve
