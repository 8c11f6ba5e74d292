#include "formats/keras/model.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "formats/keras/raw_op.h"
#include "formats/keras/rules.h"

namespace inferry::keras {
namespace {

using Kind = Json::Kind;

constexpr const char* kStandIn = "__read__";

Json stand_in(size_t position) {
  Json value;
  value.set(kStandIn, {Kind::integer, static_cast<double>(position)});
  return value;
}

// [layer, call, output], and in a call of Keras 2 its keywords after them.
bool is_coordinates(const Json& value) {
  const std::vector<Json>& items = value.items;
  return value.is_list() && (items.size() == 3 || items.size() == 4) && items[0].is_text() && items[1].is_number();
}

// A class of the user's may have the name of a built-in one. Only newer files say which module it is from.
bool is_built_in(const Json& description) {
  if (!description["module"].is_text()) return description["registered_name"].is_null();
  const std::string& module = description["module"].text;
  const std::string package = module.substr(0, module.find('.'));
  return package == "keras" || package == "tf_keras" || package == "tensorflow";
}

std::string type_of(const Layer& layer, const Version& version) {
  const std::string& name = layer.class_name;
  const Json& config = layer.config;
  if (name == "TFOpLambda" || name == "SlicingOpLambda") return "tf." + config["function"].string();
  if (name == "TensorFlowOpLayer") return "tf.raw_ops." + config["node_def"]["op"].string();
  // Ops have the names of layers too, but only a layer can be trained.
  const bool is_op = version.at_least(3) && config["trainable"].is_null() && config["layers"].is_null() &&
                     name != "InputLayer" && find_rule("keras.ops." + name) != nullptr;
  return is_op ? "keras.ops." + name : name;
}

// Joins the layers of a functional model.
class Wiring {
 public:
  Wiring(Layer& model, const Version& version) : model_(model), version_(version) {
    for (int index = 0; const Layer& layer : model.inner) {
      if (!positions_.emplace(layer.name, index++).second) throw invalid("two layers are named '{}'", layer.name);
    }
  }

  void connect(std::vector<Json> nodes) {
    for (size_t index = 0; index < nodes.size(); ++index) {
      for (Json& node : nodes[index].items) model_.inner[index].calls.push_back(parse_call(std::move(node)));
    }
    for (Layer& layer : model_.inner) {
      if (layer.class_name == "TensorFlowOpLayer") unpack_raw_op(layer);
    }
    std::vector<std::string> input_keys;
    flatten(model_.config.take("input_layers"), model_.inputs, input_keys);
    flatten(model_.config.take("output_layers"), model_.outputs, model_.output_keys);
    renumber_calls();
  }

 private:
  Reference reference(const Json& coordinates) const {
    if (!is_coordinates(coordinates)) throw invalid("a tensor does not name its layer");
    const auto found = positions_.find(coordinates.items[0].text);
    if (found == positions_.end()) throw invalid("the model has no layer '{}'", coordinates.items[0].text);
    const auto index = [&](int at) {
      return static_cast<int>(std::clamp<int64_t>(coordinates.items[at].integer(), 0, INT32_MAX));
    };
    return {found->second, index(1), index(2)};
  }

  void flatten(const Json& value, std::vector<Reference>& references, std::vector<std::string>& keys,
               bool in_dictionary = false) const {
    if (!is_coordinates(value)) {
      for (const Json& item : value.items) flatten(item, references, keys, value.is_object());
      return;
    }
    references.push_back(reference(value));
    keys.push_back(in_dictionary ? value.key : "");
  }

  // Puts stand-ins in the place of tensors.
  void extract_reads(Json& value, Call& call) const {
    const bool is_keras3_tensor = value["class_name"].text == "__keras_tensor__";
    if (!is_keras3_tensor && (version_.at_least(3) || !is_coordinates(value))) {
      for (Json& item : value.items) extract_reads(item, call);
      return;
    }
    if (value.is_list() && value.items.size() == 4 && call.keywords.is_null()) call.keywords = value.items[3];
    Json replacement;
    if (value.is_list() && value.items[0].text == "_CONSTANT_VALUE") {
      replacement = std::move(value.items[2]);
    } else {
      replacement = stand_in(call.reads.size());
      call.reads.push_back(reference(is_keras3_tensor ? value["config"]["keras_history"] : value));
    }
    replacement.key = std::move(value.key);
    value = std::move(replacement);
  }

  Call parse_call(Json node) const {
    Call call;
    if (version_.at_least(3) && node.is_object()) {
      call.arguments = node.take("args").items;
      call.keywords = node.take("kwargs");
    } else {
      call.arguments.push_back(std::move(node));
    }
    for (Json& argument : call.arguments) extract_reads(argument, call);
    Json keywords = std::move(call.keywords);
    for (Json& keyword : keywords.items) extract_reads(keyword, call);
    call.keywords = std::move(keywords);
    return call;
  }

  // A nested model's own graph may count as its call 0. In Keras 2 that depends on how the model was built, but every
  // real call is read, so the lowest number tells. Keras 3 counts it among the outputs only.
  void renumber_calls() {
    std::vector<Reference*> references;
    for (Layer& layer : model_.inner) {
      for (Call& call : layer.calls) {
        for (Reference& read : call.reads) references.push_back(&read);
      }
    }
    for (Reference& output : model_.outputs) {
      if (version_.at_least(3) && model_.inner[output.layer].type == "Functional")
        output.call = std::max(output.call - 1, 0);
      references.push_back(&output);
    }
    std::vector<int> lowest(model_.inner.size(), INT32_MAX);
    for (const Reference* read : references) lowest[read->layer] = std::min(lowest[read->layer], read->call);
    for (Reference* read : references) {
      const Layer& layer = model_.inner[read->layer];
      read->call -= lowest[read->layer];
      if (read->call >= std::max<int64_t>(std::ssize(layer.calls), layer.type == "InputLayer" ? 1 : 0)) {
        throw invalid("layer '{}' is read more often than it is called", layer.name);
      }
    }
  }

  Layer& model_;
  const Version& version_;
  std::map<std::string, int> positions_;
};

// A Sequential model may leave its input to be implied by its first layer, or by what it was built on.
Layer implied_input(const Layer& model, const Json& built_on) {
  const Layer* start = &model.inner.front();
  if (start->is_model()) start = &start->inner[start->inputs.front().layer];
  const Json& first = start->config;
  Layer input{model.inner.front().name + "_input", "InputLayer", "InputLayer", find_rule("InputLayer")};
  input.config.set("batch_input_shape", built_on);
  for (const Json* shape : {&model.config["build_input_shape"], &first["batch_input_shape"]}) {
    if (shape->is_list()) input.config.set("batch_input_shape", *shape);
  }
  if (first["batch_input_shape"].is_list() && first["dtype"].is_text()) input.config.set("dtype", first["dtype"]);
  return input;
}

void chain(Layer& model, const Json& built_on) {
  if (model.inner.front().type != "InputLayer") {
    Layer input = implied_input(model, built_on);
    model.inner.insert(model.inner.begin(), std::move(input));
  }
  const int count = static_cast<int>(model.inner.size());
  for (int index = 1; index < count; ++index) {
    model.inner[index].calls.emplace_back(call_on_list(1)).reads = {{index - 1}};
  }
  model.inputs = {{0}};
  model.outputs = {{count - 1}};
  model.output_keys = {""};
}

void parse_model(Layer& model, const Json& built_on, const Version& version) {
  // Until Keras 2.2.3 a Sequential model's configuration was the list of its layers.
  Json layers = model.config.is_list() ? std::exchange(model.config, {}) : model.config.take("layers");
  if (layers.list().empty()) throw invalid("model '{}' has no layers", model.name);
  std::vector<Json> nodes;
  for (Json& description : layers.items) {
    nodes.push_back(description.take("inbound_nodes"));
    model.inner.push_back(parse_layer(std::move(description), version));
  }
  if (model.type == "Sequential") return chain(model, built_on);
  Wiring(model, version).connect(std::move(nodes));
  if (model.inputs.empty() || model.outputs.empty()) throw invalid("model '{}' has no input or no output", model.name);
}

bool holds_only_cells(const Layer& layer) {
  return layer.type != "Bidirectional" && std::ranges::all_of(layer.inner, holds_only_cells);
}

void parse_directions(Layer& layer, const Version& version) {
  layer.inner.push_back(parse_layer(layer.config.take("layer"), version));
  if (!holds_only_cells(layer.inner[0])) throw invalid("layer '{}' wraps another Bidirectional layer", layer.name);
  if (Json given = layer.config.take("backward_layer"); given.is_object()) {
    layer.inner.push_back(parse_layer(std::move(given), version));
    return;
  }
  Layer backward = layer.inner[0];
  backward.shared_id.reset();
  backward.config.set("go_backwards", {Kind::boolean, backward.config["go_backwards"].flag(false) ? 0.0 : 1.0});
  layer.inner.push_back(std::move(backward));
}

}  // namespace

Version parse_version(std::string_view text, std::string_view backend) {
  Version version{.theano = backend == "theano"};
  auto& [major, minor, patch] = version.number;
  const char* at = text.data();
  const char* end = text.data() + text.size();
  for (int* part : {&major, &minor, &patch}) {
    at = std::from_chars(at, end, *part).ptr;
    if (at != end) ++at;
  }
  if (major < 2 || major > 3) {
    throw unsupported("the file is from Keras {}, and versions 2 and 3 are supported", text)
        .with_remedy("Load the model in one of those, and save it again.");
  }
  version.in_tensorflow = text.ends_with("-tf") || version.at_least(2, 4);
  return version;
}

std::optional<size_t> read_position(const Json& value) {
  return value[kStandIn].is_null() ? std::nullopt : std::optional<size_t>(value[kStandIn].integer());
}

Call call_on_list(size_t count) {
  Json list{Kind::list};
  for (size_t position = 0; position < count; ++position) list.items.push_back(stand_in(position));
  return {.arguments = {std::move(list)}};
}

Layer parse_layer(Json description, const Version& version) {
  if (!description["class_name"].is_text()) throw invalid("a layer in the configuration has no class_name");
  Layer layer{.class_name = description["class_name"].text, .config = description.take("config")};
  layer.name = description["name"].is_text() ? description["name"].text : layer.config["name"].text;
  layer.type = type_of(layer, version);
  if (!is_built_in(description) && find_rule(layer.type) != nullptr) layer.type = "custom " + layer.type;
  layer.rule = find_rule(layer.type);
  if (description["shared_object_id"].is_number()) layer.shared_id = description["shared_object_id"].integer();

  const auto add_inner = [&](Json inner) { layer.inner.push_back(parse_layer(std::move(inner), version)); };
  if (layer.is_model()) parse_model(layer, description["build_config"]["input_shape"], version);
  if (layer.type == "Bidirectional") parse_directions(layer, version);
  if (layer.type == "TimeDistributed") add_inner(layer.config.take("layer"));
  if (layer.type == "RNN") add_inner(layer.config.take("cell"));
  if (layer.type == "StackedRNNCells") {
    for (Json cells = layer.config.take("cells"); Json & cell : cells.items) add_inner(std::move(cell));
  }
  return layer;
}

}  // namespace inferry::keras
