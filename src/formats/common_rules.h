#pragma once

#include <map>
#include <span>

#include "formats/rule.h"
#include "ops/compose.h"

// Rules, and parts of rules, that are the same in several formats. `Node` follows from the table that names one.
namespace inferry {

template <UnaryKind kKind, class Node>
Value map_one(Builder& b, Node& n) {
  return unary(b, kKind, n.input(0));
}

template <BinaryKind kKind, class Node>
Value map_two(Builder& b, Node& n) {
  return binary(b, kKind, n.input(0), n.input(1));
}

template <BinaryKind kKind, class Node>
Value map_swapped(Builder& b, Node& n) {
  return binary(b, kKind, n.input(1), n.input(0));
}

// Without those axes or, if none is given, without every axis of size 1.
inline Value squeezed(Builder& b, Value x, Integers axes) {
  if (axes.empty()) {
    const Shape shape = b.require_shape(x, "which axes have size 1");
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == 1) axes.push_back(axis);
    }
  }
  return squeeze(b, x, axes);
}

// Where two tables have a type, the later one's rule stands.
template <class Rule>
std::map<std::string_view, const Rule*> rules_by_type(std::initializer_list<std::span<const Rule>> tables) {
  std::map<std::string_view, const Rule*> by_type;
  for (const std::span<const Rule> table : tables) {
    for (const Rule& rule : table) by_type[rule.type] = &rule;
  }
  return by_type;
}

}  // namespace inferry
