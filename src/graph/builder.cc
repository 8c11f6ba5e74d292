#include "graph/builder.h"

#include <algorithm>

#include "base/errors.h"

namespace inferry {
namespace {

constexpr size_t kMaxMergedConstantBytes = 256;

// Folding may widen weights (int8 to float32), but must not make a large tensor out of a small one.
size_t folding_limit(std::span<const Type* const> inputs) {
  size_t bytes = 0;
  for (const Type* type : inputs) bytes += type->constant ? type->constant->byte_size() : 0;
  return std::max<size_t>(4 * bytes, size_t{1} << 20);
}

size_t hash_of(const Op& op, const Values& inputs) {
  size_t hash = std::hash<std::string_view>()(op.name());
  for (const Value input : inputs) hash = hash * 1000003 + static_cast<size_t>(input.node->position) * 31 + input.index;
  return hash;
}

// Whether the value could be what decides the shape of something computed from it.
bool may_hold_sizes(Value value) {
  const std::optional<Shape> shape = fixed_shape(value.dims());
  return value.type().is_tensor() && value.rank() <= 1 && shape && shape->count() <= kMaxTrackedElements;
}

// A vector of sizes decides a rank by its length, so a rule that refuses one may accept it once that is known.
std::vector<Type> infer_or_specialize(const Builder& b, const Op& op, const Values& inputs,
                                      std::span<const Type* const> operands) {
  try {
    return op.infer(operands);
  } catch (const Error& error) {
    for (const Value input : inputs) {
      const bool may_be_sizes = input.type().is_tensor() && input.rank() == 1 && is_integer(input.element());
      if (error.status() == Status::unimplemented && may_be_sizes) b.require_shape(input, "the number of sizes");
    }
    throw;
  }
}

}  // namespace

const Node& Builder::append(Op op, Values inputs, std::vector<Type> outputs) {
  const int position = static_cast<int>(graph_.nodes_.size());
  return *graph_.nodes_.emplace_back(
      std::make_unique<Node>(Node{std::move(op), std::move(inputs), std::move(outputs), origin_, position}));
}

Value Builder::input(Type type) { return graph_.inputs_.emplace_back(Value{&append(Leaf{}, {}, {std::move(type)})}); }

Value Builder::constant(Tensor tensor) {
  if (!is_plain(tensor.type()) || tensor.byte_size() > kMaxMergedConstantBytes) {
    return {&append(Leaf{}, {}, {Type::of_constant(tensor.owned())})};
  }
  std::string key = to_string(tensor.type()) + to_string(tensor.shape()) + '#';
  if (tensor.size() > 0) key.append(static_cast<const char*>(tensor.raw()), tensor.byte_size());
  Value& known = by_content_[key];
  if (!known) known = {&append(Leaf{}, {}, {Type::of_constant(tensor.owned())})};
  return known;
}

Value Builder::local(Value value) {
  if (!value) throw invalid("a required input is missing");
  if (graph_.owns(value)) return value;
  if (outer_ == nullptr) throw internal_error("a value was used outside its graph");
  if (value.constant() == nullptr) value = outer_->local(value);
  Value& inner = captured_[value];
  if (inner) return inner;
  if (const Tensor* content = value.constant()) return inner = constant(*content);
  captures_.push_back(outer_->local(value));
  return inner = capture_inputs_.emplace_back(Value{&append(Leaf{}, {}, {value.type()})});
}

const Node* Builder::find_equal(const Op& op, const Values& inputs, size_t hash) const {
  const auto [first, last] = by_hash_.equal_range(hash);
  const auto found = std::find_if(
      first, last, [&](const auto& entry) { return entry.second->inputs == inputs && entry.second->op == op; });
  return found == last ? nullptr : found->second;
}

// Exporters compute the same sizes over and over, from whichever tensor is at hand.
Value Builder::first_with_same_symbols(Value value) {
  const Type& type = value.type();
  if (!type.symbols) return value;
  return by_content_.try_emplace(to_string(type) + '=' + to_string(*type.symbols), value).first->second;
}

Values Builder::emit_all(const Op& op, Values inputs) try {
  std::vector<const Type*> operands;
  operands.reserve(inputs.size());
  for (Value& input : inputs) {
    input = local(input);
    operands.push_back(&input.type());
  }

  Values results;
  const size_t hash = hash_of(op, inputs);
  const Node* node = find_equal(op, inputs, hash);
  if (node == nullptr) {
    std::vector<Type> types = infer_or_specialize(*this, op, inputs, operands);
    if (auto values = fold(op, operands, types, folding_limit(operands))) {
      for (Tensor& value : *values) results.push_back(constant(std::move(value)));
      return results;
    }
    node = &append(op, std::move(inputs), std::move(types));
    if (!is_stateful(op)) by_hash_.emplace(hash, node);
  }
  for (int index = 0; index < std::ssize(node->outputs); ++index) {
    results.push_back(first_with_same_symbols({node, index}));
  }
  return results;
} catch (const NeedsSpecialization&) {
  throw;
} catch (const Error& error) {
  throw error.about(to_string(origin_));
}

// Walks back from the value to the outermost inputs whose shapes or contents decide it.
NeedsSpecialization Builder::specialize_on(Value value, const Error& otherwise) const {
  NeedsSpecialization needs(otherwise.about(to_string(origin_)));
  std::vector<std::pair<Value, bool>> pending{{value, true}};  // With whether its content matters, or only its shape.
  std::set<std::pair<Value, bool>> seen;
  while (!pending.empty()) {
    auto [next, content] = pending.back();
    pending.pop_back();
    if (next.constant() != nullptr || (!content && fixed_shape(next.dims()))) continue;
    content = content && !next.type().symbols;
    if (!seen.emplace(next, content).second) continue;
    for (const Value input : next.node->inputs) {
      pending.emplace_back(input, content || may_hold_sizes(input));
    }

    const Builder* owner = this;
    while (owner->outer_ != nullptr && !owner->graph_.owns(next)) owner = owner->outer_;
    const Values& leaves = owner->outer_ != nullptr ? owner->capture_inputs_ : owner->graph_.inputs_;
    const auto position = std::ranges::find(leaves, next) - leaves.begin();
    if (position == std::ssize(leaves)) continue;
    if (owner->outer_ != nullptr) {
      pending.emplace_back(owner->captures_[position], content);
    } else {
      (content ? needs.values : needs.shapes).insert(static_cast<int>(position));
    }
  }
  return needs;
}

const Tensor& Builder::require_constant(Value value, std::string_view what) const {
  if (!value) throw invalid("{} must be given", what).about(to_string(origin_));
  if (const Tensor* content = value.constant()) return *content;
  throw specialize_on(value, unsupported("{} must be known before the model runs", what)
                                 .with_remedy("Export the model with that value as a constant."));
}

Shape Builder::require_shape(Value value, std::string_view what) const {
  if (const std::optional<Shape> shape = fixed_shape(value.dims())) return *shape;
  Type sizes{ElementType::i64, {value.rank()}};
  sizes.symbols = value.dims();
  const Node shape_of{Leaf{}, {value}, {sizes}};
  throw specialize_on({&shape_of}, unsupported("{} must be known before the model runs", what)
                                       .with_remedy("Export the model with that size fixed."));
}

Graph Builder::finish(Values outputs) {
  for (Value& output : outputs) output = local(output);
  graph_.outputs_ = std::move(outputs);
  graph_.inputs_.insert(graph_.inputs_.end(), capture_inputs_.begin(), capture_inputs_.end());

  auto& nodes = graph_.nodes_;
  std::vector<bool> live(nodes.size());
  const auto keep = [&](const Values& values) {
    for (const Value value : values) live[value.node->position] = true;
  };
  keep(graph_.inputs_);
  keep(graph_.outputs_);
  for (size_t position = nodes.size(); position-- > 0;) {
    if (live[position]) keep(nodes[position]->inputs);
  }
  std::erase_if(nodes, [&](const auto& node) { return !live[node->position]; });
  for (int position = 0; const auto& node : nodes) node->position = position++;
  return std::move(graph_);
}

}  // namespace inferry
