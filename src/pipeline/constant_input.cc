#include "pipeline/constant_input.h"

#include "base/errors.h"
#include "base/view.h"
#include "pipeline/numbers.h"

namespace inferry::pipeline {
namespace {

// One value gives a scalar, and a list gives a vector.
Tensor read_values(const Setting& setting, const Port& port) {
  if (port.type == ElementType::list) throw setting.blame(invalid("input '{}' is a list of tensors", port.name));
  const auto items = setting.items();
  Tensor values(port.type, setting.is_list() ? Shape{std::ssize(items)} : Shape{});
  for (int64_t at = 0; const Setting& item : items) {
    if (port.type == ElementType::string) {
      values.data<std::string>()[at] = item.text();
    } else if (port.type == ElementType::boolean) {
      values.data<bool>()[at] = item.choice({"false", "true", "0", "1"}) % 2 == 1;
    } else if (!set_element(values, at, item.number())) {
      throw item.blame(invalid("input '{}' is {}, which cannot hold {}", port.name, to_string(port.type), item.text()));
    }
    ++at;
  }
  return values;
}

// The sizes that the port leaves open are those of `hint`, counted from the last axis, or else 1.
Shape settled_shape(const Port& port, const Shape& hint) {
  Shape shape = port.shape.value_or(hint);
  for (int axis = 0, other = hint.rank() - shape.rank(); axis < shape.rank(); ++axis, ++other) {
    if (shape[axis] < 0) shape[axis] = other >= 0 ? hint[other] : 1;
  }
  return shape;
}

Tensor repeated(const Tensor& values, const Shape& shape) {
  if (values.size() == shape.count()) return values.reshaped(shape);
  if (values.size() != 1 && (shape.rank() == 0 || shape.back() != values.size())) {
    throw invalid("{} values do not fill shape {}", values.size(), to_string(shape))
        .with_remedy("Give one value, or one for each element.");
  }
  Tensor tensor(values.type(), shape);
  copy(View(values).broadcast_to(shape), View(tensor));
  return tensor;
}

}  // namespace

DerivedStep make_constant_step(const Setting& setting, const Port& port, const Scope& scope) {
  const Setting* value = &setting;
  const Setting* like = nullptr;
  if (setting.is_mapping()) {
    setting.allow_keys({"value", "like"});
    value = &setting.require("value");
    like = setting.find("like");
  }
  const Tensor values = read_values(*value, port);
  if (like == nullptr) {
    Tensor tensor = setting.blaming([&] { return repeated(values, settled_shape(port, values.shape())); });
    return [tensor](const Inputs&) { return tensor; };
  }
  std::vector<std::string_view> names;
  names.reserve(scope.item_kinds.size());
  for (const auto& [name, kind] : scope.item_kinds) names.emplace_back(name);
  return [values, port, model = std::string(names[like->exact_choice(names)])](const Inputs& inputs) {
    return repeated(values, settled_shape(port, inputs.at(model).tensor.shape()));
  };
}

}  // namespace inferry::pipeline
