#include "formats/onnx/rules.h"
#include "ops/list.h"

namespace inferry::onnx {
namespace {

Value insert(Builder& b, OnnxNode& n) {
  Values inputs{n.any_input(0), n.input(1)};
  if (n.has_input(2)) inputs.push_back(n.input(2));
  return b.emit(ListInsert{}, inputs);
}

Value erase(Builder& b, OnnxNode& n) {
  return b.emit(ListErase{}, {n.any_input(0), n.has_input(1) ? n.input(1) : integer(b, -1)});
}

Value concat_items(Builder& b, OnnxNode& n) {
  return list_concat(b, n.any_input(0), n.integer("axis"), n.flag("new_axis"));
}

Value split_items(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Value sizes = n.optional_input(1);
  const ListSplit op{.axis = n.axis("axis", x.rank(), 0), .unstack = !n.flag("keepdims", true) && !sizes};
  return b.emit(op, {x, sizes ? cast(b, sizes, ElementType::i64) : integer(b, 1)});
}

// No value has an optional type, so these two see only what is there or is left out.
Value has_element(Builder& b, OnnxNode& n) { return b.constant(Tensor::scalar(n.has_input(0))); }

constexpr auto kRules = std::to_array<Rule>({
    {"ConcatFromSequence", concat_items, Halves::kept},
    {"OptionalGetElement", [](Builder& /*b*/, OnnxNode& n) { return n.any_input(0); }, Halves::kept},
    {"OptionalHasElement", has_element, Halves::kept},
    {"SequenceAt", [](Builder& b, OnnxNode& n) { return b.emit(ListGet{}, {n.any_input(0), n.input(1)}); },
     Halves::kept},
    {"SequenceConstruct", [](Builder& b, OnnxNode& n) { return b.emit(ListOf{n.input(0).element()}, n.inputs()); },
     Halves::kept},
    {"SequenceEmpty", [](Builder& b, OnnxNode& n) { return b.emit(ListOf{element_type(n.integer("dtype", 1))}, {}); },
     Halves::kept},
    {"SequenceErase", erase, Halves::kept},
    {"SequenceInsert", insert, Halves::kept},
    {"SequenceLength", [](Builder& b, OnnxNode& n) { return b.emit(ListLength{}, {n.any_input(0)}); }, Halves::kept},
    {"SplitToSequence", split_items, Halves::kept},
});

}  // namespace

Rules sequence_rules() { return kRules; }

}  // namespace inferry::onnx
