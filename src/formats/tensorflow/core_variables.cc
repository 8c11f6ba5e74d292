#include "formats/tensorflow/checkpoint.h"
#include "formats/tensorflow/core_rules.h"
#include "ops/arrange.h"
#include "ops/indexing.h"

namespace inferry::tensorflow {
namespace {

Items variable(Builder& /*b*/, TfNode& n) { return {Item(Resource{resource_name(n, "variable")})}; }

Items read(Builder& /*b*/, TfNode& n) { return {n.scope().cells().read(resource_input(n).name)}; }

Items is_initialized(Builder& b, TfNode& n) {
  return {b.constant(Tensor::scalar(static_cast<bool>(n.scope().cells().read(resource_input(n).name).value())))};
}

Items variable_shape(Builder& b, TfNode& n) {
  return {cast(b, shape_of(b, n.input(0)), n.type("out_type", ElementType::i32))};
}

// The ops on reference variables give the variable back. Its new value is what every reader of that wants.
Items store(TfNode& n, Value value) {
  n.scope().cells().write(resource_input(n).name, value);
  return {value};
}

Items assign(Builder& /*b*/, TfNode& n) { return store(n, n.input(1)); }

void require_real(const TfNode& n) {
  if (has_complex_type(n.def())) throw unsupported("the op is not supported on complex numbers");
}

template <BinaryKind Kind>
Items update(Builder& b, TfNode& n) {
  require_real(n);
  const Value old = n.input(0);
  return store(n, cast(b, binary(b, Kind, widened(b, old), widened(b, n.input(1))), old.element()));
}

template <ScatterKind Kind, bool Subtracts = false>
Items scatter(Builder& b, TfNode& n) {
  if (Kind != ScatterKind::replace) require_real(n);
  const Value old = n.input(0);
  Value indices = n.input(1);
  Value updates = widened(b, n.input(2));
  if (n.op().find("ScatterNd") == std::string_view::npos) {
    updates =
        expand(b, updates, join_sizes(b, {shape_of(b, indices), sizes_of(b, n.input_of_rank(0, 1), 1, old.rank())}));
    indices = unsqueeze(b, indices, {-1});
  }
  if (Subtracts) updates = unary(b, UnaryKind::neg, updates);
  return store(n, cast(b, b.emit(ScatterND{Kind}, {widened(b, old), indices, updates}), old.element()));
}

Items restore(Builder& b, TfNode& n) {
  const Checkpoint* checkpoint = n.scope().import().checkpoint;
  if (checkpoint == nullptr) throw unsupported("a checkpoint is read only while the model is loaded");
  const auto names = b.require_constant(n.input(1), "the names to restore").values<std::string>();
  const auto slices = b.require_constant(n.input(2), "the slices to restore").values<std::string>();
  const Integers types = n.def().attribute("dtypes").integers;
  if (slices.size() != names.size() || types.size() != names.size()) {
    throw invalid("it has {} names, {} slices and {} types", names.size(), slices.size(), types.size());
  }
  Items items;
  for (size_t i = 0; i < names.size(); ++i) {
    try {
      items.emplace_back(b.constant(checkpoint->get(names[i], types[i], slices[i])));
    } catch (const Error&) {
      items.push_back(current_failure());
    }
  }
  return items;
}

constexpr auto kRules = std::to_array<CoreRule>({
    {"Assign", assign},
    {"AssignAdd", update<BinaryKind::add>},
    {"AssignAddVariableOp", update<BinaryKind::add>},
    {"AssignSub", update<BinaryKind::sub>},
    {"AssignSubVariableOp", update<BinaryKind::sub>},
    {"AssignVariableOp", assign},
    {"IsVariableInitialized", is_initialized},
    {"ReadVariableOp", read},
    {"ResourceScatterAdd", scatter<ScatterKind::add>},
    {"ResourceScatterMax", scatter<ScatterKind::max>},
    {"ResourceScatterMin", scatter<ScatterKind::min>},
    {"ResourceScatterMul", scatter<ScatterKind::mul>},
    {"ResourceScatterNdAdd", scatter<ScatterKind::add>},
    {"ResourceScatterNdSub", scatter<ScatterKind::add, true>},
    {"ResourceScatterNdUpdate", scatter<ScatterKind::replace>},
    {"ResourceScatterSub", scatter<ScatterKind::add, true>},
    {"ResourceScatterUpdate", scatter<ScatterKind::replace>},
    {"RestoreV2", restore},
    {"ScatterAdd", scatter<ScatterKind::add>},
    {"ScatterMax", scatter<ScatterKind::max>},
    {"ScatterMin", scatter<ScatterKind::min>},
    {"ScatterMul", scatter<ScatterKind::mul>},
    {"ScatterNdAdd", scatter<ScatterKind::add>},
    {"ScatterNdSub", scatter<ScatterKind::add, true>},
    {"ScatterNdUpdate", scatter<ScatterKind::replace>},
    {"ScatterSub", scatter<ScatterKind::add, true>},
    {"ScatterUpdate", scatter<ScatterKind::replace>},
    {"VarHandleOp", variable},
    {"VarIsInitializedOp", is_initialized},
    {"Variable", variable},
    {"VariableShape", variable_shape},
    {"VariableV2", variable},
});

}  // namespace

CoreRules variable_rules() { return kRules; }

}  // namespace inferry::tensorflow
