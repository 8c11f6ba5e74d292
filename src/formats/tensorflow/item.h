#pragma once

#include <exception>
#include <variant>

#include "graph/builder.h"

namespace inferry::tensorflow {

// Why something could not be imported. It is thrown only if a fetch comes to depend on it, since graphs are full of
// branches for training, checks and values kept for gradients.
struct Failure {
  std::exception_ptr error;
};

// A variable or a lookup table, by the name of its Cells.
struct Resource {
  std::string name;
  std::optional<ElementType> key_type;  // Of a table.
  ElementType value_type = ElementType::f32;
};

// A TensorArray's handle. Its items travel as a list, in place of the scalar "flow" that orders its ops.
struct ArrayHandle {
  Value size;
  bool grows = false;
};

// Random numbers in [low, high).
struct Noise {
  Failure failure;  // For any use whose result depends on them.
  Value sizes;
  ElementType element = ElementType::f32;
  double low = 0;
  double high = 1;
};

// Marks the mask of a dropout that drops nothing.
struct KeepsAll {};

// What travels along an edge while a graph is imported: a tensor, a list, or something that has no place in the IR.
class Item {
 public:
  using Special = std::variant<Failure, Resource, ArrayHandle, Noise, KeepsAll>;

  Item() = default;
  Item(Value value) : value_(value) {}
  explicit Item(Special special, Value value = {})
      : value_(value), special_(std::make_shared<const Special>(std::move(special))) {}

  // Empty for a Special other than KeepsAll.
  Value value() const { return value_; }
  template <class T>
  const T* as() const {
    return std::get_if<T>(special_.get());
  }
  // Throws what keeps it from being a value.
  Value require_value() const;

  bool operator==(const Item&) const = default;

 private:
  Value value_;
  std::shared_ptr<const Special> special_;
};

using Items = std::vector<Item>;

template <std::derived_from<Error> Thrown>
Item failed(const Thrown& error) {
  return Item(Failure{std::make_exception_ptr(error)});
}

// The Error that is being handled. A limit that was passed is thrown on, and ends the import.
Item current_failure();

}  // namespace inferry::tensorflow
