#include <algorithm>

#include "ops/chain.h"
#include "passes/passes.h"

namespace inferry {
namespace {

using Operand = Chain::Operand;

// A chain, with the values that its inputs stand for.
struct Fused {
  Chain chain;
  Values inputs;

  Operand input(Value value) {
    auto found = std::ranges::find(inputs, value);
    if (found == inputs.end()) found = inputs.insert(found, value);
    return {Operand::Kind::input, static_cast<int>(found - inputs.begin())};
  }

  // Appends the steps of `other`, with what `operand_for` gives in place of each input. Returns their result.
  Operand append(const Chain& other, FunctionRef<Operand(int)> operand_for) {
    const int first = static_cast<int>(chain.steps.size());
    for (Chain::Step step : other.steps) {
      for (Operand& operand : step.operands) {
        if (operand.kind == Operand::Kind::step) {
          operand.index += first;
        } else if (operand.kind == Operand::Kind::input) {
          operand = operand_for(operand.index);
        }
      }
      chain.steps.push_back(std::move(step));
    }
    return {Operand::Kind::step, static_cast<int>(chain.steps.size()) - 1};
  }
};

// `outer`, with the chain that makes one of its inputs written out in it.
Fused with_inlined(const Fused& outer, Value value, const Chain& inner) {
  Fused fused;
  const Operand result = fused.append(inner, [&](int input) { return fused.input(value.operand(input)); });
  fused.append(outer.chain,
               [&](int input) { return outer.inputs[input] == value ? result : fused.input(outer.inputs[input]); });
  return fused;
}

// Whether `value` is repeated to fill `dims`: inlining it would then repeat its work.
bool is_stretched(Value value, const Dims& dims) {
  const auto count_above_one = [](const Dims& sizes) { return std::ssize(sizes) - std::ranges::count(sizes, Dim(1)); };
  return count_above_one(value.dims()) < count_above_one(dims);
}

std::optional<Fused> as_chain(const Patch& p) {
  Chain::Step step;
  if (const auto* unary = p.is<Unary>(); unary != nullptr && Chain::takes(unary->kind)) {
    step.op = *unary;
  } else if (const auto* binary = p.is<Binary>(); binary != nullptr && Chain::takes(binary->kind)) {
    step.op = *binary;
  } else {
    return std::nullopt;
  }
  if (p.input(0).element() != ElementType::f32) return std::nullopt;
  Fused fused;
  for (int i = 0; i < std::ssize(p.inputs()); ++i) {
    // A scalar stays an input if it is what gives the output its rank.
    const std::optional<float> scalar =
        p.inputs().size() == 2 && p.keeps_shape_of(1 - i) ? scalar_of(p.input(i)) : std::nullopt;
    step.operands.push_back(scalar ? Operand{.scalar = *scalar} : fused.input(p.input(i)));
  }
  fused.chain.steps.push_back(std::move(step));
  return fused.inputs.empty() ? std::nullopt : std::optional(std::move(fused));
}

Values fuse(const Patch& p) {
  std::optional<Fused> first = as_chain(p);
  if (!first) return {};
  Fused fused = std::move(*first);
  const Dims dims = broadcast(p.inputs().front().dims(), p.inputs().back().dims());
  for (int input = 0; input < std::ssize(fused.inputs); ++input) {
    const Value value = fused.inputs[input];
    const auto* inner = value.made_by<Chain>();
    if (inner == nullptr || p.uses(value) != fused.chain.reads_of(input) || is_stretched(value, dims)) continue;
    Fused larger = with_inlined(fused, value, *inner);
    if (larger.chain.steps.size() > Chain::kMaxSteps || larger.inputs.size() > Chain::kMaxInputs) continue;
    fused = std::move(larger);
    input = -1;  // Its inputs may have no other readers now.
  }
  return {p.emit(fused.chain, fused.inputs)};
}

}  // namespace

Graph fuse_chains(const Graph& graph) { return rewrite(graph, std::array{Rule(fuse)}); }

}  // namespace inferry
