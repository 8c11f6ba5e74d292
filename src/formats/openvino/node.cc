#include "formats/openvino/node.h"

#include "formats/openvino/element_types.h"
#include "formats/openvino/rules.h"
#include "ops/rules.h"
#include "ops/shape.h"

namespace inferry::openvino {
namespace {

// Any layer may have these hints to a device.
constexpr auto kHints = std::to_array<std::string_view>({"PrimitivesPriority", "alt_width"});

template <class T>
T required(const std::optional<T>& value, std::string_view name, std::string_view text, const char* kind) {
  if (value) return *value;
  throw invalid("attribute '{}' must be {}, but is '{}'", name, kind, text);
}

}  // namespace

Values IrNode::import() {
  if (layer_.rule == nullptr) throw unsupported("the op is not supported");
  Values outputs = layer_.rule->apply(builder(), *this);
  if (inputs_read_ < input_count()) throw invalid("it has {} inputs, which is too many", input_count());
  if (scope_.has_stray_attributes()) return outputs;
  for (const auto& [name, value] : layer_.attributes) {
    if (attributes_read_.contains(name) || std::ranges::count(kHints, name) > 0) continue;
    throw unsupported("attribute '{}' is not supported in {}", name, layer_.version);
  }
  return outputs;
}

Value IrNode::input(int index) {
  if (!has_input(index)) throw invalid("input {} is missing", index);
  inputs_read_ = std::max(inputs_read_, index + 1);
  return scope_.find(layer_.inputs[index]);
}

Values IrNode::inputs() {
  Values values{input(0)};
  for (int index = 1; index < input_count(); ++index) values.push_back(input(index));
  return values;
}

Value IrNode::index_input(int index) {
  const Value indices = input(index);
  return is_index(indices.element()) ? indices : cast(builder(), indices, ElementType::i64);
}

Value IrNode::size_input(int index) { return cast(builder(), scalar_input(index), ElementType::i64); }

int IrNode::axis_input(int index, int rank) { return normalize_axis(constant_integer(index, "the axis"), rank); }

std::vector<int> IrNode::axes_input(int index, int rank) {
  std::vector<int> axes;
  for (const int64_t axis : constant_integers(index, "the axes")) axes.push_back(normalize_axis(axis, rank));
  return axes;
}

std::string_view IrNode::find(std::string_view name) {
  const auto found = layer_.attributes.find(name);
  if (found == layer_.attributes.end()) return {};
  attributes_read_.insert(found->first);
  return trimmed(found->second);
}

int64_t IrNode::integer(std::string_view name, std::optional<int64_t> fallback) {
  const std::string_view text = find(name);
  return required(text.empty() ? fallback : parse_integer(text), name, text, "an integer");
}

int64_t IrNode::count(std::string_view name, std::optional<int64_t> fallback) {
  const int64_t value = integer(name, fallback);
  if (value < 1 || value > INT32_MAX) throw invalid("attribute '{}' cannot be {}", name, value);
  return value;
}

bool IrNode::flag(std::string_view name, bool fallback) {
  return has(name) ? choice<bool>(name, {{"true", true}, {"1", true}, {"false", false}, {"0", false}}) : fallback;
}

int IrNode::axis(std::string_view name, int rank, std::optional<int64_t> fallback) {
  return normalize_axis(integer(name, fallback), rank);
}

double IrNode::precise_real(std::string_view name, std::optional<double> fallback) {
  const std::string_view text = find(name);
  return required(text.empty() ? fallback : parse_real(text), name, text, "a number");
}

float IrNode::real(std::string_view name, std::optional<double> fallback) {
  return static_cast<float>(precise_real(name, fallback));
}

ElementType IrNode::type(std::string_view name, std::optional<ElementType> fallback) {
  const std::optional<ElementType> type = has(name) ? type_named(find(name)) : fallback;
  if (!type) refuse_value(name);
  return computed_as(*type);
}

Integers IrNode::integers(std::string_view name) {
  const std::string_view text = find(name);
  Integers values;
  for (const std::string_view item : items_of(text)) {
    values.push_back(required(parse_integer(item), name, text, "a list of integers"));
  }
  return values;
}

std::vector<float> IrNode::reals(std::string_view name) {
  const std::string_view text = find(name);
  std::vector<float> values;
  for (const std::string_view item : items_of(text)) {
    values.push_back(static_cast<float>(required(parse_real(item), name, text, "a list of numbers")));
  }
  return values;
}

void IrNode::refuse_value(std::string_view name) const {
  throw unsupported("attribute '{}' is '{}', which is not supported", name, layer_.attribute(name));
}

bool covers_every_step(Value lengths, const Dim& steps) {
  while (lengths.made_by<Expand>() != nullptr || lengths.made_by<Cast>() != nullptr) lengths = lengths.operand(0);
  const std::optional<Dims> values = lengths.type().integers();
  return values && std::ranges::count(*values, steps) == std::ssize(*values);
}

}  // namespace inferry::openvino
