#pragma once

#include "graph/builder.h"

namespace inferry {

// What importers that map one foreign op at a time have in common.

using Integers = std::vector<int64_t>;

// What a rule sees of float16 and bfloat16 inputs.
enum class Halves : uint8_t {
  widened,  // float32. Its float32 outputs then get the type of its first input.
  kept,
};

bool is_half(Value value);
// 16-bit floats as float32, and anything else as it is.
Value widened(Builder& b, Value x);

// How one op type becomes builder calls. `Node` is the format's view of a node.
template <class Node>
struct RuleFor {
  using One = Value (*)(Builder&, Node&);
  using Several = Values (*)(Builder&, Node&);

  constexpr RuleFor(std::string_view type, One one, Halves halves = Halves::widened)
      : type(type), one(one), halves(halves) {}
  constexpr RuleFor(std::string_view type, Several several, Halves halves = Halves::widened)
      : type(type), several(several), halves(halves) {}

  Values apply(Builder& b, Node& node) const { return several != nullptr ? several(b, node) : Values{one(b, node)}; }

  std::string_view type;
  One one = nullptr;
  Several several = nullptr;
  Halves halves;
};

// The ways in which a rule may ask for an input.
class NodeInputs {
 public:
  explicit NodeInputs(Builder& builder) : builder_(builder) {}
  virtual ~NodeInputs() = default;

  // Throws unless it is a tensor.
  virtual Value input(int index) = 0;
  Value input_of_rank(int index, int least, int most = Shape::kMaxRank);
  // An input of one element, as a scalar.
  Value scalar_input(int index);
  // An integer vector whose length decides a rank, as int64.
  Value sizes_input(int index);
  // Inputs that must be known while importing. `what` names them in errors, as in "the axes".
  Integers constant_integers(int index, std::string_view what);
  int64_t constant_integer(int index, std::string_view what);
  std::vector<float> constant_reals(int index, std::string_view what);

 protected:
  Builder& builder() const { return builder_; }

 private:
  Builder& builder_;
};

}  // namespace inferry
