#include "ops/control_flow.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "ops/branch_choices.h"
#include "ops/rules.h"

namespace inferry {
namespace {

// A Loop's state follows the most turns and the condition.
constexpr int kFirstState = 2;

void require_condition(const Type& type) {
  if (!type.is_tensor()) throw invalid("the condition is a list, where a boolean is needed");
  require_element(type, ElementType::boolean, "the condition");
  require_one_element(type, "the condition");
}

bool holds(const Tensor& condition) {
  if (condition.size() != 1) {
    throw invalid("the condition must have one element, not shape {}", to_string(condition.shape()));
  }
  return *condition.data<bool>();
}

// The one element of an integer or boolean tensor, if it is known.
std::optional<int64_t> known_number(const Type& type) {
  if (type.constant) return to_integers(*type.constant).front();
  return type.symbols ? type.symbols->front().fixed() : std::nullopt;
}

void append_inputs(const Infer& in, int first, std::vector<Type>& types) {
  for (int index = first; index < in.input_count(); ++index) types.push_back(in.any_input(index));
}

std::vector<Type> infer_body(const Graph& body, std::span<const Type> inputs) {
  if (inputs.size() != body.inputs().size()) {
    throw invalid("the body takes {} inputs, but is given {}", body.inputs().size(), inputs.size());
  }
  return body.infer(inputs);
}

std::vector<Type> types_of(const Values& values) {
  std::vector<Type> types(values.size());
  std::ranges::transform(values, types.begin(), &Value::type);
  return types;
}

std::vector<Type> join_branches(std::vector<Type> a, std::span<const Type> b) {
  if (a.size() != b.size()) throw invalid("one branch has {} outputs, and the other {}", a.size(), b.size());
  for (size_t i = 0; i < a.size(); ++i) {
    std::optional<Type> joined = join(a[i], b[i]);
    if (!joined) {
      throw unsupported("output {} is {} in one branch and {} in the other", i, to_string(a[i]), to_string(b[i]))
          .with_remedy("Export the model with branches that agree in type and rank, or with a constant condition.");
    }
    a[i] = std::move(*joined);
  }
  return a;
}

// The types of a loop's state, widened until they hold in every turn.
class LoopState {
 public:
  explicit LoopState(std::span<const Type> first) : varies_(first.size()) {
    for (const Type& type : first) types_.push_back(type.without_content());
  }

  const std::vector<Type>& types() const { return types_; }

  // Covers what a turn gives: a condition and the next state. Returns whether anything had to change.
  bool widen(std::span<const Type> results) {
    if (results.size() != types_.size() + 1) {
      throw invalid("the body gives {} values, where {} are needed", results.size(), types_.size() + 1);
    }
    require_condition(results.front());
    bool changed = false;
    for (size_t i = 0; i < types_.size(); ++i) changed |= widen(i, results[i + 1]);
    return changed;
  }

 private:
  bool widen(size_t i, const Type& next) {
    Type& type = types_[i];
    std::optional<Type> joined = join(type, next);
    if (!joined) {
      throw unsupported("loop value {} starts as {} and becomes {}", i, to_string(type), to_string(next))
          .with_remedy("Export the model with loop values that keep their type and rank.");
    }
    bool changed = joined->kind != type.kind;
    for (int axis = 0; !changed && axis < type.rank(); ++axis) {
      // Such a size is as wide as can be, though it equals no other.
      const bool open = type.is_tensor() ? varies_[i][axis] : !type.dims[axis].is_fixed();
      changed = !open && joined->dims[axis] != type.dims[axis];
    }
    if (!changed) return false;
    for (int axis = 0; type.is_tensor() && axis < type.rank(); ++axis) {
      varies_[i][axis] |= joined->dims[axis] != type.dims[axis];
    }
    type = std::move(*joined);
    return true;
  }

  std::vector<Type> types_;
  std::vector<std::array<bool, Shape::kMaxRank>> varies_;
};

Values local_values(Builder& builder, Values values) {
  for (Value& value : values) value = builder.local(value);
  return values;
}

// Both branches end up with the same captures, in the same order.
Values emit_if(Builder& builder, Value condition, const BranchBuilder& if_true, const BranchBuilder& if_false) {
  const Origin origin = builder.origin();
  Builder first(&builder);
  const Values first_outputs = local_values(first, if_true(first));
  Builder second(&builder);
  local_values(second, first.captures());
  const Values second_outputs = local_values(second, if_false(second));
  local_values(first, second.captures());
  try {
    join_branches(types_of(first_outputs), types_of(second_outputs));
  } catch (const Error& error) {
    BranchChoices::ask_for(origin.node);
    throw builder.specialize_on(condition, error);
  }

  Values inputs{condition};
  inputs.insert(inputs.end(), first.captures().begin(), first.captures().end());
  const Bodies bodies{std::make_shared<const Graph>(first.finish(first_outputs)),
                      std::make_shared<const Graph>(second.finish(second_outputs))};
  return builder.emit_all(If{bodies}, std::move(inputs));
}

}  // namespace

void If::infer(Infer& in) const {
  require_condition(in.input(0));
  std::vector<Type> captures;
  append_inputs(in, 1, captures);

  std::vector<Type> outputs;
  if (const std::optional<int64_t> condition = known_number(in.input(0))) {
    outputs = infer_body(*bodies[*condition != 0 ? 0 : 1], captures);
  } else {
    // A branch that does not fit these shapes says nothing of the outputs: it will fail if it is taken.
    std::vector<std::vector<Type>> branches;
    for (size_t branch = 0; branch < 2; ++branch) {
      try {
        branches.push_back(infer_body(*bodies[branch], captures));
      } catch (const Error&) {
        if (branch == 1 && branches.empty()) throw;
      }
    }
    outputs = join_branches(branches.front(), branches.back());
  }
  for (const Type& type : outputs) in.output(type.without_content());
}

void If::evaluate(Eval& io) const {
  const int branch = holds(io.input(0)) ? 0 : 1;
  std::vector<Tensor> captures(io.input_count() - 1);
  for (int i = 0; i < std::ssize(captures); ++i) captures[i] = io.take_input(i + 1);
  std::vector<Tensor> results(io.output_count());
  io.call(branch, captures, results);
  for (int i = 0; i < io.output_count(); ++i) io.output(i) = results[i].owned();
}

void Loop::infer(Infer& in) const {
  require_element(in.input(0), ElementType::i64, "the trip count");
  require_one_element(in.input(0), "the trip count");
  require_condition(in.input(1));
  const Graph& body = *bodies.front();
  const auto state_count = std::ssize(body.outputs()) - 1;
  std::vector<Type> inputs{{ElementType::i64}};
  append_inputs(in, kFirstState, inputs);
  if (state_count < 0 || std::ssize(inputs) <= state_count) throw invalid("the body gives more state than it takes");

  const std::optional<int64_t> turns = known_number(in.input(0));
  const std::optional<int64_t> condition = known_number(in.input(1));
  const bool may_run = turns.value_or(1) > 0 && condition != 0;
  LoopState state({inputs.data() + 1, static_cast<size_t>(state_count)});
  for (bool first = true; may_run; first = false) {
    std::ranges::copy(state.types(), inputs.begin() + 1);
    std::vector<Type> results;
    try {
      results = infer_body(body, inputs);
    } catch (const Error&) {
      // If the first turn cannot succeed, the loop gives its first state or fails when it runs.
      if (first && !(turns && condition)) break;
      throw;
    }
    if (!state.widen(results)) break;
  }
  for (const Type& type : state.types()) in.output(type);
}

void Loop::evaluate(Eval& io) const {
  const int64_t most_turns = *io.input(0).data<int64_t>();
  bool going = holds(io.input(1));
  const int state_count = io.output_count();
  std::vector<Tensor> captures;
  for (int i = kFirstState + state_count; i < io.input_count(); ++i) captures.push_back(io.input(i));

  // The state passes between the same positions of the two, after the turn or the condition.
  std::vector<Tensor> inputs(1 + state_count + captures.size());
  std::vector<Tensor> results(1 + state_count);
  for (int i = 0; i < state_count; ++i) results[1 + i] = io.take_input(kFirstState + i);
  for (int64_t turn = 0; going && turn < most_turns; ++turn) {
    inputs[0] = Tensor::scalar(turn);
    for (int i = 1; i <= state_count; ++i) inputs[i] = std::exchange(results[i], {});
    std::ranges::copy(captures, inputs.begin() + 1 + state_count);
    io.call(0, inputs, results);
    going = holds(results[0]);
    for (int i = 1; i <= state_count; ++i) results[i] = results[i].owned();
  }
  for (int i = 0; i < state_count; ++i) io.output(i) = results[1 + i].owned();
}

Values build_if(Builder& builder, Value condition, const BranchBuilder& if_true, const BranchBuilder& if_false) {
  condition = builder.local(condition);
  try {
    require_condition(condition.type());
  } catch (const Error& error) {
    throw error.about(to_string(builder.origin()));
  }
  const Tensor* known = condition.constant();
  if (const auto branch = known != nullptr ? holds(*known) : BranchChoices::chosen_for(builder.origin().node)) {
    const Origin origin = builder.origin();
    const Values outputs = *branch ? if_true(builder) : if_false(builder);
    builder.set_origin(origin);
    return local_values(builder, outputs);
  }
  // Exporters guard with an If what only some shapes allow, so a branch that cannot be built may never be taken.
  try {
    return emit_if(builder, condition, if_true, if_false);
  } catch (const NeedsSpecialization& inner) {
    NeedsSpecialization needs = builder.specialize_on(condition, inner);
    needs.shapes.insert(inner.shapes.begin(), inner.shapes.end());
    needs.values.insert(inner.values.begin(), inner.values.end());
    throw needs;
  } catch (const Error& error) {
    if (error.status() != Status::invalid_argument) throw;
    throw builder.specialize_on(condition, error);
  }
}

Values build_loop(Builder& builder, Value most_turns, Value condition, const Values& state, const LoopBuilder& body) {
  Values inputs = local_values(builder, state);
  LoopState widened(types_of(inputs));
  inputs.insert(inputs.begin(), {most_turns, condition});
  while (true) {
    Builder inner(&builder);
    const Value turn = inner.input({ElementType::i64});
    Values current;
    for (const Type& type : widened.types()) current.push_back(inner.input(type));
    const Values results = local_values(inner, body(inner, turn, current));
    try {
      if (widened.widen(types_of(results))) continue;
    } catch (const Error& error) {
      throw error.about(to_string(builder.origin()));
    }
    inputs.insert(inputs.end(), inner.captures().begin(), inner.captures().end());
    return builder.emit_all(Loop{{std::make_shared<const Graph>(inner.finish(results))}}, std::move(inputs));
  }
}

}  // namespace inferry
