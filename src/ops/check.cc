#include "ops/check.h"

#include "base/errors.h"
#include "base/view.h"
#include "ops/rules.h"

namespace inferry {
namespace {

bool any(const Tensor& flags) { return std::ranges::count(flags.values<bool>(), true) > 0; }

}  // namespace

void Check::infer(Infer& in) const {
  require_element(in.input(1), ElementType::boolean, "the condition");
  in.output(in.input(0).without_content());
}

void Check::evaluate(Eval& io) const {
  if (any(io.input(1))) throw invalid("{}", cause).with_remedy("Check the model's input.");
  copy(View(io.input(0)), View(io.output()));
}

Value unless(Builder& b, Value x, Value faults, std::string cause) {
  return faults.constant() != nullptr && !any(*faults.constant()) ? x : b.emit(Check{std::move(cause)}, {x, faults});
}

}  // namespace inferry
