#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "backends/gpu/lowering.h"
#include "base/memory.h"
#include "ops/reduce.h"
#include "ops/search.h"

namespace inferry::gpu {
namespace {

// The data is [outer, size, inner], and a line is `size` elements that lie `inner` apart. `lanes` threads share a line.
// Neighbouring threads read neighbouring elements, whichever axis is the last.
constexpr const char* kLineDefinitions = R"(
#define ADDED(a, b) ((a) + (b))
#define EACH_PLACE for (int place = lane; place < end; place += lanes)
#define AT (first + place * inner)
// Leaves every thread of a line with their values combined.
#define ACROSS_LANES(value, parts, COMBINE) { \
  parts[mine] = value; \
  BARRIER(); \
  for (int reach = lanes / 2; reach > 0; reach /= 2) { \
    if (lane < reach) parts[mine] = COMBINE(parts[mine], parts[mine + reach]); \
    BARRIER(); \
  } \
  value = parts[slot * lanes]; \
  BARRIER(); \
}
#define SUM_OF_LINE(total, term) \
  f32 total = 0; \
  { \
    f32 lost = 0; \
    EACH_PLACE ACCUMULATE(total, lost, term) \
  } \
  ACROSS_LANES(total, parts, ADDED)
#define FOLD_LINE(total, COMBINE) \
  EACH_PLACE { \
    const T value = x(AT); \
    total = COMBINE(total, value); \
  } \
  ACROSS_LANES(total, parts, COMBINE)
)";

constexpr const char* kLineStart = R"(
  LOCAL T parts[GROUP];
  const int slots = GROUP / lanes;
  const int lane = inner == 1 ? LANE % lanes : LANE / slots;
  const int slot = inner == 1 ? LANE / lanes : LANE % slots;
  const int mine = slot * lanes + lane;
  const bool is_line = GROUP_INDEX * slots + slot < lines;
  const int line = is_line ? GROUP_INDEX * slots + slot : 0;
  const int first = line / inner * size * inner + line % inner;
  const int end = is_line ? size : 0;)";

constexpr const char* kSum = R"(
  SUM_OF_LINE(total, x(AT))
  if (is_line && lane == 0) set_y(line, is_mean ? total / (f32)size : total);
)";

constexpr const char* kFold = R"(
  T total = IDENTITY;
  FOLD_LINE(total, COMBINED)
  if (is_line && lane == 0) set_y(line, total);
)";

constexpr const char* kSoftmax = R"(
  f32 peak = -F32_INFINITY;
  FOLD_LINE(peak, LARGER)
  SUM_OF_LINE(total, exp(x(AT) - peak))
  const f32 logarithm = log(total);
  EACH_PLACE set_y(AT, is_logarithm ? x(AT) - peak - logarithm : exp(x(AT) - peak) / total);
)";

constexpr const char* kNormalize = R"(
  SUM_OF_LINE(total, x(AT))
  const f32 mean = is_centred ? total / (f32)size : 0.0f;
  SUM_OF_LINE(squares, (x(AT) - mean) * (x(AT) - mean))
  const f32 deviation = sqrt(squares / (f32)size + as_float(epsilon));
  EACH_PLACE set_y(AT, (x(AT) - mean) / deviation);
)";

constexpr const char* kArgExtreme = R"(
  LOCAL int places[GROUP];
  T peak = IDENTITY;
  FOLD_LINE(peak, COMBINED)
  int best = -size;
  EACH_PLACE {
    const T value = x(AT);
    if (value == peak || value != value) best = LARGER(best, last_of_ties ? place : -place);
  }
  ACROSS_LANES(best, places, LARGER)
  if (is_line && lane == 0) set_y(line, best < 0 ? -best : best);
)";

// The input with its reduced axes next to one another.
class Lines {
 public:
  Lines(const Lowering& in, const std::vector<int>& axes) : writer_(in.writer), element_(in.inputs[0].element()) {
    const Shape& shape = in.shape(0);
    const bool are_neighbours = !axes.empty() && axes.back() - axes.front() + 1 == std::ssize(axes);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const bool is_reduced = std::ranges::count(axes, axis) > 0;
      (is_reduced ? size_ : lines_) *= shape[axis];
      if (are_neighbours || !is_reduced) order_.push_back(axis);
    }
    if (!are_neighbours) order_.insert(order_.end(), axes.begin(), axes.end());
    inner_ = are_neighbours ? shape.count(axes.back() + 1, shape.rank()) : 1;
    x_ = in.input(0).permute(order_).dense(writer_);
  }

  // For a kernel that writes one element for each line.
  Array reduce(Kernel kernel, ElementType type, const Shape& shape) const {
    Array y = writer_.allocate(type, shape);
    launch(std::move(kernel), y);
    return y;
  }

  // For one that writes an element for each of the input's.
  Array map(Kernel kernel) const {
    std::vector<int> back(order_.size());
    for (int position = 0; const int axis : order_) back[axis] = position++;
    return reduce(std::move(kernel), element_, x_.shape).permute(back);
  }

 private:
  void launch(Kernel kernel, const Array& y) const {
    // A thread takes four elements or more, and a group reads up to 16 neighbouring lines at once.
    const auto power_above = [](int64_t count) { return static_cast<int64_t>(std::bit_ceil<uint64_t>(count)); };
    const int64_t group = writer_.group_size();
    const int64_t lanes = std::min(power_above(size_ / 4), group / std::min({power_above(inner_), int64_t{16}, group}));
    kernel.definitions = fmt::format("typedef {} T;{}{}", type_name(element_), kLineDefinitions, kernel.definitions);
    kernel.body = kLineStart + kernel.body;
    kernel.buffers = {{"y", y}, {"x", x_}};
    kernel.words.insert(kernel.words.end(), {{"lines", lines_}, {"size", size_}, {"inner", inner_}, {"lanes", lanes}});
    writer_.launch_groups(kernel, ceil_div(lines_, group / lanes));
  }

  ScriptWriter& writer_;
  ElementType element_;
  std::vector<int> order_;
  int64_t lines_ = 1;
  int64_t size_ = 1;
  int64_t inner_ = 1;
  Array x_;
};

std::pair<const char*, const char*> range_of(ElementType type) {
  switch (type) {
    case ElementType::f32: return {"-F32_INFINITY", "F32_INFINITY"};
    case ElementType::i32: return {"-2147483647 - 1", "2147483647"};
    case ElementType::i64: return {"-I64_HIGHEST - 1", "I64_HIGHEST"};
    case ElementType::i8: return {"-128", "127"};
    case ElementType::u8: return {"0", "255"};
    default: return {"0", "1"};
  }
}

std::string fold_definitions(ReduceKind kind, ElementType type) {
  const auto define = [](std::string_view identity, std::string_view combined) {
    return fmt::format("#define IDENTITY ({})\n#define COMBINED(a, b) ((T)({}))\n", identity, combined);
  };
  switch (kind) {
    case ReduceKind::min: return define(range_of(type).second, "SMALLER(a, b)");
    case ReduceKind::max: return define(range_of(type).first, "LARGER(a, b)");
    case ReduceKind::product: return define("1", type == ElementType::f32 ? "(a) * (b)" : "(u64)(a) * (u64)(b)");
    default: return define("0", "(u64)(a) + (u64)(b)");
  }
}

bool accepts_reduce(const Node& node) { return is_float32(node) || node.op.as<Reduce>()->kind != ReduceKind::mean; }

Operands lower_reduce(const Lowering& in) {
  const auto& op = in.op<Reduce>();
  const ElementType type = in.inputs[0].element();
  const bool is_mean = op.kind == ReduceKind::mean;
  Kernel kernel{.name = "Reduce", .body = kSum, .words = {{"is_mean", is_mean}}};
  if (type != ElementType::f32 || (op.kind != ReduceKind::sum && !is_mean))
    kernel = {"Reduce", fold_definitions(op.kind, type), kFold};
  return {Lines(in, op.axes).reduce(std::move(kernel), type, in.outputs[0])};
}

Operands lower_softmax(const Lowering& in) {
  const auto& op = in.op<Softmax>();
  return {Lines(in, {op.axis}).map({.name = "Softmax", .body = kSoftmax, .words = {{"is_logarithm", op.logarithm}}})};
}

Operands lower_normalize(const Lowering& in) {
  const auto& op = in.op<Normalize>();
  return {Lines(in, op.axes)
              .map({.name = "Normalize",
                    .body = kNormalize,
                    .words = {{"is_centred", op.centred}, {"epsilon", std::bit_cast<int32_t>(op.epsilon)}}})};
}

Operands lower_arg_extreme(const Lowering& in) {
  const auto& op = in.op<ArgExtreme>();
  Kernel kernel{.name = "ArgExtreme",
                .definitions = fold_definitions(op.largest ? ReduceKind::max : ReduceKind::min, in.inputs[0].element()),
                .body = kArgExtreme,
                .words = {{"last_of_ties", op.last_of_ties}}};
  return {Lines(in, {op.axis}).reduce(std::move(kernel), ElementType::i64, in.outputs[0])};
}

}  // namespace

std::vector<DeviceRule> reduction_rules() {
  return {{Reduce::name, lower_reduce, accepts_reduce},
          {Softmax::name, lower_softmax},
          {Normalize::name, lower_normalize},
          {ArgExtreme::name, lower_arg_extreme}};
}

}  // namespace inferry::gpu
