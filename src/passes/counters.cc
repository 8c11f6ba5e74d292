#include "passes/counters.h"

#include <algorithm>

#include "ops/compose.h"
#include "ops/rules.h"
#include "ops/shape.h"

// A body's input at position p > 0 starts as the Loop's input p + 1, and its next value is the body's output p.

namespace inferry {
namespace {

std::optional<int64_t> small_number(Value value) {
  const std::optional<Dims> integers = value.rank() == 0 ? value.type().integers() : std::nullopt;
  const std::optional<int64_t> number = integers ? integers->front().fixed() : std::nullopt;
  return number && *number >= INT32_MIN && *number <= INT32_MAX ? number : std::nullopt;
}

}  // namespace

bool counts_from_zero(Value value) {
  const auto keeps_elements = [](Value x) {
    const Op& op = x.node->op;
    const bool shifts = op == Op(Binary{BinaryKind::add}) || op == Op(Binary{BinaryKind::sub});
    return op.traits().is_view || op == Op(Cast{ElementType::i32}) || (shifts && small_number(x.operand(1)) == 0);
  };
  while (keeps_elements(value)) value = value.operand(0);
  if (value.made_by<Range>() != nullptr)
    return small_number(value.operand(0)) == 0 && small_number(value.operand(2)) == 1;
  if (value.constant() == nullptr || !is_integer(value.element())) return false;
  return std::ranges::all_of(to_integers(*value.constant()),
                             [next = int64_t{0}](int64_t element) mutable { return element == next++; });
}

Counters::Counters(const Graph& body, const Values& loop_inputs) : body_(body), loop_inputs_(loop_inputs) {}

std::optional<Counters::Offset> Counters::offset_from_input(Value value) const {
  for (int64_t plus = 0; value.type().is_tensor() && value.rank() == 0 && is_index(value.element());
       value = value.operand(0)) {
    const auto input = std::ranges::find(body_.inputs(), value);
    if (input != body_.inputs().end()) return Offset{static_cast<int>(input - body_.inputs().begin()), plus};
    if (value.made_by<Cast>() != nullptr) continue;
    const std::optional<int64_t> step =
        value.node->op == Op(Binary{BinaryKind::add}) ? small_number(value.operand(1)) : std::nullopt;
    if (!step) break;
    plus += *step;
  }
  return std::nullopt;
}

bool Counters::is_counter(int position) const {
  if (position == 0) return true;
  const std::optional<Offset> next =
      position < std::ssize(body_.outputs()) ? offset_from_input(body_.outputs()[position]) : std::nullopt;
  return next && next->position == position && next->plus == 1;
}

std::optional<Counters::Offset> Counters::offset_of(Value value) const {
  const std::optional<Offset> offset = offset_from_input(value);
  return offset && is_counter(offset->position) ? offset : std::nullopt;
}

bool Counters::is_turn_number(Value value) const {
  const std::optional<Offset> offset = offset_of(value);
  return offset && (offset->position == 0 ? 0 : small_number(loop_inputs_[offset->position + 1])) == -offset->plus;
}

std::optional<Value> Counters::trip_count(Builder& b, FunctionRef<Value(Value)> outside) const {
  constexpr int kMaxTerms = 16;
  const auto as_integer = [&](Value value) {
    return cast(b, reshape(b, value, std::vector<int64_t>()), ElementType::i64);
  };
  const Value most = binary(b, BinaryKind::max, as_integer(loop_inputs_[0]), 0.0);
  Value turns = most;
  // The condition is first asked after a turn, so each of its terms allows at least one.
  const auto allow = [&](Value limit) {
    turns = binary(b, BinaryKind::min, turns, binary(b, BinaryKind::max, limit, 1));
  };

  Values terms{body_.outputs().front()};
  for (size_t i = 0; i < terms.size(); ++i) {
    const Value term = terms[i];
    if (const Value steady = outside(term)) {
      allow(mul(b, as_integer(steady), most));
    } else if (term.node->op == Op(Binary{BinaryKind::bit_and}) && terms.size() < kMaxTerms) {
      terms.insert(terms.end(), {term.operand(0), term.operand(1)});
    } else {
      const std::optional<Offset> counter =
          term.node->op == Op(Binary{BinaryKind::less}) ? offset_of(term.operand(0)) : std::nullopt;
      const Value limit = counter ? outside(term.operand(1)) : Value();
      if (!counter || !limit) return std::nullopt;
      const Value first = counter->position == 0 ? integer(b, 0) : as_integer(loop_inputs_[counter->position + 1]);
      allow(sub(b, as_integer(limit), add(b, first, integer(b, counter->plus - 1))));
    }
  }
  return mul(b, turns, as_integer(loop_inputs_[1]));
}

}  // namespace inferry
