#include "backends/gpu/lowering.h"

#include <algorithm>

#include "base/errors.h"
#include "ops/shape.h"

namespace inferry::gpu {
namespace {

std::vector<DeviceRule> all_rules() {
  std::vector<DeviceRule> rules;
  for (const auto family : {elementwise_rules, movement_rules, indexing_rules, reduction_rules, product_rules,
                            window_rules, recurrent_rules}) {
    std::ranges::copy(family(), std::back_inserter(rules));
  }
  return rules;
}

bool is_held(const Type& type) { return type.is_tensor() && is_device_type(type.element); }

}  // namespace

const Shape& Operand::shape() const {
  if (sums() != nullptr) return sums()->shape;
  return known() != nullptr ? known()->shape() : std::get<Formula>(content_).shape();
}

ElementType Operand::element() const {
  if (sums() != nullptr) return ElementType::f32;
  return known() != nullptr ? known()->type() : std::get<Formula>(content_).element();
}

Formula Operand::formula(ScriptWriter& writer) const {
  if (sums() != nullptr) return sums()->compute(writer);
  if (known() == nullptr) return std::get<Formula>(content_);
  return known()->size() == 1 ? Formula::scalar(*known()) : writer.constant(*known());
}

Operand Operand::settled(ScriptWriter& writer) const {
  if (known() != nullptr) return *this;
  const Formula value = formula(writer);
  return value.has_arithmetic() ? value.dense(writer) : value;
}

bool is_float32(const Node& node) { return node.inputs.front().element() == ElementType::f32; }

const DeviceRule* find_rule(const Node& node) {
  static const std::vector<DeviceRule> kRules = all_rules();
  const auto rule = std::ranges::find(kRules, node.op.name(), &DeviceRule::op);
  const bool fits = rule != kRules.end() && std::ranges::all_of(node.inputs, is_held, &Value::type) &&
                    std::ranges::all_of(node.outputs, is_held) && (rule->accepts == nullptr || rule->accepts(node));
  return fits ? &*rule : nullptr;
}

DeviceGraph::DeviceGraph(const Graph& graph, bool allows_half, Upload upload)
    : outline_(std::make_shared<const Graph>(graph.outline())), allows_half_(allows_half) {
  const auto is_weights = [](Value value) {
    return value.constant() != nullptr && value.constant()->size() > kMostKnownElements;
  };
  for (const auto& node : graph.nodes()) {
    Part& part = parts_.emplace_back(Part{find_rule(*node)});
    for (int index = 0; const Value input : node->inputs) {
      std::optional<Array>& weights = part.weights.emplace_back();
      const bool has_layout = part.rule != nullptr && part.rule->layout != nullptr;
      if (is_weights(input))
        weights = upload(*input.constant(), has_layout ? part.rule->layout(*node, index, allows_half) : Layout());
      ++index;
    }
    // A state would gather the errors of half precision from turn to turn.
    if (!node->op.bodies().empty())
      part.body = std::make_unique<DeviceGraph>(*node->op.bodies().front(), false, upload);
  }
  for (const Value output : graph.outputs()) {
    if (is_weights(output) && output.made_by<Leaf>() != nullptr)
      parts_[output.node->position].weights = {upload(*output.constant(), {})};
  }
}

// One pass over the graph, which forgets each value after its last read so that its memory can be used again.
class DeviceGraph::Walk {
 public:
  Walk(const DeviceGraph& graph, ScriptWriter& writer, Destination destination)
      : graph_(graph), writer_(writer), destination_(destination) {
    for (const auto& node : graph.outline_->nodes()) {
      if (node->op.as<ShapeOf>() != nullptr) continue;
      for (const Value input : node->inputs) ++slots_[input].reads_left;
    }
    for (int index = 0; const Value output : graph.outline_->outputs()) slots_[output].outputs.push_back(index++);
  }

  void run(Operands inputs) {
    for (size_t i = 0; const Value input : graph_.outline_->inputs()) define(input, std::move(inputs[i++]));
    inputs.clear();
    for (const auto& node : graph_.outline_->nodes()) {
      try {
        writer_.set_node(node.get());
        node->op.as<Leaf>() != nullptr ? visit_leaf(*node) : visit(*node);
      } catch (const Error& error) {
        throw error.about(to_string(node->origin));
      }
    }
  }

 private:
  struct Slot {
    int reads_left = 0;
    std::vector<int> outputs;
    Type type;
    std::optional<Operand> operand;
  };

  void define(Value value, Operand operand) {
    Slot& slot = slots_[value];
    slot.type = operand.known() != nullptr ? Type::of_constant(*operand.known())
                                           : Type{operand.element(), to_dims(operand.shape())};
    for (const int output : slot.outputs) {
      const std::optional<Array> target = destination_(output, operand);
      if (!target) continue;
      writer_.set_node(value.node);
      const Formula formula = operand.formula(writer_);
      formula.store(writer_, *target);
      if (operand.known() == nullptr) operand = target->shape == formula.shape() ? Formula(*target) : formula;
    }
    if (slot.reads_left > 0) slot.operand = slot.reads_left > 1 ? operand.settled(writer_) : std::move(operand);
  }

  void visit_leaf(const Node& node) {
    const Value value{&node};
    if (std::ranges::count(graph_.outline_->inputs(), value) > 0) return;
    if (const auto& itself = graph_.parts_[node.position].weights; !itself.empty()) return define(value, *itself[0]);
    if (value.constant() != nullptr) return define(value, *value.constant());
    slots_[value].type = value.type();
  }

  Operands take_inputs(const Node& node) {
    Operands inputs;
    for (size_t index = 0; const Value input : node.inputs) {
      Slot& slot = slots_[input];
      const std::optional<Array>& weights = graph_.parts_[node.position].weights[index++];
      inputs.push_back(weights ? Operand(*weights) : slot.operand.value());
      if (--slot.reads_left == 0) slot.operand.reset();
    }
    return inputs;
  }

  void visit(const Node& node) {
    const Part& part = graph_.parts_[node.position];
    std::vector<const Type*> types;
    types.reserve(node.inputs.size());
    for (const Value input : node.inputs) types.push_back(&slots_[input].type);
    const std::vector<Type> outputs = node.op.infer(types);
    const size_t most_bytes = part.rule == nullptr ? SIZE_MAX : kMostKnownElements * size_of(outputs.front().element);
    const std::optional<std::vector<Tensor>> folded = fold(node.op, types, outputs, most_bytes);

    Operands results;
    {
      Lowering lowering{writer_, node, node.op.as<ShapeOf>() != nullptr ? Operands() : take_inputs(node)};
      for (const Type& type : outputs) lowering.outputs.push_back(output_shape(type));
      lowering.body = part.body.get();
      lowering.allows_half = graph_.allows_half_;
      if (folded) {
        results.assign(folded->begin(), folded->end());
      } else if (!has_work(node.op, outputs)) {
        for (const Type& type : outputs) results.emplace_back(Tensor(type.element, output_shape(type)));
      } else if (part.rule != nullptr) {
        results = part.rule->lower(lowering);
      } else {
        throw internal_error("{} was placed on a GPU, which has no rule for it", node.op.name());
      }
    }
    for (int index = 0; Operand & result : results) define({&node, index++}, std::move(result));
  }

  const DeviceGraph& graph_;
  ScriptWriter& writer_;
  Destination destination_;
  std::map<Value, Slot> slots_;
};

void DeviceGraph::lower(ScriptWriter& writer, Operands inputs, Destination destination) const {
  Walk(*this, writer, destination).run(std::move(inputs));
}

}  // namespace inferry::gpu
