#include <algorithm>

#include "ops/arrange.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/shape.h"
#include "passes/counters.h"
#include "passes/passes.h"

namespace inferry {
namespace {

bool is_view(Value value) { return value.node->op.traits().is_view; }

// The axes of size 1 whose removal from `longer` leaves `shorter`, if there are such.
std::optional<std::vector<int64_t>> extra_unit_axes(const Dims& longer, const Dims& shorter) {
  std::vector<int64_t> extra;
  auto next = shorter.begin();
  for (int axis = 0; axis < std::ssize(longer); ++axis) {
    if (next != shorter.end() && longer[axis] == *next) {
      ++next;
    } else if (longer[axis] == 1) {
      extra.push_back(axis);
    } else {
      return std::nullopt;
    }
  }
  return next == shorter.end() ? std::optional(extra) : std::nullopt;
}

// squeeze(reshape(x)) -> x or unsqueeze(x), where the two only insert axes of size 1. Likewise for unsqueeze(x).
Values shorten_views(const Patch& p) {
  if (p.is<Squeeze>() == nullptr || !is_view(p.input(0))) return {};
  const Value x = p.input(0).operand(0);
  const auto extra = extra_unit_axes(p.emit(p.op(), p.inputs()).dims(), x.dims());
  return extra ? Values{unsqueeze(p.builder(), x, *extra)} : Values{};
}

// slice(unsqueeze(x)) -> unsqueeze(slice(x)), which brings the Unsqueeze to the Squeeze that undoes it.
Values sink_unsqueeze(const Patch& p) {
  const auto* op = p.is<Slice>();
  const auto* inserted = op != nullptr ? p.input(0).made_by<Unsqueeze>() : nullptr;
  if (inserted == nullptr) return {};
  Slice inner = *op;
  for (int& axis : inner.axes) {
    const auto after = std::ranges::lower_bound(inserted->axes, axis);
    if (after != inserted->axes.end() && *after == axis) return {};
    axis -= static_cast<int>(after - inserted->axes.begin());
  }
  return {p.emit(*inserted, {p.emit(inner, {p.input(0).operand(0), p.input(1), p.input(2)})})};
}

// cast(expand(x)) -> expand(cast(x))
Values sink_expansion(const Patch& p) {
  if (p.is<Cast>() == nullptr || p.input(0).made_by<Expand>() == nullptr) return {};
  return {expand(p.builder(), p.emit(p.op(), {p.input(0).operand(0)}), p.input(0).operand(1))};
}

// A scatter that replaces every row, in order, gives its updates. That is how a format without lists fills one.
Values drop_whole_scatter(const Patch& p) {
  if (p.op() != Op(ScatterND{}) || p.input(0).dims() != p.input(2).dims() || p.input(0).rank() == 0) return {};
  const Value rows = p.input(1);
  return rows.dims() == Dims{p.input(0).dim(0), 1} && counts_from_zero(rows) ? Values{p.input(2)} : Values{};
}

}  // namespace

std::vector<Rule> movement_rules() { return {shorten_views, sink_unsqueeze, sink_expansion, drop_whole_scatter}; }

}  // namespace inferry
