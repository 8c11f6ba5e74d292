#include "formats/tensorflow/core_rules.h"

namespace inferry::tensorflow {
namespace {

Items constant(Builder& b, TfNode& n) { return {b.constant(n.tensor("value"))}; }

Items placeholder(Builder& /*b*/, TfNode& n) {
  throw invalid("input '{}' is missing", n.def().name).with_remedy("Give a tensor for it.");
}

Items nothing(Builder& /*b*/, TfNode& /*n*/) { return {}; }

Items pass_first(Builder& /*b*/, TfNode& n) { return {item_input(n, 0)}; }

Items pass_all(Builder& /*b*/, TfNode& n) {
  Items items;
  for (int index = 0; index < n.input_count(); ++index) items.push_back(item_input(n, index));
  return items;
}

// The Identity of a reference variable reads it. That named "read", which stands for the variable in expressions,
// shares its memory and so sees later updates.
Items identity(Builder& /*b*/, TfNode& n) {
  constexpr int64_t kResourceType = 20;
  const Item item = item_input(n, 0);
  const auto* resource = item.as<Resource>();
  if (resource == nullptr || resource->key_type || n.def().name.ends_with("/read")) return {item};
  const bool is_handle = n.def().attribute("T").integers == Integers{kResourceType};
  return {is_handle ? item : n.scope().cells().read(resource->name)};
}

// Which branch an edge lies in follows from the graph's structure: see regions.h.
Items pass_to_each(Builder& /*b*/, TfNode& n) {
  Items items(std::clamp<int64_t>(n.integer("num_outs", 2), 0, UINT16_MAX), item_input(n, 0));
  return items;
}

// The Merge of a conditional or a loop is imported with its region, so this one has nothing to choose from.
Items lone_merge(Builder& /*b*/, TfNode& n) {
  if (n.input_count() != 1) throw unsupported("it is not part of a regular conditional or loop");
  return {item_input(n, 0)};
}

constexpr auto kRules = std::to_array<CoreRule>({
    {"Const", constant},
    {"ControlTrigger", nothing},
    {"Enter", pass_first},
    {"Exit", nothing},
    {"Identity", identity},
    {"IdentityN", pass_all},
    {"LoopCond", pass_first},
    {"Merge", lone_merge},
    {"NextIteration", pass_first},
    {"NoOp", nothing},
    {"Placeholder", placeholder},
    {"PlaceholderV2", placeholder},
    {"PlaceholderWithDefault", pass_first},
    {"PreventGradient", pass_first},
    {"Print", pass_first},
    {"PrintV2", nothing},
    {"RefEnter", pass_first},
    {"RefExit", nothing},
    {"RefIdentity", pass_first},
    {"RefMerge", lone_merge},
    {"RefNextIteration", pass_first},
    {"RefSwitch", pass_to_each},
    {"Snapshot", pass_first},
    {"StopGradient", pass_first},
    {"Switch", pass_to_each},
    {"_Arg", placeholder},
    {"_SwitchN", pass_to_each},
});

}  // namespace

CoreRules value_rules() { return kRules; }

}  // namespace inferry::tensorflow
