#include "formats/tensorflow/core_rules.h"
#include "formats/tensorflow/ops_common.h"

namespace inferry::tensorflow {
namespace {

constexpr std::string_view kAssertion = "the input fails the model's assertion ";

// Whether it has failed is kept in a cell, which brings that out of branches and loops. The cell's name is the error.
Items assertion(Builder& b, TfNode& n) {
  std::string name = fmt::format("{}'{}'", kAssertion, n.def().name);
  std::string words;
  for (int index = 1; index < n.input_count(); ++index) {
    const Value part = item_input(n, index).value();
    const Tensor* text = part ? part.constant() : nullptr;
    if (text == nullptr || text->type() != ElementType::string || text->size() != 1) break;
    words += (words.empty() ? "" : " ") + *text->data<std::string>();
  }
  if (!words.empty()) name += fmt::format(" ({})", words);
  const Value fails = inverted(b, n.scalar_input(0));
  if (known(fails) == 0) return {};
  Cells& cells = n.scope().cells();
  cells.default_to(name, Tensor::scalar(false));
  cells.write(name, either(b, cells.read(name).require_value(), fails));
  return {};
}

Items check_numerics(Builder& b, TfNode& n) {
  const Value x = widened(b, n.input(0));
  // An infinity minus itself is NaN.
  const Value faults = unary(b, UnaryKind::is_nan, sub(b, x, x));
  return {
      unless(b, n.input(0), faults, fmt::format("a tensor has NaN or infinite values ({})", n.text("message", "")))};
}

Items ensure_shape(Builder& b, TfNode& n) {
  const std::optional<Shape> shape = n.shape("shape");
  const Item item = item_input(n, 0);
  if (!shape || !item.value() || !item.value().type().is_tensor()) return {item};
  Value x = n.input_of_rank(0, shape->rank(), shape->rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if ((*shape)[axis] >= 0) x = require_size(b, x, axis, integer(b, (*shape)[axis]));
  }
  return {x};
}

constexpr auto kRules = std::to_array<CoreRule>({
    {"Assert", assertion},
    {"CheckNumerics", check_numerics},
    {"EnsureShape", ensure_shape},
});

}  // namespace

bool is_assertion(std::string_view cell) { return cell.starts_with(kAssertion); }

// An assertion that cannot be computed is left out: it decides no value.
Value after_assertions(Builder& b, const Cells& cells, Value x) {
  b.set_origin({});
  for (const auto& [name, fails] : cells.written()) {
    if (is_assertion(name) && fails.value()) x = unless(b, x, fails.value(), name);
  }
  return x;
}

CoreRules check_rules() { return kRules; }

}  // namespace inferry::tensorflow
