#include "cli/cast.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "cli/call.h"

namespace inferry::cli {
namespace {

template <class T>
constexpr bool kIsInteger = is_integer(element_type_of<T>());

std::string subject_for(std::string_view input) { return fmt::format("input '{}'", input); }

template <class To, class From>
To cast_number(From number, const Port& port) {
  if constexpr (kIsInteger<To>) {
    if (!std::in_range<To>(number)) {
      throw invalid("{} does not fit in {}", number, to_string(port.type)).about(subject_for(port.name));
    }
  }
  return static_cast<To>(number);
}

// Other tensors than numbers come back as they are.
Tensor cast_input(const Tensor& tensor, const Port& port) {
  const ElementType type = port.type;
  Tensor result = tensor;
  if (!is_plain(tensor.type()) || !is_plain(type)) return result;
  visit_type(tensor.type(), [&]<class From>() {
    visit_type(type, [&]<class To>() {
      constexpr bool kIsNumber = kIsInteger<From> || std::is_floating_point_v<From>;
      if constexpr ((kIsNumber && std::is_floating_point_v<To>) || (kIsInteger<From> && kIsInteger<To>)) {
        result = Tensor(type, tensor.shape());
        std::ranges::transform(tensor.values<From>(), result.data<To>(),
                               [&](From number) { return cast_number<To>(number, port); });
      }
    });
  });
  return result;
}

// What the engine finds fault with. It checks the inputs before it sees that the run is cancelled, and computes
// nothing.
std::string subject_of_refusal(InferRequest& request) {
  std::stop_source source;
  source.request_stop();
  try {
    request.infer({.cancel = source.get_token()});
  } catch (const Error& error) {
    return error.subject();
  }
  return {};
}

}  // namespace

void cast_refused_inputs(InferRequest& request, const Signature& signature, const TensorMap& inputs) {
  std::vector<std::pair<const Port*, const Tensor*>> differing;
  for (const auto& [name, tensor] : inputs) {
    const Port* const port = find_port(signature.inputs, name);
    if (port != nullptr && port->type != tensor.type()) differing.emplace_back(port, &tensor);
  }
  while (!differing.empty()) {
    const std::string subject = subject_of_refusal(request);
    const auto refused = std::ranges::find_if(differing, [&](const auto& input) {
      return subject == subject_for(input.first->name) || subject == subject_for(input.first->tensor);
    });
    if (refused == differing.end()) return;
    request.set_input(refused->first->name, cast_input(*refused->second, *refused->first));
    differing.erase(refused);
  }
}

}  // namespace inferry::cli
