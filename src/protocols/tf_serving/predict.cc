#include "protocols/tf_serving/predict.h"

#include <algorithm>

#include "base/base64.h"
#include "base/errors.h"
#include "base/json_writer.h"
#include "protocols/json_tensor.h"

namespace inferry::protocols::tf_serving {
namespace {

enum class Form { rows, columns };

struct Call {
  const Signature* signature = nullptr;
  Form form = Form::rows;
  TensorMap inputs;
};

const Signature& find_signature(const CompiledModel& model, std::optional<JsonValue> given) {
  const std::string_view name = given && excerpt(*given) != "null" ? as_string(*given, "'signature_name'") : "";
  const std::vector<Signature>& all = model.signatures();
  if (!name.empty() && std::ranges::find(all, name, &Signature::name) == all.end()) {
    throw invalid("Serving signature name: \"{}\" not found in signature def", name);
  }
  try {
    return model.signature(name);
  } catch (const Error& error) {
    throw invalid("{}", error.cause()).with_remedy(error.remedy());
  }
}

// Reads a signature's inputs from each of the instances, or from the one value of the columnar form.
class InputReader {
 public:
  InputReader(const std::vector<Port>& ports, Form form) : ports_(ports), form_(form) {
    for (const Port& port : ports) tensors_.emplace_back(port.name, port.type);
  }

  void add(JsonValue value) {
    if (starts_with(value, '{')) {
      for (simdjson::ondemand::field field : value.get_object()) {
        const std::string_view name = field.unescaped_key();
        add_named(name, field.value());
      }
    } else if (tensors_.size() == 1) {
      tensors_.front().add_row(value);
    } else {
      throw invalid("the model has {} inputs, so each needs its name", ports_.size()).with_remedy(advice());
    }
    ++rows_;
    for (size_t i = 0; i < ports_.size(); ++i) {
      if (tensors_[i].rows() == rows_) continue;
      throw invalid("input '{}' is {}{}", ports_[i].name, tensors_[i].rows() < rows_ ? "missing" : "given twice",
                    form_ == Form::rows ? fmt::format(" in instance {}", rows_ - 1) : "")
          .with_remedy(advice());
    }
  }

  TensorMap finish() const {
    if (rows_ == 0) throw invalid("'instances' is empty").with_remedy("Send at least one.");
    TensorMap inputs;
    for (size_t i = 0; i < ports_.size(); ++i) {
      inputs.emplace(ports_[i].name, form_ == Form::rows ? tensors_[i].stacked() : tensors_[i].single());
    }
    return inputs;
  }

 private:
  void add_named(std::string_view name, JsonValue value) {
    const auto port = std::ranges::find(ports_, name, &Port::name);
    if (port != ports_.end()) {
      tensors_[static_cast<size_t>(port - ports_.begin())].add_row(value);
    } else if (name == "b64" && tensors_.size() == 1) {
      tensors_.front().add_base64_row(value);
    } else if (form_ == Form::rows) {  // The columnar form ignores other keys.
      serving::require_port(ports_, "input", name);
    }
  }

  std::string advice() const {
    return fmt::format("Send an object with the keys {}.", quoted_names(ports_, [](const Port& p) { return p.name; }));
  }

  const std::vector<Port>& ports_;
  Form form_;
  std::vector<JsonTensor> tensors_;
  int64_t rows_ = 0;
};

Call read_call(const CompiledModel& model, JsonObject body) {
  // The signature gives the types, so it is needed first, wherever it stands. With no choice, that search is saved.
  const bool has_choice = model.signatures().size() != 1;
  Call call{.signature = &find_signature(model, has_choice ? find_field(body, "signature_name") : std::nullopt)};
  if (has_choice) body.reset().value();

  int forms = 0;
  for (simdjson::ondemand::field field : body) {
    if (!has_choice && field.key() == "signature_name") find_signature(model, field.value());
    const bool in_rows = field.key() == "instances";
    if ((!in_rows && field.key() != "inputs") || ++forms > 1) continue;
    call.form = in_rows ? Form::rows : Form::columns;
    InputReader reader(call.signature->inputs, call.form);
    if (in_rows) {
      for (const JsonValue instance : as_array(field.value(), "'instances'")) reader.add(instance);
    } else {
      reader.add(field.value());
    }
    call.inputs = reader.finish();
  }
  if (forms != 1) {
    throw invalid("the request needs exactly one of the keys 'instances' and 'inputs'")
        .with_remedy("Send a list of rows as 'instances', or whole tensors as 'inputs'.");
  }
  return call;
}

// Writes the part of an output that starts at position `first`, from `axis` on.
void write_values(JsonWriter& json, const TensorMap::value_type& output, int axis, int64_t first) {
  const Tensor& tensor = output.second;
  const bool binary = output.first.ends_with("_bytes");
  json.nested(tensor.shape(), axis, first, [&](int64_t position) {
    // A JSON string cannot hold other bytes than UTF-8, whatever the output is named.
    if (tensor.type() == ElementType::string && (binary || !is_utf8(tensor.data<std::string>()[position]))) {
      json.begin_object().field("b64", encode_base64(tensor.data<std::string>()[position])).end_object();
    } else {
      json.element(tensor, position);
    }
  });
}

// A lone output goes without its name. Without a row, the outputs are written whole.
void write_outputs(JsonWriter& json, const TensorMap& outputs, std::optional<int64_t> row = std::nullopt) {
  const bool named = outputs.size() != 1;
  if (named) json.begin_object();
  for (const auto& output : outputs) {
    if (named) json.key(output.first);
    const Shape& shape = output.second.shape();
    write_values(json, output, row ? 1 : 0, row ? *row * shape.count(1, shape.rank()) : 0);
  }
  if (named) json.end_object();
}

int64_t count_rows(const TensorMap& outputs) {
  std::optional<int64_t> rows;
  for (const auto& [name, tensor] : outputs) {
    if (tensor.rank() == 0 || tensor.dim(0) != rows.value_or(tensor.dim(0))) {
      throw invalid("output '{}' of shape {} does not have one row for each prediction", name,
                    to_string(tensor.shape()))
          .with_remedy("Send 'inputs' in place of 'instances'.");
    }
    rows = tensor.dim(0);
  }
  return rows.value_or(0);
}

}  // namespace

HttpResponse predict(const serving::ServedModel& model, HttpRequest& request, const RunOptions& options) {
  Call call;
  read_json(request.body, [&](JsonObject body) { call = read_call(model.compiled, body); });
  const TensorMap outputs = model.infer({call.signature, call.inputs}, options);

  JsonWriter json(JsonWriter::Floats::six_digits_or_all);
  json.begin_object();
  if (call.form == Form::rows) {
    json.key("predictions").nested({count_rows(outputs)}, 0, 0, [&](int64_t row) {
      write_outputs(json, outputs, row);
    });
  } else {
    write_outputs(json.key("outputs"), outputs);
  }
  return {.body = json.end_object().take()};
}

}  // namespace inferry::protocols::tf_serving
