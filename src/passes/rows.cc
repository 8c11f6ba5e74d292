#include "passes/rows.h"

#include <algorithm>
#include <numeric>

#include "ops/check.h"
#include "ops/control_flow.h"
#include "ops/conv.h"
#include "ops/cumulate.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/grid_sample.h"
#include "ops/hash.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/recurrent.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/scan_form.h"
#include "ops/search.h"
#include "ops/shape.h"
#include "ops/special.h"
#include "ops/strings.h"
#include "ops/text.h"

namespace inferry {
namespace {

// How a value depends on the rows.
struct Rows {
  enum class Kind : uint8_t {
    shared,  // Not at all, nor on their count.
    sizes,   // On their count alone, and its elements are known as symbols.
    apart,   // Along `axis`, runs of `run` entries belong to each row in turn, once or over and over.
    mixed,
  };
  Kind kind = Kind::mixed;
  int axis = 0;
  int64_t run = 1;

  bool is_shared() const { return kind == Kind::shared; }
  bool is_apart() const { return kind == Kind::apart; }
  Rows on(int other) const { return {kind, other, run}; }
  bool operator==(const Rows&) const = default;
};

constexpr Rows kShared{Rows::Kind::shared};
constexpr Rows kSizes{Rows::Kind::sizes};
constexpr Rows kMixed{};
constexpr Rows kFirstAxis{Rows::Kind::apart};

// For two operands that must line up.
Rows both(const Rows& a, const Rows& b) {
  if (a.is_shared()) return b.kind == Rows::Kind::sizes ? kMixed : b;
  return (b.is_shared() || a == b) && a.is_apart() ? a : kMixed;
}

template <class... Ops>
bool is_any(const Op& op) {
  return (... || (op.as<Ops>() != nullptr));
}

// The axes along which an op works on its first input. It treats each position on the others alike.
std::optional<std::vector<int>> worked_axes(const Op& op, int rank) {
  if (const auto* reduce = op.as<Reduce>()) return reduce->axes;
  if (const auto* normalize = op.as<Normalize>()) return normalize->axes;
  if (const auto* softmax = op.as<Softmax>()) return std::vector{softmax->axis};
  if (const auto* cumulate = op.as<Cumulate>()) return std::vector{cumulate->axis};
  if (const auto* extreme = op.as<ArgExtreme>()) return std::vector{extreme->axis};
  if (const auto* top = op.as<TopK>()) return std::vector{top->axis};
  if (is_any<Lookup, HashStrings, ChangeCase, RegexMatch>(op)) return std::vector<int>{};
  if (!is_any<Conv, ConvTranspose, Pool>(op)) return std::nullopt;
  std::vector<int> all_but_first(rank - 1);
  std::iota(all_but_first.begin(), all_but_first.end(), 1);
  return all_but_first;
}

class RowFlow {
 public:
  RowFlow(const Graph& graph, std::span<const Type> types, std::span<const Rows> inputs, Dim count)
      : graph_(graph), types_(graph, types), count_(std::move(count)), rows_(graph.nodes().size()) {
    for (size_t i = 0; i < inputs.size(); ++i) rows_[graph.inputs()[i].node->position] = {inputs[i]};
    for (const auto& node : graph.nodes()) {
      std::vector<Rows>& results = rows_[node->position];
      if (results.empty()) results = results_of(*node);
      for (Value value{node.get()}; value.index < std::ssize(results); ++value.index) {
        results[value.index] = confirmed(results[value.index], types_(value));
      }
    }
  }

  std::vector<Rows> outputs() const { return of(graph_.outputs()); }
  const Type& type(Value value) const { return types_(value); }

 private:
  Rows of(Value value) const { return rows_[value.node->position][value.index]; }
  std::vector<Rows> of(std::span<const Value> values) const {
    std::vector<Rows> rows(values.size());
    std::ranges::transform(values, rows.begin(), [this](Value value) { return of(value); });
    return rows;
  }
  bool are_shared(std::span<const Value> values) const { return std::ranges::all_of(of(values), &Rows::is_shared); }

  // The axis whose size is a multiple of the count of rows, with that multiple, if every other size is a number.
  std::optional<Rows> counted_axis(const Dims& dims) const {
    const auto open = std::ranges::find_if_not(dims, &Dim::is_fixed);
    if (open == dims.end() || !std::all_of(open + 1, dims.end(), std::mem_fn(&Dim::is_fixed))) return std::nullopt;
    const int64_t multiple = floor_div(*open, count_).fixed().value_or(0);
    if (multiple <= 0 || count_ * multiple != *open) return std::nullopt;
    return Rows{Rows::Kind::apart, static_cast<int>(open - dims.begin()), multiple};
  }

  // The rules leave sizes to this check: a shared operand that spans the rows, say, fixes their count.
  Rows confirmed(const Rows& rows, const Type& type) const {
    if (const std::optional<Dims> elements = type.integers()) return fixed_shape(*elements) ? kShared : kSizes;
    if (rows.is_shared()) return !type.is_tensor() || fixed_shape(type.dims) ? rows : kMixed;
    const std::optional<Rows> counted = rows.is_apart() && type.is_tensor() ? counted_axis(type.dims) : std::nullopt;
    return counted && counted->axis == rows.axis && counted->run % rows.run == 0 ? rows : kMixed;
  }

  std::vector<Rows> results_of(const Node& node) const {
    const auto each = [&](const Rows& rows) { return std::vector(node.outputs.size(), rows); };
    if (is_stateful(node.op)) return each(kMixed);
    if (are_shared(node.inputs)) return each(kShared);
    if (const auto* scan = node.op.as<Scan>()) return scanned(*scan, node);
    if (node.op.as<If>() == nullptr) return each(result_of(node));
    if (!of(node.inputs[0]).is_shared()) return each(kMixed);
    const std::span captures = std::span(node.inputs).subspan(1);
    std::vector<Type> types(captures.size());
    std::ranges::transform(captures, types.begin(), types_);
    const auto branch = [&](int index) { return RowFlow(*node.op.bodies()[index], types, of(captures), count_); };
    const std::vector<Rows> results = branch(0).outputs();
    return results == branch(1).outputs() ? results : each(kMixed);
  }

  Rows result_of(const Node& node) const {
    const Op& op = node.op;
    const Rows x = of(node.inputs[0]);
    const std::span rest = std::span(node.inputs).subspan(1);
    if (is_any<Unary, Binary, Select, Cast, Special, Atan2, StringJoin>(op)) return broadcast_together(node);
    if (is_any<Reshape, Squeeze, Unsqueeze>(op)) return reshaped(node);
    if (is_any<Check>(op)) return is_true_of_some_row(node.inputs[1], true) ? x : kMixed;
    if (is_any<Expand>(op)) return expanded(node);
    if (is_any<MatMul>(op)) return multiplied(node);
    if (is_any<Gather, GatherElements, GatherND>(op)) return gathered(node);
    if (!x.is_apart()) return kMixed;

    const auto are_all = [&](std::span<const Value> values) {
      return std::ranges::all_of(values, [&](Value value) { return of(value) == x; });
    };
    if (const auto axes = worked_axes(op, node.inputs[0].rank())) {
      return std::ranges::count(*axes, x.axis) == 0 && are_shared(rest) ? x : kMixed;
    }
    if (const auto* transpose = op.as<Transpose>()) {
      return x.on(static_cast<int>(std::ranges::find(transpose->order, x.axis) - transpose->order.begin()));
    }
    if (const auto* concat = op.as<Concat>()) return concat->axis != x.axis && are_all(rest) ? x : kMixed;
    if (is_any<GridSample>(op)) return x.axis == 0 && are_all(rest) ? x : kMixed;
    if (is_any<Recurrent>(op)) {
      const std::span inputs(node.inputs);
      const size_t states_end = std::min<size_t>(inputs.size(), Recurrent::kPeepholes);
      const bool fits = x.axis == 1 && are_shared(rest.first(Recurrent::kMask - 1)) &&
                        are_all(inputs.first(states_end).subspan(Recurrent::kMask)) &&
                        are_shared(inputs.subspan(states_end));
      return fits ? x : kMixed;
    }
    return leaves_rows_alone(node, x.axis) ? x : kMixed;
  }

  // An operand's rows, with its last axis lined up with that of the result.
  Rows aligned(Value operand, const Node& node) const {
    const Rows rows = of(operand);
    return rows.is_apart() ? rows.on(rows.axis + node.outputs[0].rank() - operand.rank()) : rows;
  }

  Rows broadcast_together(const Node& node) const {
    Rows result = kShared;
    for (const Value operand : node.inputs) result = both(result, aligned(operand, node));
    return result;
  }

  // In memory, each row's runs stay where they are.
  Rows reshaped(const Node& node) const {
    const Rows x = of(node.inputs[0]);
    const Dims& to = types_(Value{&node}).dims;
    const std::optional<Rows> counted = counted_axis(to);
    if (!x.is_apart() || !counted) return kMixed;
    const auto stride = [](const Dims& dims, int axis) { return product(std::span(dims).subspan(axis + 1)).value(); };
    const int64_t elements = x.run * stride(types_(node.inputs[0]).dims, x.axis);
    const int64_t step = stride(to, counted->axis);
    return elements > 0 && step > 0 && elements % step == 0 ? Rows{x.kind, counted->axis, elements / step} : kMixed;
  }

  Rows expanded(const Node& node) const {
    const Rows x = aligned(node.inputs[0], node);
    return x.is_shared() ? counted_axis(types_(Value{&node}).dims).value_or(kMixed) : x;
  }

  Rows multiplied(const Node& node) const {
    const int last = node.outputs[0].rank() - 1;
    const Rows left = aligned(node.inputs[0], node);
    Rows right = aligned(node.inputs[1], node);
    if (right.is_apart() && right.axis >= last - 1 && node.op.as<MatMul>()->transpose_b) {
      right = right.on(right.axis == last ? last - 1 : last);
    }
    const bool sums_rows = (left.is_apart() && left.axis == last) || (right.is_apart() && right.axis == last - 1);
    return sums_rows ? kMixed : both(left, right);
  }

  Rows gathered(const Node& node) const {
    const Rows data = of(node.inputs[0]);
    const Rows indices = of(node.inputs[1]);
    const int index_rank = node.inputs[1].rank();
    if (const auto* gather = node.op.as<Gather>()) {
      if (data.is_shared() && indices.is_apart()) return indices.on(gather->axis + indices.axis);
      if (!data.is_apart() || !indices.is_shared() || data.axis == gather->axis) return kMixed;
      return data.axis < gather->axis ? data : data.on(data.axis + index_rank - 1);
    }
    if (!indices.is_apart()) return kMixed;
    if (const auto* elements = node.op.as<GatherElements>()) {
      const bool lines_up = data == indices && data.axis != elements->axis &&
                            types_(node.inputs[0]).dims[data.axis] == types_(node.inputs[1]).dims[data.axis];
      return lines_up ? data : kMixed;
    }
    const int batch_axes = node.op.as<GatherND>()->batch_axes;
    if (data.is_shared()) return indices.axis >= batch_axes && indices.axis < index_rank - 1 ? indices : kMixed;
    return data == indices && data.axis < batch_axes ? data : kMixed;
  }

  // For Slice, Pad and Resize, whose inputs give an amount for each of some axes. That may be the rows' own size.
  bool leaves_rows_alone(const Node& node, int row_axis) const {
    const auto* slice = node.op.as<Slice>();
    const auto* pad = node.op.as<Pad>();
    const auto* resize = node.op.as<Resize>();
    if (slice == nullptr && pad == nullptr && resize == nullptr) return false;
    std::vector<int> axes;
    if (slice != nullptr) axes = slice->axes;
    if (pad != nullptr) axes = pad->axes;
    if (resize != nullptr) axes = resize->axes;
    const auto place = static_cast<size_t>(std::ranges::find(axes, row_axis) - axes.begin());
    for (const Value amounts : std::span(node.inputs).subspan(1)) {
      if (of(amounts).is_shared()) continue;
      std::optional<Dims> elements = types_(amounts).integers();
      if (!elements || elements->size() != axes.size() || place == axes.size()) return false;
      (*elements)[place] = 0;
      if (!fixed_shape(*elements)) return false;
    }
    if (place == axes.size()) return true;
    if (types_(node.inputs[0]).dims[row_axis] != types_(Value{&node}).dims[row_axis]) return false;
    if (slice != nullptr) return slice->steps[place] == 1;
    if (resize != nullptr) {
      return resize->aspect == ResizeAspect::stretch && resize->coordinates != ResizeCoordinates::crop;
    }
    const std::optional<Dims> before = types_(node.inputs[1]).integers();
    return before && (*before)[place] == 0;
  }

  // Whether a boolean takes the value `wanted` for joined rows just if it does for one of them.
  bool is_true_of_some_row(Value flags, bool wanted) const {
    if (of(flags).is_shared() || of(flags).is_apart()) return true;
    const Op& op = flags.node->op;
    const auto* reduce = op.as<Reduce>();
    const bool inverts = op == Op(Unary{UnaryKind::invert});
    const bool gathers = op == Op(Binary{wanted ? BinaryKind::bit_or : BinaryKind::bit_and}) ||
                         (reduce != nullptr && reduce->kind == (wanted ? ReduceKind::max : ReduceKind::min));
    if (!inverts && !gathers && !is_any<Squeeze, Unsqueeze>(op)) return false;
    return std::ranges::all_of(flags.node->inputs,
                               [&](Value operand) { return is_true_of_some_row(operand, wanted != inverts); });
  }

  std::vector<Rows> scanned(const Scan& scan, const Node& node) const {
    std::vector<Rows> mixed(node.outputs.size(), kMixed);
    const bool same_turns = of(node.inputs[Scan::kTurns]).is_shared() || idles_after_each_row(node, types_);
    const std::optional<Rows> state = counted_axis(types_(Value{&node}).dims);
    if (!same_turns || !of(node.inputs[Scan::kLength]).is_shared() || !state || state->axis != 0) return mixed;

    std::vector<Type> types;
    std::vector<Rows> inputs;
    for (int i = 0; const Value given : std::span(node.inputs).subspan(Scan::kFirstState)) {
      Type& type = types.emplace_back(types_(i < scan.states ? Value{&node, i} : given).without_content());
      Rows& rows = inputs.emplace_back(of(given));
      if (i < scan.states) {
        if (both(rows, *state) != *state || (rows.is_shared() && types_(given).dims[0] != 1)) return mixed;
        rows = *state;
      } else if (i < scan.states + scan.sequences) {
        type.dims.erase(type.dims.begin());
        if (rows.is_apart()) rows = rows.axis == 0 ? kMixed : rows.on(rows.axis - 1);
      }
      ++i;
    }
    std::vector<Rows> results = RowFlow(*scan.bodies.front(), types, inputs, count_).outputs();
    for (int i = 0; Rows & result : results) {
      if (result != *state) return mixed;
      if (i++ >= scan.states) result = result.on(1);
    }
    return results;
  }

  const Graph& graph_;
  RowTypes types_;
  Dim count_;
  std::vector<std::vector<Rows>> rows_;  // By node, then output.
};

}  // namespace

bool keeps_rows_apart(const Graph& graph, std::span<const Shape> shapes) {
  const Dim count = Dim::unknown();
  std::vector<Type> types;
  std::vector<Rows> inputs;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Type& declared = graph.inputs()[i].type();
    if (!declared.is_tensor() || (declared.rank() > 0 && declared.dims[0].is_fixed())) return false;
    Type& type = types.emplace_back(declared.element, to_dims(shapes[i]));
    if (type.rank() > 0) type.dims[0] = count;
    inputs.push_back(type.rank() > 0 ? kFirstAxis : kShared);
  }
  try {
    const RowFlow flow(graph, types, inputs, count);
    return std::ranges::all_of(flow.outputs(), [](const Rows& rows) { return rows == kFirstAxis; }) &&
           std::ranges::all_of(graph.outputs(), [&](Value output) { return flow.type(output).dims[0] == count; });
  } catch (const Error&) {
    // The shapes do not fit the graph, which the run itself will say.
    return false;
  }
}

}  // namespace inferry
