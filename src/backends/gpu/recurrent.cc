#include "ops/recurrent.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "backends/gpu/elementwise.h"
#include "backends/gpu/lowering.h"
#include "base/errors.h"
#include "base/memory.h"
#include "ops/scan_form.h"

namespace inferry::gpu {
namespace {

// A small layer runs many steps in one launch, and each group of threads reads all of R at each. A larger one leaves
// the products to the libraries, step by step.
constexpr int64_t kMostWeightsOfGroup = int64_t{1} << 17;
constexpr int64_t kMostWeightsOfLaunch = int64_t{1} << 24;
// A display's driver ends a kernel that takes seconds.
constexpr int64_t kStepsPerLaunch = 256;

// What one launch does of a step. A GRU's candidate needs a second product, of the state after its reset gate.
enum Part : uint8_t { kWholeSteps, kResetGate, kNextState };

// One group for each direction and row. r is [direction, unit, column], and from_x is [step, row, direction, column].
// from_h has the first `early` columns of h R', and from_reset the others. The products of a masked step are computed
// too: PoCL miscompiles a condition that is tested on both sides of a barrier.
constexpr const char* kSteps = R"(
#define EACH(index, count) for (int index = LANE; index < (count); index += GROUP)
#define MULTIPLY(vector, first, count, set_product) \
  EACH(column, count) { \
    f32 sum = 0; \
    UNROLL for (int unit = 0; unit < units; ++unit) { \
      sum = fma(vector(state + unit), r((direction * units + unit) * width + first + column), sum); \
    } \
    set_product(GROUP_INDEX * (count) + column, sum); \
  }
#define FROM_X(gate) from_x((place * directions + direction) * width + (gate) * units + unit)
#define BIAS(gate) r_bias(direction * width + (gate) * units + unit)
#define FROM_H(gate) (from_h(GROUP_INDEX * early + (gate) * units + unit) + BIAS(gate))
#define SUM(gate) (FROM_X(gate) + FROM_H(gate))
#define GATE(x) gate_function(bounded(x, -as_float(clip), as_float(clip)))
#define CANDIDATE(x) candidate_function(bounded(x, -as_float(clip), as_float(clip)))
#define OPEN(gate) GATE(SUM(gate) + (has_peepholes ? peepholes((direction * 3 + gate) * units + unit) * cell : 0.0f))
  const int direction = GROUP_INDEX / rows;
  const int state = GROUP_INDEX * units;
  for (int done = turn * span; done < min(steps, (turn + 1) * span); ++done) {
    const int place = (is_reversed || direction == 1 ? steps - 1 - done : done) * rows + GROUP_INDEX % rows;
    if (PART == WHOLE_STEPS) MULTIPLY(h, 0, early, set_from_h)
    BARRIER();
#if CELL == GRU
    if (PART != NEXT_STATE) EACH(unit, units) set_reset_h(state + unit, GATE(SUM(1)) * h(state + unit));
    BARRIER();
    if (PART == WHOLE_STEPS) MULTIPLY(reset_h, early, units, set_from_reset)
    BARRIER();
#endif
    if (PART != RESET_GATE) EACH(unit, units) {
      const bool is_open = mask(place);
      f32 next = h(state + unit);
      if (is_open) {
#if CELL == SIMPLE
        next = CANDIDATE(SUM(0));
#elif CELL == LSTM
        f32 cell = c(state + unit);
        const f32 admit = OPEN(0);
        cell = (is_coupled ? 1.0f - admit : OPEN(2)) * cell + admit * CANDIDATE(SUM(3));
        next = OPEN(1) * output_function(cell);
        set_c(state + unit, cell);
#else
        const f32 keep = GATE(SUM(0));
#if CELL == GRU
        const f32 recurrent = from_reset(state + unit) + BIAS(2);
#else
        const f32 recurrent = GATE(SUM(1)) * FROM_H(2);
#endif
        next = (1.0f - keep) * CANDIDATE(FROM_X(2) + recurrent) + keep * next;
#endif
        set_h(state + unit, next);
      }
      set_y((place * directions + direction) * units + unit, is_open || outputs_masked ? next : 0.0f);
    }
    BARRIER();
  }
)";

std::string step_definitions(const Recurrent& op) {
  const auto number = [](auto value) { return static_cast<int>(value); };
  std::string text = fmt::format(
      "#define CELL {}\n#define SIMPLE {}\n#define LSTM {}\n#define GRU {}\n"
      "#define WHOLE_STEPS {}\n#define RESET_GATE {}\n#define NEXT_STATE {}\n"
      "#define UNROLL _Pragma(\"unroll 16\")\n",
      number(op.cell), number(Cell::simple), number(Cell::lstm), number(Cell::gru), number(kWholeSteps),
      number(kResetGate), number(kNextState));
  for (const auto& [name, function] :
       {std::pair("gate", op.gate), {"candidate", op.candidate}, {"output", op.output}}) {
    text += fmt::format("FUNCTION f32 {}_function(f32 value) {{ return {}; }}\n", name,
                        fmt::format(fmt::runtime(code_for(function, ElementType::f32)), "value"));
  }
  return text;
}

Layout recurrent_layout(const Node& node, int input, bool allows_half) {
  if (input == Recurrent::kR) return {{0, 2, 1}};
  if (input != Recurrent::kW && input != Recurrent::kInputBias) return {};
  const std::optional<Shape> weights = fixed_shape(node.inputs[Recurrent::kW].dims());
  return {.is_half = allows_half && weights && is_worth_halving(weights->back(), weights->count(0, 2))};
}

// x W' + input bias, for all the steps at once.
Array project_inputs(const Lowering& in) {
  const int64_t places = in.shape(Recurrent::kX).count(0, 2);
  const int64_t depth = in.shape(Recurrent::kX).back();
  const int64_t columns = in.shape(Recurrent::kW).count(0, 2);
  const Formula bias = in.input(Recurrent::kInputBias).reshape(in.writer, {columns});
  if (depth == 0) return bias.broadcast_to({places, columns}).dense(in.writer);
  const Formula x = in.input(Recurrent::kX).reshape(in.writer, {1, places, depth});
  const Formula weights = in.input(Recurrent::kW).reshape(in.writer, {1, columns, depth}).permute(std::array{0, 2, 1});
  Sums sums = multiply(in.writer, x, weights, in.allows_half && is_worth_halving(depth, columns));
  sums.bias = bias;
  return sums.compute(in.writer).dense(in.writer);
}

Operands lower_recurrent(const Lowering& in) {
  using enum ElementType;
  const auto& op = in.op<Recurrent>();
  ScriptWriter& writer = in.writer;
  const Shape& state = in.outputs[1];
  const int64_t steps = in.outputs[0][0];
  const int64_t groups = state.count(0, 2);
  const int64_t units = state.back();
  const int64_t width = op.gates() * units;
  const int64_t early = op.cell == Cell::gru ? 2 * units : width;
  const bool has_peepholes = std::ssize(in.inputs) > Recurrent::kPeepholes;

  const Array y = writer.allocate(f32, in.outputs[0]);
  const Array h = in.input(Recurrent::kFirstH).copied_as(writer, f32);
  const Array c = op.cell == Cell::lstm ? in.input(Recurrent::kFirstC).copied_as(writer, f32) : h;
  const Operands results = op.cell == Cell::lstm ? Operands{y, h, c} : Operands{y, h};
  if (steps == 0) return results;

  const Array r = in.input(Recurrent::kR).permute(std::array{0, 2, 1}).dense_as(writer, f32);
  const Array from_h = writer.allocate(f32, {state[0], state[1], early});
  const Array reset_h = op.cell == Cell::gru ? writer.allocate(f32, state) : h;
  const Array from_reset = op.cell == Cell::gru ? writer.allocate(f32, state) : h;
  const bool is_small = units * width <= kMostWeightsOfGroup && groups * units * width <= kMostWeightsOfLaunch;
  const int64_t span = is_small ? kStepsPerLaunch : 1;
  const Kernel kernel{.name = "Recurrent",
                      .definitions = step_definitions(op),
                      .body = kSteps,
                      .buffers = {{"y", y},
                                  {"from_x", project_inputs(in)},
                                  {"r", r},
                                  {"r_bias", in.input(Recurrent::kRecurrentBias).dense(writer)},
                                  {"mask", in.input(Recurrent::kMask).dense(writer)},
                                  {"peepholes", has_peepholes ? in.input(Recurrent::kPeepholes).dense(writer) : h},
                                  {"h", h},
                                  {"c", c},
                                  {"from_h", from_h},
                                  {"reset_h", reset_h},
                                  {"from_reset", from_reset}},
                      .words = {{"steps", steps},
                                {"span", span},
                                {"rows", state[1]},
                                {"directions", op.directions()},
                                {"units", units},
                                {"width", width},
                                {"early", early},
                                {"clip", std::bit_cast<int32_t>(op.clip.value_or(INFINITY))},
                                {"is_reversed", op.direction == Direction::reverse},
                                {"is_coupled", op.coupled_gates},
                                {"has_peepholes", has_peepholes},
                                {"outputs_masked", op.masked_steps_output_h}},
                      .counts_turns = true};
  const auto launch = [&](Part part) {
    Kernel copy = kernel;
    copy.definitions += fmt::format("#define PART {}\n", static_cast<int>(part));
    writer.launch_groups(copy, groups);
  };
  writer.repeat(ceil_div(steps, span), [&] {
    if (is_small) return launch(kWholeSteps);
    multiply(writer, h, r.narrow(2, 0, early), false).store(writer, from_h);
    if (op.cell == Cell::gru) {
      launch(kResetGate);
      multiply(writer, reset_h, r.narrow(2, early, units), false).store(writer, from_reset);
    }
    launch(kNextState);
  });
  return results;
}

// The body is written once, so nothing in it may loop itself, or depend on a value that changes with the turn.
bool accepts_scan(const Node& scan) {
  return std::ranges::all_of(scan.op.bodies().front()->nodes(), [](const std::unique_ptr<Node>& node) {
    if (node->op.as<Leaf>() != nullptr) return true;
    const DeviceRule* rule = find_rule(*node);
    if (rule == nullptr || node->op.as<Recurrent>() != nullptr || node->op.as<Scan>() != nullptr) return false;
    return std::all_of(node->inputs.begin() + rule->deciding.first, node->inputs.begin() + rule->deciding.second,
                       [](Value input) { return input.constant() != nullptr; });
  });
}

// Entry `first` of a sequence at the first turn, and the next one at each further turn.
Array entry_by_turn(const Array& sequence, int64_t first, int64_t turns) {
  if (first + turns > sequence.shape[0])
    throw invalid("a loop takes {} turns over a sequence of {}", turns, sequence.shape[0]);
  Array entry = sequence.at(0, first);
  entry.turn_stride = sequence.strides[0];
  return entry;
}

// Each state is kept for every turn, so that a turn writes its result where the next one reads it.
Operands lower_scan(const Lowering& in) {
  const auto& op = in.op<Scan>();
  ScriptWriter& writer = in.writer;
  const int64_t turns = *in.known(Scan::kTurns).data<int64_t>();
  const Values& body_outputs = in.body->outline()->outputs();
  Operands inputs;
  Operands results;
  std::vector<std::optional<Array>> destinations;
  std::vector<Array> histories;
  for (int i = 0; i < op.states; ++i) {
    const Formula first = in.input(Scan::kFirstState + i);
    const Array& history =
        histories.emplace_back(writer.allocate(first.element(), {turns + 1, in.outputs[i][0], in.outputs[i][1]}));
    first.store(writer, history.at(0, 0));
    inputs.emplace_back(entry_by_turn(history, 0, turns));
    destinations.emplace_back(entry_by_turn(history, 1, turns));
    results.emplace_back(history.at(0, turns));
  }
  for (int i = Scan::kFirstState + op.states; i < std::ssize(in.inputs); ++i) {
    const bool is_sequence = i < Scan::kFirstState + op.states + op.sequences;
    inputs.push_back(is_sequence ? entry_by_turn(in.input(i).in_memory(writer), 0, turns)
                                 : in.inputs[i].settled(writer));
  }
  for (int i = op.states; i < op.output_count(); ++i) {
    const Shape& shape = in.outputs[i];
    const auto same = std::ranges::find(body_outputs, body_outputs[i]) - body_outputs.begin();
    if (same < op.states && shape[0] == turns && histories[same].narrow(0, 1, turns).shape == shape) {
      destinations.emplace_back();
      results.emplace_back(histories[same].narrow(0, 1, turns));
      continue;
    }
    const Array collected = writer.allocate(in.node.outputs[i].element, shape);
    destinations.emplace_back(entry_by_turn(collected, 0, turns));
    zero(collected.type).store(writer, collected.narrow(0, turns, shape[0] - turns));
    results.emplace_back(collected);
  }
  writer.repeat(turns, [&] {
    in.body->lower(writer, inputs, [&](int output, const Operand& /*value*/) { return destinations[output]; });
  });
  writer.set_node(&in.node);
  return results;
}

}  // namespace

std::vector<DeviceRule> recurrent_rules() {
  return {{Recurrent::name, lower_recurrent, is_float32, {}, true, recurrent_layout},
          {Scan::name, lower_scan, accepts_scan, {Scan::kTurns, Scan::kFirstState}, true}};
}

}  // namespace inferry::gpu
