#include "protocols/kserve/json_infer.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/json_writer.h"
#include "protocols/json_tensor.h"
#include "protocols/kserve/service.h"
#include "protocols/kserve/tensors.h"

namespace inferry::protocols::kserve {
namespace {

constexpr const char* kJsonLengthHeader = "Inference-Header-Content-Length";

// A JSON object of a few bytes becomes a tensor of hundreds.
constexpr size_t kMostInputs = 1 << 16;

// Hands `read` each of the "parameters".
void read_parameters(JsonValue parameters, FunctionRef<void(std::string_view, JsonValue)> read) {
  read_fields(as_object(parameters, "'parameters'"), [&](std::string_view key, JsonValue value) {
    check_parameter(key);
    read(key, value);
  });
}

template <class T>
const T& required(const std::optional<T>& value, std::string_view key) {
  if (!value) throw missing_key(key);
  return *value;
}

// One of the "inputs". Passing over its data takes long, so the keys are read in one go wherever their order allows.
class Input {
 public:
  // `binary` is what remains of the bytes after the JSON.
  Input(JsonObject object, std::string_view& binary, TensorBudget& budget) : budget_(budget) {
    try {
      read_fields(object, [&](std::string_view key, JsonValue value) { read_field(key, value); });
      required(name_, "name");
      required(type_, "datatype");
      required(shape_, "shape");
      if (binary_size_) {
        tensor_ = decode_tensor(*type_, *shape_, take_bytes(binary), budget_);
      } else if (!tensor_) {
        read_data(require_field(object, "data"));
      }
      tensor_ = tensor_->reshaped(*shape_);
    } catch (const Error& error) {
      throw name_ ? error.about(fmt::format("input '{}'", *name_)) : error;
    }
  }

  const std::string& name() const { return *name_; }
  const Tensor& tensor() const { return *tensor_; }

 private:
  void read_field(std::string_view key, JsonValue value) {
    if (key == "name") {
      name_ = as_string(value, "'name'");
    } else if (key == "datatype" && !type_) {
      type_ = parse_datatype(as_string(value, "'datatype'"));
    } else if (key == "shape") {
      shape_.emplace();
      for (const JsonValue size : as_array(value, "'shape'")) shape_->push_back(as_size(size, "each size"));
    } else if (key == "data" && name_ && type_) {
      read_data(value);
    } else if (key == "parameters") {
      read_parameters(value, [&](std::string_view parameter, JsonValue size) {
        if (parameter == "binary_data_size") binary_size_ = as_size(size, parameter);
      });
    }
  }

  void read_data(JsonValue value) {
    JsonTensor data(*name_, *type_, budget_);
    data.add_row(value);
    tensor_ = data.single();
  }

  std::string_view take_bytes(std::string_view& binary) const {
    if (*binary_size_ > binary.size()) {
      throw invalid("binary_data_size is {}, but only {} bytes remain", *binary_size_, binary.size())
          .with_remedy(fmt::format("Send the bytes after the JSON, and its length in {}.", kJsonLengthHeader));
    }
    const std::string_view bytes = binary.substr(0, static_cast<size_t>(*binary_size_));
    binary.remove_prefix(bytes.size());
    return bytes;
  }

  TensorBudget& budget_;
  std::optional<std::string> name_;
  std::optional<ElementType> type_;
  std::optional<Shape> shape_;
  std::optional<uint64_t> binary_size_;
  std::optional<Tensor> tensor_;
};

std::vector<Input> read_inputs(JsonValue list, std::string_view& binary, TensorBudget& budget) {
  std::vector<Input> inputs;
  for (const JsonValue item : as_array(list, "'inputs'")) {
    if (inputs.size() == kMostInputs) throw invalid("the request has more than {} inputs", kMostInputs);
    inputs.emplace_back(as_object(item, "each input"), binary, budget);
  }
  return inputs;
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
  const std::optional<size_t> length = to_number<size_t>(header);
  if (!length || length > request.body.size()) {
    throw invalid("{} is '{}', but the body has {} bytes", kJsonLengthHeader, header, request.body.size());
  }
  return *length;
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
  void read_outputs(JsonValue list) {
    for (const JsonValue item : as_array(list, "'outputs'")) {
      JsonObject output = as_object(item, "each output");
      output_order_.emplace_back(as_string(require_field(output, "name"), "'name'"));
      if (const auto parameters = find_field(output, "parameters")) {
        read_parameters(*parameters, [&](std::string_view key, JsonValue value) {
          if (key == "binary_data") binary_[output_order_.back()] = as_bool(value, key);
        });
      }
    }
  }

  serving::Inference read_body(const serving::ServedModel& model, JsonObject body, std::string_view binary) {
    std::string signature;
    std::optional<std::vector<Input>> given;
    read_fields(body, [&](std::string_view key, JsonValue value) {
      if (key == "id") id_ = as_string(value, "'id'");
      if (key == "inputs") given = read_inputs(value, binary, budget_);
      if (key == "outputs") read_outputs(value);
      if (key != "parameters") return;
      read_parameters(value, [&](std::string_view parameter, JsonValue setting) {
        if (parameter == "binary_data_output") all_binary_ = as_bool(setting, parameter);
        if (parameter == kSignatureParameter) signature = as_string(setting, parameter);
      });
    });
    const std::vector<Input>& inputs = required(given, "inputs");
    if (!binary.empty()) throw invalid("{} bytes after the JSON belong to no input", binary.size());

    const bool has_strings = !inputs.empty() && inputs.front().tensor().type() == ElementType::string;
    const Signature* const items = has_strings ? item_signature(model, signature, inputs.front().name()) : nullptr;
    serving::Inference inference{items != nullptr ? items : &find_signature(model, signature)};
    for (const Input& input : inputs) add_input(inference, input.name(), [&] { return input.tensor(); });
    for (const std::string& name : output_order_) add_output(inference, name);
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
      if (!outputs.contains(name)) continue;  // A pipeline has used it for another's answer.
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
