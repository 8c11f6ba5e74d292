#include "serving/model.h"

#include <algorithm>

#include "base/errors.h"

namespace inferry::serving {

const Pipeline& ServedModel::required_pipeline() const {
  if (pipeline) return *pipeline;
  throw invalid("model '{}' has no pipeline", name)
      .with_remedy("Put an inferry.yaml beside the model, or send tensors to the /v1 or /v2 routes.");
}

InferRequest ServedModel::bind(const Inference& inference) const {
  InferRequest request = compiled.create_infer_request(inference.signature->name);
  for (const auto& [input, tensor] : inference.inputs) request.set_input(input, tensor);
  if (!inference.outputs.empty()) request.select_outputs(inference.outputs);
  return request;
}

void require_port(const std::vector<Port>& ports, std::string_view role, std::string_view name) {
  if (std::ranges::find(ports, name, &Port::name) != ports.end()) return;
  throw invalid("the model has no {} '{}'", role, name)
      .with_remedy(fmt::format("Its {}s are {}.", role, quoted_names(ports, [](const Port& p) { return p.name; })));
}

}  // namespace inferry::serving
