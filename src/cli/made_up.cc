#include "cli/made_up.h"

#include <algorithm>
#include <random>

#include "base/errors.h"
#include "cli/init_steps.h"
#include "cli/model_argument.h"
#include "cli/trial_items.h"

namespace inferry::cli {
namespace {

// Floats are uniform in [0, 1). Integers are 1, which is valid as an index, a length and a mask.
Tensor make_up(const Port& port, std::mt19937& random) {
  if (!port.shape || port.type == ElementType::list) {
    throw invalid("cannot make up {}", port.type == ElementType::list ? "a list" : "a tensor of unknown rank")
        .about(fmt::format("input '{}'", port.name))
        .with_remedy("Give it with --input.");
  }
  Shape shape;
  for (const int64_t size : *port.shape) shape.push_back(size < 0 ? 1 : size);
  Tensor tensor(port.type, shape);
  visit_type(port.type, [&]<class T>() {
    for (T& value : tensor.values<T>()) {
      if constexpr (is_float(element_type_of<T>())) {
        value = static_cast<T>(std::uniform_real_distribution<float>()(random));
      } else if constexpr (std::is_integral_v<T>) {
        value = 1;
      }
    }
  });
  return tensor;
}

// Beside other inputs, a float or a boolean that has no axes, or may have none, is a setting such as dropout's.
std::optional<Tensor> make_up_setting(const Port& port, const Signature& signature) {
  if (signature.inputs.size() == 1 || (port.shape && port.shape->rank() > 0)) return std::nullopt;
  if (port.type == ElementType::boolean) return Tensor::scalar(false);
  if (port.type == ElementType::f32) return Tensor::scalar(static_cast<float>(guess_constant(port)));
  return std::nullopt;
}

// What the model's pipeline feeds, if it has one for this signature.
TensorMap pipeline_inputs(const CompiledModel& model, const CallArguments& call) {
  try {
    const auto settings = find_settings(call.model);
    const auto pipeline = settings ? Pipeline::read(*settings, model) : std::nullopt;
    if (!pipeline || &model.signature(pipeline->signature()) != &model.signature(call.signature)) return {};
    return pipeline->prepare(trial_items(*pipeline)).tensors;
  } catch (const Error&) {  // An unfinished pipeline does not keep the model from being timed.
    return {};
  }
}

bool has_open_row(const Port& port) {
  return !port.shape || (port.shape->rank() > 1 && *std::min_element(port.shape->begin() + 1, port.shape->end()) < 0);
}

}  // namespace

TensorMap make_up_missing(const CompiledModel& model, const CallArguments& call, const TensorMap& given) {
  const Signature& own = model.signature(call.signature);
  // A picture's size says more than a 1 would.
  TensorMap made_up;
  if (given.empty() && std::ranges::any_of(own.inputs, has_open_row)) made_up = pipeline_inputs(model, call);
  if (!made_up.empty()) return made_up;
  const Signature signature = with_declared_sizes(own, call.model);
  std::mt19937 random(1);
  for (const Port& port : signature.inputs) {
    const auto feeds_port = [&](const auto& input) { return find_port(signature.inputs, input.first) == &port; };
    if (std::ranges::any_of(given, feeds_port)) continue;
    if (const std::optional<Tensor> setting = make_up_setting(port, signature)) {
      made_up.emplace(port.name, *setting);
    } else if (made_up.emplace(port.name, make_up(port, random)).first->second.shape() != port.shape) {
      fmt::print(stderr, "Input '{}' has its open sizes set to 1\n", port.name);
    }
  }
  return made_up;
}

}  // namespace inferry::cli
