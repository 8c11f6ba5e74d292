#include <protozero/pbf_writer.hpp>

#include "base/errors.h"
#include "base/json_writer.h"
#include "protocols/json_tensor.h"
#include "protocols/tf_serving/examples.h"
#include "protocols/tf_serving/json_calls.h"

namespace inferry::protocols::tf_serving {
namespace {

using protozero::pbf_writer;

// A feature's type follows from how its values are spelled. The numbers are its list's in tensorflow.Feature.
enum class List : uint8_t { bytes = 1, floats = 2, integers = 3 };

List list_for(JsonValue& value) {
  if (starts_with(value, '"') || starts_with(value, '{')) return List::bytes;
  if (starts_with(value, 't') || starts_with(value, 'f')) return List::integers;
  return value.raw_json_token().find_first_of(".eENI") == std::string_view::npos ? List::integers : List::floats;
}

// Serializes a tensorflow.Feature.
class FeatureWriter {
 public:
  void add(JsonValue value) {
    const List list = list_for(value);
    if (list != list_.value_or(list)) {
      throw invalid("its values are of different types").with_remedy("Write every float with a point, as in 1.0.");
    }
    list_ = list;
    if (list == List::bytes) {
      pbf_writer(strings_).add_bytes(1, read_json_bytes(value));
    } else if (list == List::floats) {
      floats_.push_back(read_json_float(value));
    } else {
      const bool is_flag = starts_with(value, 't') || starts_with(value, 'f');
      integers_.push_back(is_flag ? static_cast<int64_t>(as_bool(value, "each value")) : read_json_integer(value));
    }
  }

  std::string finish() {
    std::string values = std::move(strings_);
    pbf_writer(values).add_packed_float(1, floats_.begin(), floats_.end());
    pbf_writer(values).add_packed_int64(1, integers_.begin(), integers_.end());
    std::string feature;
    if (list_) pbf_writer(feature).add_message(static_cast<uint32_t>(*list_), values);
    return feature;
  }

 private:
  std::optional<List> list_;
  std::string strings_;
  std::vector<float> floats_;
  std::vector<int64_t> integers_;
};

// A serialized tensorflow.Example.
std::string read_example(JsonObject features, TensorBudget& budget) {
  std::string entries;
  for (simdjson::ondemand::field field : features) {
    const std::string name(field.unescaped_key().value());
    FeatureWriter feature;
    try {
      if (JsonValue value = field.value(); starts_with(value, '[')) {
        for (const JsonValue item : as_array(value, name)) feature.add(item);
      } else {
        feature.add(value);
      }
    } catch (const Error& error) {
      throw error.about(fmt::format("feature '{}'", name));
    }
    std::string entry;
    pbf_writer(entry).add_string(1, name);
    pbf_writer(entry).add_message(2, feature.finish());
    pbf_writer(entries).add_message(1, entry);
  }
  std::string example;
  pbf_writer(example).add_message(1, entries);
  budget.charge(1, example.size() + sizeof(std::string));
  return example;
}

class ExampleCall final : public RestCall {
 public:
  ExampleCall(const WireOptions& options, std::string_view method)
      : RestCall(options, method.substr(method.rfind('/') + 1)), method_(method) {}

 private:
  serving::Inference read(const serving::ServedModel& model, HttpRequest& request) override {
    std::string signature;
    std::string context;
    std::vector<std::string> examples;
    read_json(request.body, [&](JsonObject body) {
      if (const auto name = find_field(body, "signature_name")) signature = as_string(*name, "'signature_name'");
      if (const auto shared = find_field(body, "context")) {
        context = read_example(as_object(*shared, "'context'"), budget_);
      }
      for (const JsonValue example : as_array(require_field(body, "examples"), "'examples'")) {
        examples.push_back(read_example(as_object(example, "each example"), budget_));
      }
    });
    count_ = std::ssize(examples);
    return example_inference(model, method_, signature, join_examples(context, std::move(examples), budget_), options_);
  }

  void write(const serving::ServedModel& /*model*/, const TensorMap& outputs) override {
    JsonWriter json(JsonWriter::Floats::six_digits_or_all);
    json.begin_object().key("results").begin_array();
    if (method_ == kRegress) {
      for (const float value : regression_values(outputs, count_)) json.value(value);
    } else {
      const ClassTable table(outputs, count_);
      for (int64_t example = 0; example < count_; ++example) {
        json.nested({table.classes()}, 0, 0, [&](int64_t rank) {
          json.begin_array().value(table.label(example, rank)).value(table.score(example, rank)).end_array();
        });
      }
    }
    response_.body = json.end_array().end_object().take();
  }

  std::string_view method_;
  int64_t count_ = 0;
};

}  // namespace

std::unique_ptr<RestCall> json_classify(const WireOptions& options) {
  return std::make_unique<ExampleCall>(options, kClassify);
}

std::unique_ptr<RestCall> json_regress(const WireOptions& options) {
  return std::make_unique<ExampleCall>(options, kRegress);
}

}  // namespace inferry::protocols::tf_serving
