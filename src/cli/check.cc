#include "base/errors.h"
#include "cli/call.h"
#include "cli/compare.h"
#include "cli/model_argument.h"
#include "cli/npz.h"
#include "cli/saved_case.h"

namespace inferry::cli {
namespace {

constexpr double kDefaultTolerance = 1e-4;

// numpy.savez calls the arrays that it is given without names arr_0, arr_1 and so on. They are the ports in order.
TensorMap read_named(const std::filesystem::path& file, const std::vector<Port>& ports) {
  TensorMap tensors = read_npz(file);
  for (size_t index = 0; index < ports.size(); ++index) {
    const std::string unnamed = fmt::format("arr_{}", index);
    if (find_port(ports, unnamed) != nullptr || tensors.contains(ports[index].name)) continue;
    if (auto entry = tensors.extract(unnamed)) tensors.emplace(ports[index].name, std::move(entry.mapped()));
  }
  return tensors;
}

// Prints a line for each output, and returns whether all agree.
bool check_run(const CompiledModel& model, CallArguments call, const SavedRun& run, double tolerance) {
  const Signature& signature = model.signature(call.signature);
  const TensorMap inputs = read_named(run.inputs, signature.inputs);
  const TensorMap expected = read_named(run.outputs, signature.outputs);
  if (expected.empty()) throw invalid("it holds no arrays").about(run.outputs.string());
  for (const auto& [name, tensor] : expected) call.outputs.push_back(name);

  InferRequest request = make_request(model, call, inputs);
  request.infer();
  bool agrees = true;
  for (const auto& [name, tensor] : expected) {
    const Tensor& found = request.output(name);
    const Comparison comparison = compare(found, tensor, tolerance);
    fmt::print("{}  {}  {}: {} {}, {}\n", comparison.agrees ? "ok  " : "FAIL", run.outputs.filename().string(), name,
               to_string(found.type()), to_string(found.shape()), comparison.detail);
    agrees = agrees && comparison.agrees;
  }
  std::fflush(stdout);
  return agrees;
}

}  // namespace

void check(CallArguments call, const CheckArguments& arguments) {
  const SavedCase saved = find_case(arguments.path);
  if (call.signature.empty()) call.signature = saved.signature;
  if (call.model.read.weights.empty()) call.model.read.weights = saved.weights;
  const double tolerance = arguments.tolerance.value_or(saved.tolerance.value_or(kDefaultTolerance));

  const CompiledModel model = Core().compile_model(read_model(call.model), call.compile);
  size_t failures = 0;
  for (const SavedRun& run : saved.runs) {
    try {
      failures += check_run(model, call, run, tolerance) ? 0 : 1;
    } catch (const Error& error) {
      throw error.about(run.inputs.string());
    }
  }
  if (failures > 0) {
    throw invalid("{} of {} runs differ from the saved answers, with a tolerance of {:g}", failures, saved.runs.size(),
                  tolerance)
        .with_remedy("See that they came from these weights, on a CPU in float32, and with dropout off.");
  }
  fmt::print("{} the saved answers, with a tolerance of {:g}.\n",
             saved.runs.size() == 1 ? "The run gives" : fmt::format("All {} runs give", saved.runs.size()), tolerance);
}

}  // namespace inferry::cli
