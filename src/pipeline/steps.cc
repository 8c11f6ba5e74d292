#include "pipeline/steps.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "pipeline/classify.h"
#include "pipeline/image_input.h"
#include "pipeline/setting.h"

namespace inferry::pipeline {
namespace {

template <class Step>
struct StepKind {
  std::string_view name;
  Step (*make)(const Setting&, const Port&);
};

constexpr auto kInputKinds = std::to_array<StepKind<InputStep>>({{"image", make_image_step}});
constexpr auto kOutputKinds = std::to_array<StepKind<OutputStep>>({{"classify", make_classify_step}});

template <class Items, class NameOf>
std::vector<std::string_view> names_of(const Items& items, NameOf name_of) {
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(std::invoke(name_of, item));
  return names;
}

template <class Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

// The steps of the ports that `section` lists. A port that is listed without one gets an empty function.
template <class Step, size_t kCount>
std::map<std::string, Step> read_steps(const Setting& section, const std::vector<Port>& ports,
                                       const std::array<StepKind<Step>, kCount>& kinds) {
  section.allow_keys(names_of(ports, &Port::name));
  std::map<std::string, Step> steps;
  for (const Setting& entry : section.entries()) {
    entry.allow_keys(names_of(kinds, &StepKind<Step>::name));
    const Port& port = *std::ranges::find(ports, entry.key(), &Port::name);
    Step& step = steps[port.name];
    for (const StepKind<Step>& kind : kinds) {
      if (const Setting* setting = entry.find(kind.name)) step = kind.make(*setting, port);
    }
  }
  return steps;
}

Signature read_signature(const Setting& root, FunctionRef<Signature(std::string_view)> signature_named) {
  const Setting* const setting = root.find("signature");
  try {
    return signature_named(setting != nullptr ? std::string_view(setting->text()) : "");
  } catch (const Error& error) {
    throw(setting != nullptr ? *setting : root).blame(error);
  }
}

}  // namespace

std::optional<Steps> Steps::read(const std::filesystem::path& file,
                                 FunctionRef<Signature(std::string_view)> signature_named) {
  const Setting root = Setting::read(file);
  root.allow_keys({"signature", "inputs", "outputs"});
  if (root.entries().empty()) return std::nullopt;
  const Signature signature = read_signature(root, signature_named);
  if (signature.inputs.empty()) throw root.blame(invalid("the model has no input for a pipeline to feed"));

  Steps steps;
  steps.signature_ = signature.name;
  const Setting* const inputs = root.find("inputs");
  if (inputs != nullptr) steps.inputs_ = read_steps(*inputs, signature.inputs, kInputKinds);
  for (const Port& port : signature.inputs) {
    if (steps.inputs_[port.name]) continue;
    throw(inputs != nullptr ? *inputs : root)
        .blame(invalid("the model's input '{}' has no step", port.name)
                   .with_remedy(fmt::format("Under `inputs`, add `{}: {{image: {{}}}}`.", port.name)));
  }

  if (const Setting* outputs = root.find("outputs")) {
    steps.outputs_ = read_steps(*outputs, signature.outputs, kOutputKinds);
  }
  if (steps.outputs_.empty()) {
    for (const Port& port : signature.outputs) steps.outputs_.emplace(port.name, nullptr);
  }
  return steps;
}

std::vector<std::string> Steps::input_names() const { return keys_of(inputs_); }

std::vector<std::string> Steps::output_names() const { return keys_of(outputs_); }

TensorMap Steps::prepare(const Items& items) const {
  if (keys_of(items) != input_names()) {
    throw invalid("the pipeline takes {}, but was given {}", quoted_names(input_names(), std::identity()),
                  items.empty() ? "nothing" : quoted_names(keys_of(items), std::identity()))
        .with_remedy("Give one item for each input.");
  }
  TensorMap tensors;
  for (const auto& [name, step] : inputs_) {
    try {
      tensors.emplace(name, step(items.at(name)));
    } catch (const Error& error) {
      throw error.about(fmt::format("input '{}'", name));
    }
  }
  return tensors;
}

Answers Steps::interpret(const TensorMap& outputs) const {
  Answers answers;
  for (const auto& [name, step] : outputs_) {
    try {
      const Tensor& output = outputs.at(name);
      answers.emplace(name, step ? step(output) : Answer(output));
    } catch (const Error& error) {
      throw error.about(fmt::format("output '{}'", name));
    }
  }
  return answers;
}

}  // namespace inferry::pipeline
