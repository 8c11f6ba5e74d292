#include "formats/onnx/rules.h"
#include "ops/arrange.h"
#include "ops/list.h"
#include "ops/scan.h"

namespace inferry::onnx {
namespace {

Values any_inputs(OnnxNode& n, int first, int last) {
  Values values;
  for (int index = first; index < last; ++index) values.push_back(n.any_input(index));
  return values;
}

Values joined(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// How many of the body's outputs are collected over the turns, when the first `others` are not.
int collected_count(const GraphProto& body, size_t others) {
  if (body.outputs.size() < others) throw invalid("its body has {} outputs, but needs {}", body.outputs.size(), others);
  return static_cast<int>(body.outputs.size() - others);
}

Values branch(Builder& b, OnnxNode& n) {
  const auto branch_named = [&](const char* name) -> BranchBuilder {
    return [&n, graph = &n.graph(name)](Builder& body) { return n.import_subgraph(body, *graph, {}); };
  };
  return build_if(b, n.input(0), branch_named("then_branch"), branch_named("else_branch"));
}

// Inside the body the condition is true, or the turn would not be running. Without a first condition, ONNX Runtime
// still heeds the body's.
Values loop(Builder& b, OnnxNode& n) {
  const GraphProto& graph = n.graph("body");
  const Value always = b.constant(Tensor::scalar(true));
  const Value most_turns = n.has_input(0) ? n.input(0) : integer(b, INT64_MAX);
  const Value condition = n.has_input(1) ? n.input(1) : always;
  const Values state = any_inputs(n, 2, n.input_count());
  const int collected = collected_count(graph, state.size() + 1);
  const auto as_declared = [&](Builder& body, Value value, size_t index) {
    const bool has_shape = index < graph.inputs.size() && graph.inputs[index].port.shape;
    return with_rank(body, value, has_shape ? graph.inputs[index].port.shape->rank() : 0);
  };
  return build_collecting_loop(
      b, most_turns, condition, state, collected, [&](Builder& body, Value turn, const Values& now) {
        return n.import_subgraph(body, graph, joined({as_declared(body, turn, 0), as_declared(body, always, 1)}, now));
      });
}

// One number for each of `count` values, 0 by default.
Integers settings(OnnxNode& n, const char* name, size_t count) {
  Integers values = n.has(name) ? n.integers(name) : Integers(count);
  if (values.size() != count) throw invalid("attribute '{}' needs {} numbers, but has {}", name, count, values.size());
  return values;
}

// `inputs` are the state, and then the sequences.
Values scan_inputs(Builder& b, OnnxNode& n, const Values& inputs, const char* directions_name) {
  const GraphProto& graph = n.graph("body");
  const int64_t scanned = n.count("num_scan_inputs");
  if (scanned > std::ssize(inputs))
    throw invalid("num_scan_inputs is {}, but it has {} inputs", scanned, inputs.size());
  const Values state(inputs.begin(), inputs.end() - scanned);
  const int collected = collected_count(graph, state.size());
  const Integers input_axes = settings(n, "scan_input_axes", scanned);
  const Integers input_directions = settings(n, directions_name, scanned);
  const Integers output_axes = settings(n, "scan_output_axes", collected);
  const Integers output_directions = settings(n, "scan_output_directions", collected);

  Values sequences;
  for (int64_t index = 0; index < scanned; ++index) {
    const Value sequence = move_axis(b, inputs[state.size() + index], input_axes[index], 0);
    sequences.push_back(input_directions[index] != 0 ? reverse(b, sequence, 0) : sequence);
  }
  Values results =
      build_scan(b, state, sequences, collected, [&](Builder& body, const Values& now, const Values& steps) {
        return n.import_subgraph(body, graph, joined(now, steps));
      });
  for (int index = 0; index < collected; ++index) {
    Value& result = results[state.size() + index];
    result = move_axis(b, output_directions[index] != 0 ? reverse(b, result, 0) : result, 0, output_axes[index]);
  }
  return results;
}

Values scan(Builder& b, OnnxNode& n) {
  if (n.opset() >= 9) return scan_inputs(b, n, n.inputs(), "scan_input_directions");
  // In opset 8 everything has a batch axis in front.
  if (n.has_input(0)) throw unsupported("sequence_lens is not supported").with_remedy("Export with opset 9 or later.");
  Values batches{n.input(1)};
  for (int index = 2; index < n.input_count(); ++index) batches.push_back(n.input(index));
  n.ignore("directions");
  n.ignore("num_scan_inputs");
  return build_scan(b, {}, batches, collected_count(n.graph("body"), 0),
                    [&](Builder& body, const Values& /*state*/, const Values& row) {
                      return scan_inputs(body, n, row, "directions");
                    });
}

Values sequence_map(Builder& b, OnnxNode& n) {
  const GraphProto& graph = n.graph("body");
  const Values inputs = any_inputs(n, 0, std::max(n.input_count(), 1));
  const Value always = b.constant(Tensor::scalar(true));
  const Values lists(graph.outputs.size(), b.emit(ListOf{}, {}));
  return build_loop(b, b.emit(ListLength{}, {inputs[0]}), always, lists,
                    [&](Builder& body, Value turn, const Values& now) {
                      Values items;
                      for (const Value input : inputs)
                        items.push_back(input.type().is_tensor() ? input : body.emit(ListGet{}, {input, turn}));
                      Values next{always};
                      for (size_t index = 0; const Value result : n.import_subgraph(body, graph, items)) {
                        next.push_back(body.emit(ListInsert{}, {now[index++], result}));
                      }
                      return next;
                    });
}

constexpr auto kRules = std::to_array<Rule>({
    {"If", branch, Halves::kept},
    {"Loop", loop, Halves::kept},
    {"Scan", scan, Halves::kept},
    {"SequenceMap", sequence_map, Halves::kept},
});

}  // namespace

Rules control_flow_rules() { return kRules; }

}  // namespace inferry::onnx
