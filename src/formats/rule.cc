#include "formats/rule.h"

#include "base/errors.h"
#include "ops/compose.h"

namespace inferry {

bool is_half(Value value) {
  return value && value.type().is_tensor() &&
         (value.element() == ElementType::f16 || value.element() == ElementType::bf16);
}

Value widened(Builder& b, Value x) { return is_half(x) ? cast(b, x, ElementType::f32) : x; }

Value NodeInputs::input_of_rank(int index, int least, int most) {
  const Value value = input(index);
  if (value.rank() >= least && value.rank() <= most) return value;
  const char* bound = value.rank() < least ? "at least" : "at most";
  throw invalid("input {} has shape {}, but needs {} {} dimensions", index, to_string(value.dims()),
                least == most ? "exactly" : bound, value.rank() < least ? least : most);
}

Value NodeInputs::scalar_input(int index) { return reshape(builder_, input(index), Integers{}); }

Value NodeInputs::sizes_input(int index) {
  const Value sizes = with_rank(builder_, input_of_rank(index, 0, 1), 1);
  builder_.require_shape(sizes, "the number of dimensions");
  return cast(builder_, sizes, ElementType::i64);
}

Integers NodeInputs::constant_integers(int index, std::string_view what) {
  const Value value = input(index);
  return std::ranges::count(value.dims(), Dim(0)) > 0 ? Integers{}
                                                      : to_integers(builder_.require_constant(value, what));
}

int64_t NodeInputs::constant_integer(int index, std::string_view what) {
  const Integers values = constant_integers(index, what);
  if (values.size() != 1) throw invalid("{} must be one number, not {}", what, values.size());
  return values.front();
}

std::vector<float> NodeInputs::constant_reals(int index, std::string_view what) {
  const std::span<const float> values =
      builder_.require_constant(cast(builder_, input(index), ElementType::f32), what).values<float>();
  return {values.begin(), values.end()};
}

}  // namespace inferry
