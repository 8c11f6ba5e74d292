#include <algorithm>
#include <cstring>

#include "base/base64.h"
#include "base/errors.h"
#include "base/json_writer.h"
#include "protocols/json_tensor.h"
#include "protocols/tf_serving/json_calls.h"
#include "protocols/tf_serving/service.h"

namespace inferry::protocols::tf_serving {
namespace {

enum class Form { rows, columns };

// Reads a signature's inputs from each of the instances, or from the one value of the columnar form.
class InputReader {
 public:
  InputReader(const Signature& signature, Form form, TensorBudget& budget)
      : signature_(signature), ports_(signature.inputs), form_(form) {
    tensors_.reserve(ports_.size());
    for (const Port& port : ports_) tensors_.emplace_back(port.name, port.type, budget);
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
      if (tensors_[i].rows() == rows_ || (tensors_[i].rows() == 0 && signature_.defaults.contains(ports_[i].name))) {
        continue;
      }
      throw invalid("input '{}' is {}{}", ports_[i].name, tensors_[i].rows() < rows_ ? "missing" : "given twice",
                    form_ == Form::rows ? fmt::format(" in or before instance {}", rows_ - 1) : "")
          .with_remedy(advice());
    }
  }

  TensorMap finish() const {
    if (rows_ == 0) throw invalid("'instances' is empty").with_remedy("Send at least one.");
    TensorMap inputs;
    for (size_t i = 0; i < ports_.size(); ++i) {
      if (tensors_[i].rows() == 0) continue;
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

  const Signature& signature_;
  const std::vector<Port>& ports_;
  Form form_;
  std::vector<JsonTensor> tensors_;
  int64_t rows_ = 0;
};

// If the first value in or below `value` is a string: the name of the input that it is under, or empty.
// The parser cannot look ahead, so this reads the body's own text, which ends in a zero.
std::optional<std::string_view> first_string_input(JsonValue& value) {
  std::string_view input;
  for (const char* next = value.raw_json_token().data();;) {
    next += std::strspn(next, "[{ \t\r\n");
    if (*next != '"') return std::nullopt;
    const std::string_view text(next + 1, std::strcspn(next + 1, "\""));
    if (next[1 + text.size()] == '\0') return std::nullopt;
    next += text.size() + 2;
    next += std::strspn(next, " \t\r\n");
    if (*next++ != ':' || text == "b64") return input;
    input = text;
  }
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

class PredictCall final : public RestCall {
 public:
  explicit PredictCall(const WireOptions& options) : RestCall(options, "predict") {}

 private:
  const Signature& named_signature(const serving::ServedModel& model, std::string_view name) const {
    const Signature* const signature = find_signature(model, name, Status::invalid_argument);
    if (signature == nullptr) throw invalid("Serving signature name: \"{}\" not found in signature def", name);
    if (options_.check_method_names) require_predict_method(*signature);
    return *signature;
  }

  serving::Inference read_inputs(const serving::ServedModel& model, std::string_view name, JsonValue value) {
    const Signature* signature = nullptr;
    if (const auto input = model.pipeline ? first_string_input(value) : std::nullopt) {
      // A name with escapes in it is left for the parser to check.
      signature = item_signature(model, name, input->find('\\') == std::string_view::npos ? *input : "");
    }
    if (signature == nullptr) signature = &named_signature(model, name);
    InputReader reader(*signature, form_, budget_);
    if (form_ == Form::rows) {
      for (const JsonValue instance : as_array(value, "'instances'")) reader.add(instance);
    } else {
      reader.add(value);
    }
    return {signature, reader.finish()};
  }

  serving::Inference read_body(const serving::ServedModel& model, JsonObject body) {
    const auto as_name = [](JsonValue value) {
      return excerpt(value) == "null" ? std::string_view() : as_string(value, "'signature_name'");
    };
    // The signature gives the types, so it is needed first, wherever it stands. With no choice, that search is saved.
    const bool has_choice = model.compiled.signatures().size() != 1;
    std::string name;
    if (has_choice) {
      if (const auto given = find_field(body, "signature_name")) name = as_name(*given);
      body.reset().value();
    }
    serving::Inference inference;
    int forms = 0;
    for (simdjson::ondemand::field field : body) {
      if (!has_choice && field.key() == "signature_name") named_signature(model, as_name(field.value()));
      const bool in_rows = field.key() == "instances";
      if ((!in_rows && field.key() != "inputs") || ++forms > 1) continue;
      form_ = in_rows ? Form::rows : Form::columns;
      inference = read_inputs(model, name, field.value());
    }
    if (forms != 1) {
      throw invalid("the request needs exactly one of the keys 'instances' and 'inputs'")
          .with_remedy("Send a list of rows as 'instances', or whole tensors as 'inputs'.");
    }
    return inference;
  }

  serving::Inference read(const serving::ServedModel& model, HttpRequest& request) override {
    serving::Inference inference;
    read_json(request.body, [&](JsonObject body) { inference = read_body(model, body); });
    return inference;
  }

  void write(const serving::ServedModel& /*model*/, const TensorMap& outputs) override {
    JsonWriter json(JsonWriter::Floats::six_digits_or_all);
    json.begin_object();
    if (form_ == Form::rows) {
      json.key("predictions").nested({count_rows(outputs)}, 0, 0, [&](int64_t row) {
        write_outputs(json, outputs, row);
      });
    } else {
      write_outputs(json.key("outputs"), outputs);
    }
    response_.body = json.end_object().take();
  }

  // Answers are JSON already, and keep their outputs' names.
  void write_answers(const serving::ServedModel& /*model*/, std::span<const Answers> answers) override {
    JsonWriter json;
    json.begin_object();
    if (form_ == Form::rows) {
      json.key("predictions").begin_array();
      for (const Answers& item : answers) json.raw(to_json(item));
      json.end_array();
    } else {
      json.key("outputs").begin_object();
      for (const auto& output : answers.front()) {
        json.key(output.first).begin_array();
        for (const Answers& item : answers) json.raw(to_json(item.at(output.first)));
        json.end_array();
      }
      json.end_object();
    }
    response_.body = json.end_object().take();
  }

  Form form_ = Form::rows;
};

}  // namespace

std::unique_ptr<RestCall> json_predict(const WireOptions& options) { return std::make_unique<PredictCall>(options); }

}  // namespace inferry::protocols::tf_serving
