#include "formats/keras/call.h"

#include <algorithm>
#include <utility>

#include "formats/keras/rules.h"
#include "ops/numbers.h"
#include "ops/rules.h"

namespace inferry::keras {
namespace {

bool is_array(const Json& value) {
  return value["class_name"].text == "__numpy__" || value["class_name"].text == "__tensor__";
}

// Numbers without the wrapping of an array.
const Json& content_of(const Json& value) {
  if (is_array(value)) return value["config"]["value"];
  return value["type"].text == "ndarray" ? value["value"] : value;
}

void append_numbers(const Json& value, const Shape& shape, int axis, std::vector<const Json*>& numbers) {
  if (axis == shape.rank()) return numbers.push_back(&value);
  if (std::ssize(value.list()) != shape[axis]) throw invalid("the rows of a constant differ in length");
  for (const Json& item : value.items) append_numbers(item, shape, axis + 1, numbers);
}

Tensor literal(const Json& value, std::optional<ElementType> type) {
  Shape shape;
  for (const Json* first = &value; first->is_list(); first = first->items.data()) {
    shape.push_back(std::ssize(first->items));
    if (first->items.empty()) break;
  }
  std::vector<const Json*> numbers;
  append_numbers(value, shape, 0, numbers);
  if (!type) {
    const auto any = [&](Json::Kind kind) {
      return std::ranges::any_of(numbers, [&](const Json* n) { return n->kind == kind; });
    };
    type = any(Json::Kind::boolean) ? ElementType::boolean : ElementType::i32;
    if (any(Json::Kind::real)) type = ElementType::f32;
  }
  Tensor tensor(*type, shape);
  visit_type(*type, [&]<class T>() {
    if constexpr (is_plain(element_type_of<T>())) {
      std::ranges::transform(numbers, tensor.data<T>(), [](const Json* number) { return convert<T>(number->real()); });
    } else {
      throw unsupported("constants that are strings are not supported").with_remedy(kSavedModelRemedy);
    }
  });
  return tensor;
}

bool is_switched_off(const Json& value) {
  return value.is_null() || (value.kind == Json::Kind::boolean && value.number == 0);
}

bool does_not_change_answers(std::string_view key) {
  static const auto names = words(
      "name trainable dtype autocast dynamic batch_input_shape input_shape input_length seed dropout recurrent_dropout "
      "implementation unroll unit_forget_bias use_cudnn lora_rank lora_alpha enable_caching_device function");
  return key.ends_with("_initializer") || key.ends_with("_regularizer") || key.ends_with("_constraint") ||
         std::ranges::find(names, key) != names.end();
}

std::string_view first_name(Key key) { return key.names.substr(0, key.names.find(' ')); }

}  // namespace

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

ElementType parse_type(const Json& dtype) {
  std::string_view name = dtype.is_text() ? dtype.text : dtype["config"]["name"].string();
  if (name.starts_with("mixed_")) return ElementType::f32;
  if (const std::optional<ElementType> type = parse_element_type(name); type && type != ElementType::list) return *type;
  throw unsupported("the type '{}' is not supported", name).with_remedy("Save the model with float32 weights.");
}

ElementType widened(ElementType type) { return is_float(type) && !is_real(type) ? ElementType::f32 : type; }

LayerCall::LayerCall(Import& import, const Layer& layer, const Call& call, Flows reads)
    : import_(import), layer_(layer), call_(call), reads_(std::move(reads)) {
  if (layer.is_op()) return;
  for (Flow& read : reads_) read.mask = import.unmasked.contains(read.value) ? Value{} : read.mask;
  inputs_ = flows(find({"inputs sequences query x", 0}));
  const Json& dtype = layer.config["dtype"];
  if (layer.is_model()) return;
  const bool has_f64_input = !inputs_.empty() && inputs_[0].value && inputs_[0].value.element() == ElementType::f64;
  if (dtype.is_null() ? has_f64_input : parse_type(dtype) == ElementType::f64) compute_type_ = ElementType::f64;
  for (Flow& flow : inputs_) {
    if (flow.value && is_float(flow.value.element())) flow.value = cast(import.builder, flow.value, compute_type_);
  }
}

Value LayerCall::input(size_t index) const {
  if (index >= inputs_.size() || !inputs_[index].value) throw invalid("it has too few inputs");
  return inputs_[index].value;
}

Value LayerCall::real_input() const { return cast(import_.builder, input(), compute_type_); }

Value LayerCall::mask(size_t index) {
  if (const Flows given = flows(find("mask")); index < given.size() && given[index].value) {
    return cast(import_.builder, given[index].value, ElementType::boolean);
  }
  return index < inputs_.size() ? inputs_[index].mask : Value{};
}

Value LayerCall::weight(const Dims& dims) {
  if (next_weight_ == layer_.weights.size()) throw invalid("it has too few weights");
  const Tensor& tensor = layer_.weights[next_weight_++];
  if (!std::ranges::equal(dims, tensor.shape(),
                          [](const Dim& wanted, int64_t size) { return !differs(wanted, size); })) {
    Shape wanted;
    for (const Dim& dim : dims) wanted.push_back(dim.fixed().value_or(-1));
    throw invalid("weight {} has shape {}, where {} is needed", next_weight_, to_string(tensor.shape()),
                  to_string(wanted))
        .with_remedy("Check the input's shape, and that the weights were saved from this model.");
  }
  Builder& b = import_.builder;
  Value& value = import_.weights[&tensor];
  if (!value) value = import_.types_only ? b.input(Type::of_shape(tensor)) : b.constant(tensor);
  return cast(b, value, compute_type_);
}

const Json& LayerCall::find(Key key) {
  const Json* found = &call_.keywords[""];
  if (key.position >= 0 && key.position < std::ssize(call_.arguments)) found = &call_.arguments[key.position];
  for (const Json* place : {&call_.keywords, &layer_.config}) {
    for (const std::string_view name : words(key.names)) {
      const Json& value = (*place)[name];
      read_.insert(&value);
      if (found->is_null()) found = &value;
    }
  }
  return *found;
}

const Json& LayerCall::require(Key key) {
  if (const Json& value = find(key); !value.is_null()) return value;
  throw unsupported("it has no '{}', so it is not the built-in {}", first_name(key), layer_.type)
      .with_remedy(kSavedModelRemedy);
}

void LayerCall::ignore(const char* names) { find(names); }

double LayerCall::real(Key key, std::optional<double> fallback) {
  return fallback && !has(key) ? *fallback : content_of(require(key)).real();
}

int64_t LayerCall::integer(Key key, std::optional<int64_t> fallback) {
  if (fallback && !has(key)) return *fallback;
  require(key);
  const Integers values = integers(key);
  if (values.size() != 1) throw invalid("'{}' must be one number", first_name(key));
  return values.front();
}

int64_t LayerCall::count(Key key, std::optional<int64_t> fallback) {
  const int64_t value = integer(key, fallback);
  if (value < 1 || value > INT32_MAX) throw invalid("'{}' cannot be {}", first_name(key), value);
  return value;
}

std::string LayerCall::text(Key key, const char* fallback) {
  return fallback != nullptr && !has(key) ? fallback : require(key).string();
}

Integers LayerCall::integers(Key key) {
  if (!has(key)) return {};
  return to_integers(
      import_.builder.require_constant(tensor(find(key), ElementType::i64), fmt::format("'{}'", first_name(key))));
}

Integers LayerCall::repeated(Key key, size_t length, int64_t least) {
  Integers values = has(key) ? integers(key) : Integers{least};
  if (values.size() == 1) values.resize(length, values.front());
  if (values.size() != length)
    throw invalid("'{}' needs {} numbers, but has {}", first_name(key), length, values.size());
  for (const int64_t value : values) {
    if (value < least || value > INT32_MAX) throw invalid("'{}' cannot hold {}", first_name(key), value);
  }
  return values;
}

bool LayerCall::channels_first() {
  const std::string format = text("data_format", "channels_last");
  if (format != "channels_first" && format != "channels_last") refuse("data_format");
  return format == "channels_first";
}

void LayerCall::refuse(Key key) {
  const Json& value = find(key);
  throw unsupported("{} {} is not supported", first_name(key),
                    value.is_text() ? "'" + value.text + "'" : "as it is set here")
      .with_remedy(kSavedModelRemedy);
}

Flows LayerCall::flows(const Json& argument) const {
  if (const std::optional<size_t> position = read_position(argument)) {
    if (*position >= reads_.size()) throw invalid("an argument names no tensor");
    return {reads_[*position]};
  }
  if (argument.is_number() || is_array(argument)) return {{tensor(argument)}};
  Flows all;
  for (const Json& item : argument.items) {
    const Flows part = item.is_null() ? Flows(1) : flows(item);
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

Value LayerCall::tensor(const Json& argument, std::optional<ElementType> type) const {
  Builder& b = import_.builder;
  if (read_position(argument)) return flows(argument).front().value;
  if (is_array(argument) && !type) type = widened(parse_type(argument["config"]["dtype"]));
  const Json& content = content_of(argument);
  const auto holds_tensor = [](const auto& self, const Json& value) -> bool {
    return value.is_object() || std::ranges::any_of(value.items, [&](const Json& item) { return self(self, item); });
  };
  if (!content.is_list() || !holds_tensor(holds_tensor, content)) return b.constant(literal(content, type));
  Values rows;
  for (const Json& item : content.items) {
    const Value row = tensor(item, type);
    rows.push_back(unsqueeze(b, cast(b, row, type.value_or(row.element())), {0}));
  }
  return concat(b, rows, 0);
}

void LayerCall::require_inference() const {
  if (!import_.training) return;
  throw unsupported("it is called with training=True")
      .with_remedy("Build the model without that argument, and save it again.");
}

void LayerCall::require_all_read() const {
  for (const Json* place : {&call_.keywords, &layer_.config}) {
    for (const Json& value : place->items) {
      if (read_.contains(&value) || is_switched_off(value) || does_not_change_answers(value.key)) continue;
      if (value.key == "training" || value.key == "mask") continue;
      throw unsupported("its setting '{}' is not supported", value.key).with_remedy(kSavedModelRemedy);
    }
  }
}

Flows apply(Import& import, const Layer& layer, const Call& call, Flows reads) {
  Builder& b = import.builder;
  const Origin outer = b.origin();
  const Origin origin{layer.name, "Keras " + layer.class_name};
  b.set_origin(origin);
  try {
    if (--import.calls_left < 0) throw over_limit("the nested models expand to too many layers");
    const bool outer_training = std::exchange(import.training, call.keywords["training"].flag(import.training));
    LayerCall use(import, layer, call, std::move(reads));
    if (layer.config["dropout"].number > 0 || layer.config["recurrent_dropout"].number > 0) use.require_inference();
    const Rule& rule = *layer.rule;
    Flows outputs = rule.several != nullptr ? rule.several(b, use) : Flows{{rule.one(b, use)}};
    if (rule.masks == Masks::kept || (rule.masks == Masks::kept_by_keras3 && import.version.at_least(3))) {
      outputs.front().mask = use.mask();
    }
    use.require_all_read();
    import.training = outer_training;
    b.set_origin(outer);
    return outputs;
  } catch (const NeedsSpecialization&) {
    throw;
  } catch (const Error& error) {
    throw error.about(to_string(origin));
  }
}

}  // namespace inferry::keras
