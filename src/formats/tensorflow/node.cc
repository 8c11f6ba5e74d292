#include "formats/tensorflow/node.h"

#include "formats/tensorflow/core_rules.h"
#include "formats/tensorflow/tensors.h"

namespace inferry::tensorflow {
namespace {

using Kind = AttributeKind;

constexpr auto kHints =
    std::to_array<std::string_view>({"N", "grad_a", "grad_b", "grad_x", "grad_y", "use_cudnn_on_gpu"});

Attribute checked(std::optional<std::string_view> message, std::string_view name, Kind kind, bool is_list) {
  if (!message && is_list) return {};
  Attribute attribute = parse_attribute(message.value_or(""));
  if (attribute.kind == Kind::placeholder) throw unsupported("attribute '{}' is left to the function's caller", name);
  const bool fits = is_list ? attribute.kind.value_or(kind) == kind : attribute.kind == kind && attribute.size() == 1;
  if (!fits) throw invalid("attribute '{}' is missing or of the wrong kind", name);
  return attribute;
}

Attribute one(std::optional<std::string_view> message, std::string_view name, Kind kind) {
  return checked(message, name, kind, /*is_list=*/false);
}

Attribute list(std::optional<std::string_view> message, std::string_view name, Kind kind) {
  return checked(message, name, kind, /*is_list=*/true);
}

}  // namespace

TfNode::TfNode(Builder& builder, Scope& scope, const NodeDef& def, Halves halves)
    : NodeInputs(builder), scope_(scope), def_(def), halves_(halves), attribute_read_(def.attributes.size()) {}

std::string_view TfNode::op() const { return def_.op; }
int TfNode::input_count() const { return static_cast<int>(def_.inputs.size()); }

Value TfNode::input(int index) {
  if (index < 0 || index >= input_count()) throw invalid("input {} is missing", index);
  const Value value = scope_.read(def_.inputs[index]).require_value();
  if (!value.type().is_tensor()) throw unsupported("input {} is a list, where a tensor is needed", index);
  return halves_ == Halves::kept ? value : widened(builder(), value);
}

Values TfNode::inputs(int first, int count) {
  Values values;
  for (int offset = 0; offset < count; ++offset) values.push_back(input(first + offset));
  return values;
}

std::optional<std::string_view> TfNode::find(std::string_view name) {
  for (size_t index = 0; index < def_.attributes.size(); ++index) {
    if (def_.attributes[index].first != name) continue;
    attribute_read_[index] = true;
    return def_.attributes[index].second;
  }
  return std::nullopt;
}

void TfNode::require_all_read() const {
  for (size_t index = 0; index < attribute_read_.size(); ++index) {
    const auto& [name, message] = def_.attributes[index];
    if (attribute_read_[index] || name.starts_with('_') || std::ranges::count(kHints, name) > 0) continue;
    const std::optional<Kind> kind = parse_attribute(message).kind;
    if (!kind || kind == Kind::type || kind == Kind::placeholder) continue;
    throw unsupported("attribute '{}' is not supported", name).with_remedy("Export the model without it.");
  }
}

int64_t TfNode::integer(std::string_view name, std::optional<int64_t> fallback) {
  return fallback && !has(name) ? *fallback : one(find(name), name, Kind::integer).integers.front();
}

bool TfNode::flag(std::string_view name, bool fallback) {
  return has(name) ? one(find(name), name, Kind::flag).integers.front() != 0 : fallback;
}

float TfNode::real(std::string_view name, std::optional<float> fallback) {
  return fallback && !has(name) ? *fallback : one(find(name), name, Kind::real).reals.front();
}

std::string TfNode::text(std::string_view name, const char* fallback) {
  return std::string(fallback != nullptr && !has(name) ? fallback : one(find(name), name, Kind::text).bytes.front());
}

ElementType TfNode::type(std::string_view name, std::optional<ElementType> fallback) {
  return fallback && !has(name) ? *fallback : element_type(one(find(name), name, Kind::type).integers.front());
}

bool TfNode::is_complex(std::string_view name) {
  return tensorflow::is_complex(one(find(name), name, Kind::type).integers.front());
}

std::optional<Shape> TfNode::shape(std::string_view name) {
  return has(name) ? parse_shape(one(find(name), name, Kind::shape).bytes.front()) : std::nullopt;
}

Tensor TfNode::tensor(std::string_view name) {
  if (name == "value" && def_.content) return *def_.content;
  return parse_tensor(one(find(name), name, Kind::tensor).bytes.front());
}

Integers TfNode::integers(std::string_view name) { return list(find(name), name, Kind::integer).integers; }
std::vector<float> TfNode::reals(std::string_view name) { return list(find(name), name, Kind::real).reals; }

std::vector<std::string> TfNode::texts(std::string_view name) {
  const Attribute attribute = list(find(name), name, Kind::text);
  return {attribute.bytes.begin(), attribute.bytes.end()};
}

std::vector<ElementType> TfNode::types(std::string_view name) {
  const Attribute attribute = list(find(name), name, Kind::type);
  std::vector<ElementType> types(attribute.size());
  std::ranges::transform(attribute.integers, types.begin(), element_type);
  return types;
}

std::vector<std::optional<Shape>> TfNode::shapes(std::string_view name) {
  const Attribute attribute = list(find(name), name, Kind::shape);
  std::vector<std::optional<Shape>> shapes(attribute.size());
  std::ranges::transform(attribute.bytes, shapes.begin(), parse_shape);
  return shapes;
}

void TfNode::refuse_value(std::string_view name, const std::string& value) {
  throw unsupported("attribute '{}' is '{}', which is not supported", name, value);
}

}  // namespace inferry::tensorflow
