#include <algorithm>
#include <utility>

#include "formats/mxnet/rules.h"
#include "ops/control_flow.h"
#include "ops/scan.h"

namespace inferry::mxnet {
namespace {

Values joined(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Positions below `count`.
Integers places(MxNode& n, const char* name, size_t count) {
  Integers listed = n.integers(name);
  for (const int64_t place : listed) {
    if (place < 0 || std::cmp_greater_equal(place, count)) throw invalid("attribute '{}' cannot hold {}", name, place);
  }
  return listed;
}

Values picked(const Values& values, const Integers& at) {
  Values result;
  for (const int64_t place : at) result.push_back(values[place]);
  return result;
}

// A body gives what is collected over the turns and then its state, and so does its node. The builders of loops have
// the state first.
Values rotated(Values values, int64_t first_count, size_t total) {
  if (values.size() != total) throw invalid("its subgraph has {} outputs, but needs {}", values.size(), total);
  std::ranges::rotate(values, values.begin() + first_count);
  return values;
}

int collected_count(MxNode& n, size_t state_count) {
  const int64_t count = n.integer("num_out_data");
  if (count < 0 || std::cmp_not_equal(n.count("num_outputs") - count, state_count)) n.refuse_value("num_out_data");
  return static_cast<int>(count);
}

Value holds(Builder& b, MxNode& n, const Values& inputs) {
  const Values condition = n.import_subgraph(b, 0, picked(inputs, places(n, "cond_input_locs", inputs.size())));
  return cast(b, reshape(b, condition.front(), Integers{}), ElementType::boolean);
}

Values branch(Builder& b, MxNode& n) {
  n.ignore({"num_outputs"});
  const auto branch_at = [&](int position, const char* name) -> BranchBuilder {
    return [&n, position, inputs = picked(n.inputs(), places(n, name, n.input_count()))](Builder& body) {
      return n.import_subgraph(body, position, inputs);
    };
  };
  return build_if(b, holds(b, n, n.inputs()), branch_at(1, "then_input_locs"), branch_at(2, "else_input_locs"));
}

// The node's inputs are the sequences, the state and the rest. The attributes say where each goes in the body.
Values for_each(Builder& b, MxNode& n) {
  const Values& inputs = n.inputs();
  Integers targets;
  std::vector<Values> groups;
  for (const char* name : {"in_data_locs", "in_state_locs", "remain_locs"}) {
    Values& group = groups.emplace_back();
    for (const int64_t place : places(n, name, inputs.size())) {
      group.push_back(n.input(static_cast<int>(targets.size())));
      targets.push_back(place);
    }
  }
  if (groups[0].empty()) throw invalid("it has no sequence to step through");
  const size_t state_count = groups[1].size();
  const int collected = collected_count(n, state_count);
  const Values results =
      build_scan(b, groups[1], groups[0], collected, [&](Builder& body, const Values& state, const Values& steps) {
        Values arguments(inputs.size());
        for (size_t at = 0; const Value value : joined(joined(steps, state), groups[2])) {
          arguments[targets[at]] = with_rank(body, value, at < steps.size() ? 1 : 0);
          ++at;
        }
        return rotated(n.import_subgraph(body, 0, arguments), collected, collected + state_count);
      });
  return rotated(results, static_cast<int64_t>(state_count), results.size());
}

// What is collected always has `max_iterations` rows. MXNet leaves those of turns that did not run undefined.
Values while_loop(Builder& b, MxNode& n) {
  const Integers body_places = places(n, "func_input_locs", n.input_count());
  Integers state_places;
  for (const int64_t place : places(n, "func_var_locs", body_places.size())) state_places.push_back(body_places[place]);
  const auto inputs_with = [&](const Values& state) {
    Values inputs = n.inputs();
    for (size_t at = 0; at < state_places.size(); ++at) inputs[state_places[at]] = state[at];
    return inputs;
  };
  const int collected = collected_count(n, state_places.size());
  const Value most = integer(b, n.count("max_iterations"));
  const Values results = build_collecting_loop(
      b, most, holds(b, n, n.inputs()), picked(n.inputs(), state_places), collected,
      [&](Builder& body, Value /*turn*/, const Values& state) {
        const Values next = rotated(n.import_subgraph(body, 1, picked(inputs_with(state), body_places)), collected,
                                    collected + state.size());
        return joined({holds(body, n, inputs_with(next))}, next);
      });
  Values outputs = rotated(results, std::ssize(state_places), results.size());
  for (Value& rows : std::span(outputs).first(collected)) {
    rows = pad(b, rows, 0, integer(b, 0), sub(b, most, size_of(b, rows, 0)), zero(b, rows.element()));
  }
  return outputs;
}

constexpr auto kRules = std::to_array<Rule>({
    {"_cond", branch},
    {"_foreach", for_each},
    {"_while_loop", while_loop},
});

}  // namespace

Rules control_flow_rules() { return kRules; }

}  // namespace inferry::mxnet
