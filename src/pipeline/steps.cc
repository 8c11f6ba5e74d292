#include "pipeline/steps.h"

#include <algorithm>

#include "base/errors.h"
#include "pipeline/image_input.h"
#include "pipeline/step_kinds.h"

namespace inferry::pipeline {
namespace {

template <class... Lists>
std::vector<std::string_view> names_in(const Lists&... lists) {
  std::vector<std::string_view> names;
  (std::ranges::for_each(lists, [&](const auto& entry) { names.emplace_back(entry.name); }), ...);
  return names;
}

template <class List>
auto find_named(const List& list, std::string_view name) -> decltype(&list.front()) {
  const auto found = std::ranges::find_if(list, [&](const auto& entry) { return entry.name == name; });
  return found == list.end() ? nullptr : &*found;
}

template <class Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

// Null if the port is listed without a step.
const Setting* step_of(const Setting& port, const std::vector<std::string_view>& kinds) {
  port.allow_keys(kinds);
  const auto steps = port.entries();
  if (steps.size() > 1) {
    throw steps[1].blame(invalid("'{}' has both `{}` and `{}`", port.key(), steps[0].key(), steps[1].key())
                             .with_remedy("Keep one step."));
  }
  return steps.empty() ? nullptr : &steps.front();
}

Signature read_signature(const Setting& root, FunctionRef<Signature(std::string_view)> signature_named) {
  const Setting* const setting = root.find("signature");
  return (setting != nullptr ? *setting : root).blaming([&] {
    return signature_named(setting != nullptr ? std::string_view(setting->text()) : "");
  });
}

Error lacks_step(const Port& port) {
  const std::string kinds = quoted_names(names_in(item_step_kinds(), derived_step_kinds()), std::identity());
  return invalid("the model's input '{}' has no step", port.name)
      .with_remedy(fmt::format("Under `inputs`, give it one of {}, as in `{}: {{image: {{}}}}`.", kinds, port.name));
}

// Names the port in whatever `step` throws.
void run_step(std::string_view side, const std::string& port, FunctionRef<void()> step) {
  try {
    step();
  } catch (const Error& error) {
    throw error.about(fmt::format("{} '{}'", side, port));
  }
}

}  // namespace

std::optional<Steps> Steps::read(const Setting& root, FunctionRef<Signature(std::string_view)> signature_named) {
  root.allow_keys({"signature", "inputs", "outputs", "signatures", "serving"});
  const Setting* const inputs = root.find("inputs");
  const Setting* const outputs = root.find("outputs");
  if (inputs == nullptr && outputs == nullptr && root.find("signature") == nullptr) return std::nullopt;

  Steps steps;
  steps.scope_.signature = read_signature(root, signature_named);
  const Signature& signature = steps.scope_.signature;
  if (signature.inputs.empty()) throw root.blame(invalid("the model has no input for a pipeline to feed"));
  if (inputs == nullptr) throw root.blame(lacks_step(signature.inputs.front()));
  steps.read_inputs(*inputs);
  if (outputs != nullptr) steps.read_outputs(*outputs);
  if (steps.output_steps_.empty()) {
    for (const Port& port : signature.outputs) steps.output_steps_.emplace(port.name, nullptr);
    steps.scope_.computed = keys_of(steps.output_steps_);
  }
  return steps;
}

void Steps::read_inputs(const Setting& section) {
  const std::vector<Port>& ports = scope_.signature.inputs;
  section.allow_keys(names_in(ports));
  std::vector<std::pair<const Setting*, const Port*>> derived;
  for (const Setting& entry : section.entries()) {
    const Setting* const step = step_of(entry, names_in(item_step_kinds(), derived_step_kinds()));
    if (step == nullptr) continue;
    const Port* const port = find_named(ports, entry.key());
    if (const ItemStepKind* kind = find_named(item_step_kinds(), step->key())) {
      item_steps_[port->name] = kind->make(*step, *port);
      scope_.item_kinds[port->name] = kind->takes;
      if (kind->takes == ItemKind::picture && reads_exif(*step)) upright_.insert(port->name);
    } else {
      derived.emplace_back(step, port);
    }
  }
  for (const auto& [step, port] : derived) {
    derived_steps_[port->name] = find_named(derived_step_kinds(), step->key())->make(*step, *port, scope_);
  }
  for (const Port& port : ports) {
    const bool has_step = item_steps_.contains(port.name) || derived_steps_.contains(port.name);
    if (!has_step && !scope_.signature.defaults.contains(port.name)) throw section.blame(lacks_step(port));
  }
  if (item_steps_.empty()) {
    throw section.blame(invalid("no input takes an item").with_remedy("Give one of them `image` or `text`."));
  }
}

void Steps::read_outputs(const Setting& section) {
  const std::vector<Port>& ports = scope_.signature.outputs;
  section.allow_keys(names_in(ports));
  for (const Setting& entry : section.entries()) scope_.computed.push_back(entry.key());
  for (const Setting& entry : section.entries()) {
    OutputStep& made = output_steps_[entry.key()];
    if (const Setting* step = step_of(entry, names_in(output_step_kinds()))) {
      made = find_named(output_step_kinds(), step->key())->make(*step, *find_named(ports, entry.key()), scope_);
    }
  }
}

std::vector<std::string> Steps::item_names() const { return keys_of(item_steps_); }

Inputs Steps::prepare(const Items& items) const {
  if (keys_of(items) != item_names()) {
    throw invalid("the pipeline takes {}, but was given {}", quoted_names(item_names(), std::identity()),
                  items.empty() ? "nothing" : quoted_names(keys_of(items), std::identity()))
        .with_remedy("Give one item for each input.");
  }
  Inputs inputs;
  for (const auto& [name, step] : item_steps_) {
    run_step("input", name, [&] { inputs.emplace(name, step(items.at(name))); });
  }
  for (const auto& [name, step] : derived_steps_) {
    run_step("input", name, [&] { inputs.emplace(name, Input{step(inputs)}); });
  }
  return inputs;
}

Answers Steps::interpret(const Inputs& inputs, const TensorMap& outputs) const {
  for (const std::string& name : scope_.computed) {
    if (!outputs.contains(name)) throw invalid("the pipeline needs output '{}', which was not computed", name);
  }
  Answers answers;
  for (const auto& [name, step] : output_steps_) {
    run_step("output", name, [&] { answers.emplace(name, step ? step(outputs, inputs) : Answer(outputs.at(name))); });
  }
  return answers;
}

}  // namespace inferry::pipeline
