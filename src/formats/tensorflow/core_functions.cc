#include "formats/tensorflow/control.h"
#include "formats/tensorflow/core_rules.h"

namespace inferry::tensorflow {
namespace {

// A function that a node calls.
class Callee {
 public:
  Callee(Import& import, CallNeeds call) : wanted_(std::move(call.results)), scope_(import, std::move(call.needs)) {}

  Items operator()(Builder& b, const Items& arguments) { return scope_.call(b, arguments, wanted_); }

 private:
  std::vector<bool> wanted_;
  Scope scope_;
};

std::vector<Callee> callees_of(TfNode& n) {
  std::vector<Callee> callees;
  for (CallNeeds& call : n.scope().calls_of(n.def())) callees.emplace_back(n.scope().import(), std::move(call));
  return callees;
}

Items arguments_from(TfNode& n, int first) {
  Items items;
  for (int index = first; index < n.input_count(); ++index) items.push_back(item_input(n, index));
  return items;
}

Items branch(Builder& b, TfNode& n) {
  std::vector<Callee> branches = callees_of(n);
  const Items arguments = arguments_from(n, 1);
  return import_if(
      b, n.scope().cells(), item_input(n, 0), [&](Builder& body) { return branches[0](body, arguments); },
      [&](Builder& body) { return branches[1](body, arguments); });
}

Items select_case(Builder& b, TfNode& n) {
  std::vector<Callee> branches = callees_of(n);
  const Items arguments = arguments_from(n, 1);
  return import_case(b, n.scope().cells(), item_input(n, 0), std::ssize(branches),
                     [&](Builder& body, int64_t index) { return branches[index](body, arguments); });
}

// Keras chooses between its plain and its cuDNN cells with a Case on this.
Items device_index(Builder& b, TfNode& n) {
  const std::vector<std::string> devices = n.texts("device_names");
  return {b.constant(Tensor::scalar(static_cast<int32_t>(std::ranges::find(devices, "CPU") - devices.begin())))};
}

Items loop(Builder& b, TfNode& n) {
  std::vector<Callee> functions = callees_of(n);
  const auto condition = [&](Builder& body, const Items& state) {
    const Items results = functions[0](body, state);
    if (results.size() != 1) throw invalid("its condition gives {} values", results.size());
    return results.front();
  };
  return import_loop(b, n.scope().cells(), arguments_from(n, 0), condition, [&](Builder& body, const Items& state) {
    Items next = functions[1](body, state);
    // What nothing reads stays as it is.
    for (size_t i = 0; i < std::min(next.size(), state.size()); ++i) {
      if (next[i] == Item()) next[i] = state[i];
    }
    return next;
  });
}

constexpr auto kRules = std::to_array<CoreRule>({
    {"Case", select_case},
    {"DeviceIndex", device_index},
    {"If", branch},
    {"PartitionedCall", call_function},
    {"StatefulPartitionedCall", call_function},
    {"StatelessCase", select_case},
    {"StatelessIf", branch},
    {"StatelessWhile", loop},
    {"While", loop},
});

}  // namespace

Items call_function(Builder& b, TfNode& n) { return callees_of(n).front()(b, arguments_from(n, 0)); }

CoreRules function_rules() { return kRules; }

}  // namespace inferry::tensorflow
