#include "ops/chain.h"

#include <algorithm>

#include "base/view.h"
#include "ops/rules.h"

namespace inferry {

bool Chain::takes(UnaryKind kind) {
  using enum UnaryKind;
  constexpr std::array kKinds{abs,     neg,          floor,      ceil, round,    sqrt,       reciprocal,
                              exp,     log,          erf,        tanh, relu,     leaky_relu, elu,
                              sigmoid, hard_sigmoid, hard_swish, silu, softplus, gelu,       gelu_tanh};
  return std::ranges::count(kKinds, kind) > 0;
}

bool Chain::takes(BinaryKind kind) {
  using enum BinaryKind;
  return std::ranges::count(std::array{add, sub, mul, div, min, max, prelu}, kind) > 0;
}

int Chain::reads_of(int input) const {
  ptrdiff_t reads = 0;
  for (const Step& step : steps) reads += std::ranges::count(step.operands, Operand{Operand::Kind::input, input});
  return static_cast<int>(reads);
}

void Chain::infer(Infer& in) const {
  Dims dims;
  for (int input = 0; input < in.input_count(); ++input) {
    require_element(in.input(input), ElementType::f32, "an operand");
    dims = broadcast(dims, in.input(input).dims);
  }
  in.output(ElementType::f32, std::move(dims));
}

void Chain::evaluate(Eval& io) const {
  std::vector<Tensor> results;
  for (const Step& step : steps) {
    std::vector<Tensor> operands;
    for (const Operand& operand : step.operands) {
      switch (operand.kind) {
        case Operand::Kind::input: operands.push_back(io.input(operand.index)); break;
        case Operand::Kind::step: operands.push_back(results[operand.index]); break;
        case Operand::Kind::scalar: operands.push_back(Tensor::scalar(operand.scalar)); break;
      }
    }
    const Op op = std::visit([](const auto& definition) { return Op(definition); }, step.op);
    results.push_back(inferry::evaluate(op, std::move(operands)).front());
  }
  copy(View(results.back()), View(io.output()));
}

std::string Chain::describe() const {
  std::string text;
  for (const Step& step : steps) {
    text += (text.empty() ? "" : " ") + std::visit([](const auto& op) { return op.describe(); }, step.op);
  }
  return text;
}

}  // namespace inferry
