#include "backends/gpu/formula.h"

#include <fmt/args.h>

#include <algorithm>
#include <cstring>

#include "base/view.h"

namespace inferry::gpu {
namespace {

// With these, a kernel's arguments fit the 1024 bytes that OpenCL promises.
constexpr int kMostArrays = 8;
constexpr size_t kMostTerms = 48;

ElementType logical(ElementType stored) { return stored == ElementType::f16 ? ElementType::f32 : stored; }

// Puts the coordinates of thread i in c0, c1..., and gives each buffer `NAME_at`, its position for that thread.
std::string locate_thread(Kernel& kernel) {
  Shape shape = kernel.buffers.front().second.shape;
  std::vector<Shape> strides;
  strides.reserve(kernel.buffers.size());
  for (const auto& [name, array] : kernel.buffers) strides.push_back(array.strides);
  collapse_axes(shape, strides);
  // Each rank is another kernel to compile.
  const int added = shape.rank() == 3 ? 1 : 0;
  const int rank = shape.rank() + added;

  std::string code = "\n  u32 rest = i;\n";
  for (int axis = rank - 1; axis > 0; --axis) {
    kernel.words.emplace_back(fmt::format("size{}", axis), shape[axis - added]);
    code += fmt::format("  const int c{0} = rest % (u32)size{0};\n  rest /= (u32)size{0};\n", axis);
  }
  code += "  const int c0 = rest;\n";
  for (size_t buffer = 0; buffer < strides.size(); ++buffer) {
    const std::string name = kernel.buffers[buffer].first;
    code += fmt::format("  const int {}_at = 0", name);
    for (int axis = 0; axis < rank; ++axis) {
      kernel.words.emplace_back(fmt::format("{}_stride{}", name, axis),
                                axis < added ? 0 : strides[buffer][axis - added]);
      code += fmt::format(" + c{1} * {0}_stride{1}", name, axis);
    }
    code += ";\n";
  }
  return code;
}

}  // namespace

Formula::Formula(const Array& array) : shape_(array.shape), terms_{{logical(array.type), array}} {}

Formula Formula::scalar(const Tensor& value) {
  Formula formula;
  formula.shape_ = value.shape();
  Term& term = formula.terms_.emplace_back(Term{value.type()});
  std::memcpy(&term.bits, value.raw(), value.byte_size());
  return formula;
}

int Formula::array_count() const {
  return static_cast<int>(std::ranges::count_if(terms_, [](const Term& term) { return term.array.has_value(); }));
}

// Returns the position of the other's result. Equal scalars stay apart, or their values would decide the source.
int Formula::append(const Formula& other) {
  std::vector<int> positions;
  for (Term term : other.terms_) {
    if (term.array) term.array = term.array->broadcast_to(shape_);
    for (int& operand : term.operands) operand = positions[operand];
    const bool is_scalar = !term.array && term.code.empty();
    const auto position = (is_scalar ? terms_.end() : std::ranges::find(terms_, term)) - terms_.begin();
    if (position == std::ssize(terms_)) terms_.push_back(std::move(term));
    positions.push_back(static_cast<int>(position));
  }
  return positions.back();
}

Formula Formula::apply(ScriptWriter& writer, const std::string& name, const std::string& code, ElementType type,
                       const Shape& shape, std::vector<Formula> operands) {
  for (Formula& operand : operands) {
    if (operand.has_arithmetic() && operand.shape_.count() < shape.count()) operand = operand.in_memory(writer);
  }
  while (true) {
    Formula result;
    result.shape_ = shape;
    Term last{.type = type, .name = name, .code = code};
    for (const Formula& operand : operands) last.operands.push_back(result.append(operand));
    result.terms_.push_back(std::move(last));
    if (result.array_count() <= kMostArrays && result.terms_.size() <= kMostTerms) return result;
    Formula& largest = *std::ranges::max_element(operands, {}, [](const Formula& f) { return f.terms_.size(); });
    largest = largest.in_memory(writer);
  }
}

Formula Formula::viewed(const Shape& shape, FunctionRef<Array(const Array&)> view) const {
  Formula result = *this;
  result.shape_ = shape;
  for (Term& term : result.terms_) {
    if (term.array) term.array = view(*term.array);
  }
  return result;
}

Formula Formula::permute(std::span<const int> order) const {
  Shape shape;
  for (const int axis : order) shape.push_back(shape_[axis]);
  return viewed(shape, [&](const Array& array) { return array.permute(order); });
}

Formula Formula::broadcast_to(const Shape& shape) const {
  return viewed(shape, [&](const Array& array) { return array.broadcast_to(shape); });
}

Formula Formula::reshape(ScriptWriter& writer, const Shape& shape) const {
  const bool is_free =
      std::ranges::all_of(terms_, [&](const Term& term) { return !term.array || term.array->try_reshape(shape); });
  if (!is_free) return dense(writer).reshape(shape);
  return viewed(shape, [&](const Array& array) { return array.reshape(shape); });
}

std::string Formula::code_of(const Term& term, int position, Kernel& kernel) const {
  if (term.array) {
    kernel.buffers.emplace_back(fmt::format("in{}", position),
                                term.array->broadcast_to(kernel.buffers[0].second.shape));
    return fmt::format("in{0}(in{0}_at)", position);
  }
  if (!term.code.empty()) {
    fmt::dynamic_format_arg_store<fmt::format_context> operands;
    for (const int operand : term.operands) operands.push_back(fmt::format("t{}", operand));
    return fmt::vformat(term.code, operands);
  }
  kernel.words.emplace_back(fmt::format("low{}", position), static_cast<int32_t>(term.bits));
  if (term.type != ElementType::i64)
    return fmt::format("{}(low{})", term.type == ElementType::f32 ? "as_float" : "", position);
  kernel.words.emplace_back(fmt::format("high{}", position), static_cast<int32_t>(term.bits >> 32));
  return fmt::format("(u64)(u32)high{0} << 32 | (u32)low{0}", position);
}

void Formula::store(ScriptWriter& writer, const Array& target) const {
  if (target.shape.count() == 0) return;
  Kernel kernel{.buffers = {{"out", target}}};
  std::string arithmetic;
  for (int position = 0; const Term& term : terms_) {
    arithmetic += fmt::format("  const {0} t{1} = ({0})({2});\n", type_name(term.type), position,
                              code_of(term, position, kernel));
    if (!term.name.empty()) kernel.name += " " + term.name;
    ++position;
  }
  kernel.name = kernel.name.empty() ? "Copy" : "Chain" + kernel.name;
  kernel.body = fmt::format("{}{}  set_out(out_at, t{});\n", locate_thread(kernel), arithmetic, terms_.size() - 1);
  writer.launch_each(std::move(kernel), target.shape.count());
}

Array Formula::copied_as(ScriptWriter& writer, ElementType type) const {
  Array result = writer.allocate(type, shape_);
  store(writer, result);
  return result;
}

Array Formula::in_memory(ScriptWriter& writer) const { return array() != nullptr ? *array() : dense(writer); }

Array Formula::dense(ScriptWriter& writer) const {
  return dense_as(writer, array() != nullptr ? array()->type : element());
}

Array Formula::dense_as(ScriptWriter& writer, ElementType type) const {
  return array() != nullptr && array()->type == type && array()->is_dense() ? *array() : copied_as(writer, type);
}

}  // namespace inferry::gpu
