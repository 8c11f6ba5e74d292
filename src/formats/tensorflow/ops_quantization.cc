#include <limits>

#include "formats/tensorflow/ops_common.h"
#include "ops/numbers.h"

namespace inferry::tensorflow {
namespace {

using enum ElementType;

Value rounded_up_at_half(Builder& b, Value x) { return unary(b, UnaryKind::floor, add(b, x, 0.5)); }

// A bound of the range: one number, or one for each slice along `axis`.
Value bound_input(Builder& b, TfNode& n, int index) {
  const int rank = n.input(0).rank();
  const int64_t axis = n.integer("axis", -1);
  return axis == -1 ? n.scalar_input(index)
                    : with_trailing_rank(b, n.input_of_rank(index, 1, 1), rank - normalize_axis(axis, rank));
}

Value dequantize(Builder& b, TfNode& n) {
  enum Mode : uint8_t { kCombined, kFirst, kScaled };
  const Mode mode = n.choice<Mode>("mode", {{"MIN_COMBINED", kCombined}, {"MIN_FIRST", kFirst}, {"SCALED", kScaled}});
  const int narrowing = n.flag("narrow_range") ? 1 : 0;
  double lowest = 0;
  double highest = 0;
  visit_number(n.input(0).element(), [&]<class T>() {
    lowest = static_cast<double>(std::numeric_limits<T>::lowest());
    highest = static_cast<double>(std::numeric_limits<T>::max());
  });
  const Value x = cast(b, n.input(0), f32);
  const Value low = bound_input(b, n, 1);
  const Value high = bound_input(b, n, 2);
  const ElementType type = n.type("dtype", f32);
  if (mode == kScaled) {
    const Value step = div(b, high, highest);
    return cast(b, mul(b, x, lowest == 0 ? step : maximum(b, step, div(b, low, lowest + narrowing))), type);
  }
  const Value step = div(b, sub(b, high, low), highest - lowest);
  Value start = low;
  if (mode == kFirst) {
    const Value steps =
        mul(b, unary(b, UnaryKind::sign, low), rounded_up_at_half(b, unary(b, UnaryKind::abs, div(b, low, step))));
    start = select(b, is_zero(b, step), low, mul(b, steps, step));
  }
  return cast(b, add(b, mul(b, sub(b, x, lowest), step), start), type);
}

// The range is moved until 0 is one of its levels.
Value fake_quantize(Builder& b, TfNode& n) {
  const bool as_inputs = n.input_count() > 1;
  const Value low = as_inputs ? n.input(1) : scalar(b, f32, n.real("min", -6));
  const Value high = as_inputs ? n.input(2) : scalar(b, f32, n.real("max", 6));
  const Value first = scalar(b, f32, n.flag("narrow_range") ? 1 : 0);
  const Value last = scalar(b, f32, std::exp2(static_cast<double>(n.integer("num_bits", 8))) - 1);
  const Value step = div(b, sub(b, high, low), sub(b, last, first));
  const Value zero_level = rounded_up_at_half(b, clip(b, sub(b, first, div(b, low, step)), first, last));
  const Value start = mul(b, sub(b, first, zero_level), step);
  const Value inside = clip(b, n.input(0), start, mul(b, sub(b, last, zero_level), step));
  const Value levels =
      rounded_up_at_half(b, mul(b, sub(b, inside, start), div(b, sub(b, last, first), sub(b, high, low))));
  const Value result = mul(b, add(b, levels, sub(b, first, zero_level)), step);
  const Value is_closed = both(b, is_zero(b, low), is_zero(b, high));
  return known(is_closed) == 0 ? result : select(b, is_closed, zero(b, f32), result);
}

// The levels are symmetric about 0, and the side of the range that needs the larger step sets it.
Value quantize_and_back(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  const bool bits_as_input = n.input_count() > 3;
  const int64_t bits = bits_as_input ? n.constant_integer(3, "the number of bits") : n.integer("num_bits", 8);
  const bool is_signed = n.flag("signed_input", true);
  const int narrowing = n.flag("narrow_range") ? 1 : 0;
  const double highest = std::exp2(static_cast<double>(bits) - (is_signed ? 1 : 0)) - 1;
  const double lowest = is_signed ? narrowing - highest - 1 : 0;
  const bool is_given = n.flag("range_given", bits_as_input);
  Integers others = axes_from(0, x.rank());
  std::erase(others, n.integer("axis", -1));
  const Value low = is_given ? bound_input(b, n, 1) : reduce(b, ReduceKind::min, x, others);
  const Value high = is_given ? bound_input(b, n, 2) : reduce(b, ReduceKind::max, x, others);
  const auto levels_per_unit = [&](double level, Value bound) {
    return select(b, is_negative(b, mul(b, bound, -level)), div(b, scalar(b, x.element(), level), bound),
                  scalar(b, x.element(), std::numeric_limits<float>::max()));
  };
  const Value low_decides = less(b, levels_per_unit(lowest, low), levels_per_unit(highest, high));
  const Value step = select(b, low_decides, div(b, low, lowest), div(b, high, highest));
  const Value levels =
      clip(b, mul(b, x, minimum(b, levels_per_unit(lowest, low), levels_per_unit(highest, high))), lowest, highest);
  const bool to_even = n.choice<bool>("round_mode", {{"HALF_TO_EVEN", true}, {"HALF_UP", false}});
  return mul(b, to_even ? unary(b, UnaryKind::round, levels) : rounded_up_at_half(b, levels), step);
}

constexpr auto kRules = std::to_array<Rule>({
    {"Dequantize", dequantize},
    {"FakeQuantWithMinMaxArgs", fake_quantize},
    {"FakeQuantWithMinMaxVars", fake_quantize},
    {"FakeQuantWithMinMaxVarsPerChannel", fake_quantize},
    {"QuantizeAndDequantizeV2", quantize_and_back},
    {"QuantizeAndDequantizeV3", quantize_and_back},
    {"QuantizeAndDequantizeV4", quantize_and_back},
});

}  // namespace

Rules quantization_rules() { return kRules; }

}  // namespace inferry::tensorflow
