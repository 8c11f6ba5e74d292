#include "convert/target.h"

#include <utility>

#include "base/errors.h"
#include "formats/refusals.h"

namespace inferry::conversion {
namespace {

// A sweep reaches one level deeper into bodies, and the importers limit how deep those go.
constexpr int kMostSweeps = 300;

void refuse_untranslated(const Graph& graph, std::string_view format) {
  UnsupportedOps left;
  for_each_node(graph, [&](const Node& node) {
    if (node.op.as<TargetOp>() != nullptr || node.op.as<Leaf>() != nullptr) return;
    const std::string step = node.op.describe();
    const std::string& op = node.origin.op;
    left.add(op.ends_with(step) ? op : fmt::format("{}{}{}", op, op.empty() ? "" : " as ", step), node.origin.node);
  });
  if (left.list().empty()) return;
  throw unsupported("the model needs ops that are not supported in {}: {}", format, to_string(left.list()))
      .with_remedy("Ask with --output for what comes before them, or run the model as it is.");
}

}  // namespace

void TargetOp::infer(Infer& in) const {
  for (const Type& type : outputs) in.output(type);
}

Site::Site(const Patch& patch) : patch_(patch) {
  std::vector<const Type*> types;
  for (const Value input : patch.inputs()) types.push_back(&input.type());
  outputs_ = patch.op().infer(types);
}

Values Site::typed(std::vector<Type> outputs, Values inputs, Spelling spelling, Attributes attributes) const {
  return builder().emit_all(TargetOp{spelling, std::move(attributes), std::move(outputs)}, std::move(inputs));
}

Graph translate(const Graph& graph, std::span<const Rule> rules, std::string_view format) {
  bool changed = false;
  Graph result = rewrite(graph, rules, &changed);
  for (int sweep = 0; std::exchange(changed, false) && sweep < kMostSweeps; ++sweep)
    result = rewrite(result, rules, &changed);
  refuse_untranslated(result, format);
  return result;
}

void for_each_node(const Graph& graph, FunctionRef<void(const Node&)> visit) {
  for (const auto& node : graph.nodes()) {
    visit(*node);
    for (const auto& body : node->op.bodies()) for_each_node(*body, visit);
  }
}

std::string Names::unique(const std::string& wanted) {
  std::string name = wanted;
  while (!repeats_.try_emplace(name, 0).second) name = fmt::format("{}_{}", wanted, ++repeats_[wanted]);
  return name;
}

std::string Names::unique(const Node& node) {
  const auto* op = node.op.as<TargetOp>();
  const std::string_view leaf = node.outputs[0].constant ? "Constant" : "Input";
  const std::string_view type = op != nullptr ? op->spelling.type : leaf;
  return unique(node.origin.node.empty() ? std::string(type) : fmt::format("{}/{}", node.origin.node, type));
}

}  // namespace inferry::conversion
