#include "formats/onnx/node.h"

#include "formats/onnx/rules.h"

namespace inferry::onnx {
namespace {

Error wrong_attribute(std::string_view name, const char* kind) {
  return invalid("attribute '{}' must be given, as {}", name, kind);
}

template <class T>
T single(const AttributeProto* attribute, std::vector<T> AttributeProto::* field, std::optional<T> fallback,
         std::string_view name, const char* kind) {
  if (attribute == nullptr && fallback) return *fallback;
  if (attribute == nullptr || (attribute->*field).size() != 1) throw wrong_attribute(name, kind);
  return (attribute->*field).front();
}

template <class T>
std::vector<T> several(const AttributeProto* attribute, std::vector<T> AttributeProto::* field, const char* kind) {
  if (attribute == nullptr) return {};
  const size_t values = attribute->integers.size() + attribute->reals.size() + attribute->texts.size();
  if (values != (attribute->*field).size() || attribute->tensor) throw wrong_attribute(attribute->name, kind);
  return attribute->*field;
}

}  // namespace

Value unrounded(Builder& b, Value x) {
  const bool was_rounded = is_half(x) && x.made_by<Cast>() != nullptr && x.operand(0).element() == ElementType::f32;
  return was_rounded ? x.operand(0) : widened(b, x);
}

OnnxNode::OnnxNode(Builder& builder, Scope& scope, const NodeProto& proto)
    : NodeInputs(builder), scope_(scope), proto_(proto), attribute_read_(proto.attributes.size()) {}

Values OnnxNode::import() {
  const Rule& rule = *proto_.rule;
  Values outputs = rule.apply(builder(), *this);
  require_all_read();
  const Value first = input_count() > 0 ? scope_.find(proto_.inputs.front()) : Value{};
  if (rule.halves == Halves::kept || !is_half(first)) return outputs;
  for (Value& output : outputs) {
    if (output.element() == ElementType::f32) output = cast(builder(), output, first.element());
  }
  return outputs;
}

void OnnxNode::require_all_read() const {
  for (size_t index = 0; index < attribute_read_.size(); ++index) {
    const AttributeProto& attribute = proto_.attributes[index];
    if (attribute_read_[index] || scope_.resolve(attribute) == nullptr) continue;
    throw unsupported("attribute '{}' is not supported in opset {}", attribute.name, opset())
        .with_remedy("Export the model without it, or with another opset.");
  }
  for (int index = inputs_read_; index < input_count(); ++index) {
    if (scope_.find(proto_.inputs[index])) throw invalid("it has {} inputs, which is too many", input_count());
  }
}

Value OnnxNode::argument(int index) {
  inputs_read_ = std::max(inputs_read_, index + 1);
  if (index >= input_count()) return {};
  const Value value = scope_.find(proto_.inputs[index]);
  return proto_.rule->halves == Halves::kept ? value : unrounded(builder(), value);
}

Value OnnxNode::optional_input(int index) {
  const Value value = argument(index);
  if (value && !value.type().is_tensor()) throw invalid("input {} is a sequence, where a tensor is needed", index);
  return value;
}

Value OnnxNode::any_input(int index) {
  const Value value = argument(index);
  if (!value) throw invalid("input {} is missing", index);
  return value;
}

Value OnnxNode::input(int index) {
  const Value value = optional_input(index);
  return value ? value : any_input(index);
}

Values OnnxNode::inputs() {
  Values values{input(0)};
  for (int index = 1; index < input_count(); ++index) values.push_back(input(index));
  return values;
}

std::optional<Integers> OnnxNode::attribute_or_input(std::string_view name, int index) {
  if (has(name)) return integers(name);
  if (!optional_input(index)) return std::nullopt;
  return constant_integers(index, fmt::format("the {}", name));
}

const AttributeProto* OnnxNode::find(std::string_view name) {
  const auto found = std::ranges::find(proto_.attributes, name, &AttributeProto::name);
  if (found == proto_.attributes.end()) return nullptr;
  attribute_read_[found - proto_.attributes.begin()] = true;
  return scope_.resolve(*found);
}

int64_t OnnxNode::integer(std::string_view name, std::optional<int64_t> fallback) {
  return single(find(name), &AttributeProto::integers, fallback, name, "an integer");
}

bool OnnxNode::flag(std::string_view name, bool fallback) {
  const int64_t value = integer(name, fallback ? 1 : 0);
  if (value != 0 && value != 1) throw invalid("attribute '{}' must be 0 or 1, not {}", name, value);
  return value == 1;
}

int64_t OnnxNode::count(std::string_view name, std::optional<int64_t> fallback) {
  const int64_t value = integer(name, fallback);
  if (value < 1 || value > INT32_MAX) throw invalid("attribute '{}' cannot be {}", name, value);
  return value;
}

int OnnxNode::axis(std::string_view name, int rank, std::optional<int64_t> fallback) {
  return normalize_axis(integer(name, fallback), rank);
}

float OnnxNode::real(std::string_view name, std::optional<float> fallback) {
  return single(find(name), &AttributeProto::reals, fallback, name, "a float");
}

std::string OnnxNode::text(std::string_view name, const char* fallback) {
  const std::optional<std::string> otherwise =
      fallback != nullptr ? std::optional<std::string>(fallback) : std::nullopt;
  return single(find(name), &AttributeProto::texts, otherwise, name, "a string");
}

Integers OnnxNode::integers(std::string_view name) {
  return several(find(name), &AttributeProto::integers, "integers");
}

std::vector<float> OnnxNode::reals(std::string_view name) {
  return several(find(name), &AttributeProto::reals, "floats");
}

std::vector<std::string> OnnxNode::texts(std::string_view name) {
  return several(find(name), &AttributeProto::texts, "strings");
}

const Tensor& OnnxNode::tensor(std::string_view name) {
  const AttributeProto* attribute = find(name);
  if (attribute == nullptr || !attribute->tensor) throw wrong_attribute(name, "a tensor");
  return attribute->tensor->get();
}

const GraphProto& OnnxNode::graph(std::string_view name) {
  const AttributeProto* attribute = find(name);
  if (attribute == nullptr || !attribute->graph) throw wrong_attribute(name, "a graph");
  return *attribute->graph;
}

void OnnxNode::refuse_value(std::string_view name, const std::string& value) {
  throw unsupported("attribute '{}' is '{}', which is not supported", name, value);
}

}  // namespace inferry::onnx
