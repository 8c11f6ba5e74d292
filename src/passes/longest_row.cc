#include <algorithm>

#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/scan_form.h"
#include "ops/shape.h"
#include "passes/counters.h"
#include "passes/patterns.h"
#include "passes/rows.h"

namespace inferry {
namespace {

// The expressions that are recognised here are a dozen nodes deep. The bound keeps others from taking long.
constexpr int kDeepest = 14;

// An integer that is at least `least`, and at least the smaller of `cap` and the largest of `lengths`.
struct Floor {
  int64_t least = INT64_MIN;
  int64_t cap = INT64_MIN;
  Value lengths;
};

class LongestRow {
 public:
  explicit LongestRow(const RowTypes& types) : types_(types) {}

  Floor floor_of(Value value, int depth = 0) const {
    if (const std::optional<int64_t> known = number(value)) return {*known, *known};
    if (depth > kDeepest || value.node->inputs.empty() || is_float(value.element())) return {};
    const Value x = value.operand(0);
    if (value.node->op == Op(Reduce{ReduceKind::max, {0}}) && x.rank() == 1) return {INT64_MIN, INT64_MAX, x};
    const auto operand = [&](int index) { return floor_of(value.operand(index), depth + 1); };
    if (value.made_by<Squeeze>() != nullptr || widens(value) || adds_nothing(value)) return operand(0);
    if (value.made_by<Binary>() == nullptr) return {};

    const Floor a = operand(0);
    const Floor b = operand(1);
    if (a.lengths && b.lengths && a.lengths != b.lengths) return {};
    const Value lengths = a.lengths ? a.lengths : b.lengths;
    if (is_binary(value, BinaryKind::max)) return {std::max(a.least, b.least), std::max(a.cap, b.cap), lengths};
    if (is_binary(value, BinaryKind::min)) return {std::min(a.least, b.least), std::min(a.cap, b.cap), lengths};
    // The loop's first condition, which the count of turns is multiplied by.
    const bool holds = (is_binary(value, BinaryKind::less) && number(x) && a.least < b.least) ||
                       (is_binary(value, BinaryKind::bit_and) && is_flag(value) && a.least == 1 && b.least == 1);
    if (holds) return {1, 1};
    if (!is_binary(value, BinaryKind::mul)) return {};
    const auto is_one = [this](Value factor, const Floor& floor) {
      return floor.least == 1 && (is_flag(factor) || number(factor));
    };
    if (is_one(x, a)) return b;
    return is_one(value.operand(1), b) ? a : Floor{};
  }

  // Whether `mask` is lengths <= turn, laid out as [turns, rows, 1].
  bool marks_ended_rows(Value mask, Value lengths) const {
    if (mask.node->op != Op(Unsqueeze{{2}})) return false;
    const Value ended = mask.operand(0);
    if (!is_binary(ended, BinaryKind::less_equal) || ended.operand(0) != lengths) return false;
    const Dims& dims = types_(ended.operand(1)).dims;
    return dims.size() == 2 && dims[1] == 1 && counts_from_zero(ended.operand(1));
  }

 private:
  std::optional<int64_t> number(Value value) const {
    const std::optional<Dims> elements = types_(value).integers();
    return elements && elements->size() == 1 ? elements->front().fixed() : std::nullopt;
  }
  static bool widens(Value value) { return value.node->op == Op(Cast{ElementType::i64}); }
  static bool is_flag(Value value) {
    return (widens(value) ? value.operand(0) : value).element() == ElementType::boolean;
  }
  bool adds_nothing(Value value) const {
    return (is_binary(value, BinaryKind::add) || is_binary(value, BinaryKind::sub)) && number(value.operand(1)) == 0;
  }

  const RowTypes& types_;
};

}  // namespace

bool idles_after_each_row(const Node& scan, const RowTypes& types) {
  const Scan& op = *scan.op.as<Scan>();
  const Graph& body = *op.bodies.front();
  const LongestRow rows(types);
  const Floor turns = rows.floor_of(scan.inputs[Scan::kTurns]);
  if (!turns.lengths) return false;

  const auto place_of = [&](Value input) { return std::ranges::find(body.inputs(), input) - body.inputs().begin(); };
  const int captures = op.states + op.sequences;
  for (int index = 0; const Value result : body.outputs()) {
    if (result.made_by<Select>() == nullptr) return false;
    const auto mask_place = place_of(result.operand(0));
    if (mask_place < op.states || mask_place >= captures) return false;
    const Value mask = scan.inputs[Scan::kFirstState + mask_place];
    if (!rows.marks_ended_rows(mask, turns.lengths) || types(mask).dims[0].fixed().value_or(INT64_MAX) > turns.cap)
      return false;

    const auto kept = place_of(result.operand(1));
    const bool is_capture = kept >= captures && kept < std::ssize(body.inputs());
    const bool idles = index < op.states ? kept == index
                                         : uniform_value(is_capture ? scan.inputs[Scan::kFirstState + kept]
                                                                    : result.operand(1)) == 0.0;
    if (!idles) return false;
    ++index;
  }
  return true;
}

}  // namespace inferry
