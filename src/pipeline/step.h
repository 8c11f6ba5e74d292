#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "base/setting.h"
#include "inferry/answer.h"
#include "inferry/signature.h"

// What every kind of step is made of. Steps are called from many threads at once.
namespace inferry::pipeline {

// Where a picture lies in the model's input, along one axis.
struct Span {
  int64_t original = 0;  // The picture's size.
  int64_t scaled = 0;    // Its size after resizing.
  int64_t offset = 0;    // Where it then starts in the input: negative if cropped, and positive in a letterbox.
  int64_t input = 0;     // The input's size.
};

struct Placement {
  Span rows;
  Span columns;
};

struct Token {
  // A `continuation` is a later piece of a word. A `special` token, such as [CLS], stands for no text.
  enum class Kind { word, continuation, special, padding };
  Kind kind = Kind::word;
  // The bytes of Tokens::text that it came from.
  size_t start = 0;
  size_t end = 0;
};

struct Tokens {
  std::string text;              // As it was given.
  std::vector<Token> positions;  // One for each position of the input, padding included.
};

// An input's tensor, as a batch of one, and what it was made from.
struct Input {
  Tensor tensor;
  std::variant<std::monostate, Placement, Tokens> origin;
};

struct Inputs : std::map<std::string, Input, std::less<>> {};

// Makes an input from an item.
using ItemStep = std::function<Input(std::string_view item)>;
// Makes an input that takes no item. It is given those that do.
using DerivedStep = std::function<Tensor(const Inputs& inputs)>;
// Makes an answer. `outputs` has the step's own output, and those for which it called Scope::also_compute.
using OutputStep = std::function<Answer(const TensorMap& outputs, const Inputs& inputs)>;

// What a step may ask about the rest of its pipeline while it is being made.
struct Scope {
  Signature signature;
  std::map<std::string, ItemKind, std::less<>> item_kinds;  // Of the inputs that take an item.
  std::vector<std::string> computed;                        // The outputs that a run must give.

  // The input that `step` works from: the one that its key `from` names, or else the only one of that kind.
  const Port& source(const Setting& step, ItemKind kind) const;
  // The same, for a step that needs the input's Placement.
  const Port& placed_picture(const Setting& step) const;
  // The output that the setting's value names.
  const Port& also_compute(const Setting& name);
  // Null if there is no such output.
  const Port* also_compute(std::string_view name);
};

}  // namespace inferry::pipeline
