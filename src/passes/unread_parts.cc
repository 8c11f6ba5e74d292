#include "passes/unread_parts.h"

#include <algorithm>

#include "ops/compose.h"
#include "ops/conv.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "passes/rewrite.h"

namespace inferry {
namespace {

// As in a Slice.
struct Cut {
  int axis = 0;
  int64_t start = 0;
  int64_t end = INT64_MAX;
  int64_t step = 1;
  bool operator==(const Cut&) const = default;
};

// By ascending axis. Without cuts it is the whole.
using Part = std::vector<Cut>;

Part in_order(Part part) {
  std::ranges::sort(part, {}, &Cut::axis);
  return part;
}

Value take(Builder& b, Value x, const Part& part) {
  if (part.empty()) return x;
  Slice op;
  std::vector<int64_t> starts;
  std::vector<int64_t> ends;
  for (const Cut& cut : part) {
    op.axes.push_back(cut.axis);
    op.steps.push_back(cut.step);
    starts.push_back(cut.start);
    ends.push_back(cut.end);
  }
  return b.emit(op, {x, integers(b, starts), integers(b, ends)});
}

// The window of a convolution or pool, if each cell reads one pixel and none reads padding.
const Window* pointwise_window(const Op& op) {
  const Window* window = nullptr;
  if (const auto* conv = op.as<Conv>()) window = &conv->window;
  if (const auto* pool = op.as<Pool>()) window = &pool->window;
  const auto is_point = [](const WindowAxis& axis) { return axis.size == 1 && axis.before == 0 && axis.after == 0; };
  const bool is_pointwise =
      window != nullptr && window->rounding == WindowRounding::down && std::ranges::all_of(window->axes, is_point);
  return is_pointwise ? window : nullptr;
}

// The part of its first input that a node picks out, whatever is wanted of its output.
Part picked_by(const Node& node) {
  Part part;
  if (const auto* slice = node.op.as<Slice>()) {
    const Tensor* starts = node.inputs[1].constant();
    const Tensor* ends = node.inputs[2].constant();
    for (size_t i = 0; starts != nullptr && ends != nullptr && i < slice->axes.size(); ++i)
      part.push_back({slice->axes[i], to_integers(*starts)[i], to_integers(*ends)[i], slice->steps[i]});
  } else if (const auto* gather = node.op.as<Gather>()) {
    const Tensor* index = node.inputs[1].constant();
    const int64_t row = index != nullptr && index->size() == 1 ? to_integers(*index).front() : INT64_MAX;
    // A row that may not be there keeps its number, for the error.
    if (row == 0 || (row > 0 && row < node.inputs[0].dim(gather->axis).fixed().value_or(0)))
      part.push_back({gather->axis, row, row + 1});
    if (row == -1 && gather->negative_from_end) part.push_back({gather->axis, -1});
  } else if (const Window* window = pointwise_window(node.op)) {
    for (int axis = 0; axis < window->rank(); ++axis) {
      if (const int64_t stride = window->axes[axis].stride; stride > 1)
        part.push_back({axis + 1, 0, INT64_MAX, stride});
    }
  }
  return in_order(part);
}

// The node's output, from inputs of which the first is only the part that it picks.
Value finish_picking(Builder& b, const Node& node, Values inputs) {
  if (node.op.as<Gather>() != nullptr) {
    inputs[1] = b.constant(Tensor::zeros(inputs[1].element(), output_shape(inputs[1].type())));
    return b.emit(node.op, inputs);
  }
  if (node.op.as<Conv>() == nullptr) return inputs.front();
  Conv conv = *node.op.as<Conv>();
  for (WindowAxis& axis : conv.window.axes) axis.stride = 1;
  return b.emit(conv, inputs);
}

// How to compute a part of a node's output.
struct Recipe {
  Op op;
  std::vector<Part> inputs;
};

// A convolution leaves cells out by a longer stride.
std::optional<Recipe> with_longer_strides(const Node& node, Conv conv, const Part& part) {
  Window& window = conv.window;
  if (window.rounding != WindowRounding::down) return std::nullopt;
  for (int axis = 0; axis < window.rank() && window.padding != Padding::given; ++axis) {
    const std::optional<int64_t> size = node.inputs[0].dim(axis + 1).fixed();
    if (!size && window.axes[axis].stride > 1) return std::nullopt;
    window.axes[axis] = window.resolve(axis, size.value_or(1));
  }
  window.padding = Padding::given;
  for (const Cut& cut : part) {
    const bool thins_out = cut.start == 0 && cut.end == INT64_MAX && cut.step > 1 && cut.step <= INT8_MAX;
    if (!thins_out || cut.axis < 1 || cut.axis > window.rank()) return std::nullopt;
    int64_t& stride = window.axes[cut.axis - 1].stride;
    if (stride > INT8_MAX) return std::nullopt;
    stride *= cut.step;
  }
  return Recipe{conv, std::vector<Part>(node.inputs.size())};
}

// Gives the cut to each input that varies along that axis of the output. False unless the others surely broadcast.
bool cut_broadcast_inputs(const Node& node, Cut cut, Recipe& recipe) {
  const Dims& sizes = node.outputs.front().dims;
  const Dim& size = sizes[cut.axis];
  const auto from_end = static_cast<int>(sizes.size()) - cut.axis;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    cut.axis = node.inputs[i].rank() - from_end;
    if (cut.axis >= 0 && node.inputs[i].dim(cut.axis) == size) {
      recipe.inputs[i].push_back(cut);
    } else if (cut.axis >= 0 && node.inputs[i].dim(cut.axis) != 1) {
      return false;
    }
  }
  return true;
}

// False if that axis of the output does not follow the same axis of the inputs.
bool cut_inputs(const Node& node, Cut cut, Recipe& recipe) {
  const Op& op = node.op;
  const int last = node.outputs.front().rank() - 1;
  if (op.as<Unary>() != nullptr || op.as<Binary>() != nullptr || op.as<Select>() != nullptr ||
      (op.as<MatMul>() != nullptr && cut.axis < last - 1)) {
    return cut_broadcast_inputs(node, cut, recipe);
  }
  bool follows = false;
  if (const auto* moved = op.as<Transpose>()) {
    follows = true;
    cut.axis = moved->order[cut.axis];
  } else if (op.as<MatMul>() != nullptr) {
    follows = cut.axis == last - 1;
    cut.axis = node.inputs[0].rank() - 2;
  } else if (const auto* softmax = op.as<Softmax>()) {
    follows = cut.axis != softmax->axis;
  } else if (const auto* norm = op.as<Normalize>()) {
    follows = std::ranges::count(norm->axes, cut.axis) == 0;
  } else if (const auto* reduction = op.as<Reduce>()) {
    follows = std::ranges::count(reduction->axes, cut.axis) == 0;
  } else if (pointwise_window(op) != nullptr) {
    // A window does not fit in an empty image.
    const bool keeps_a_pixel = cut.start == 0 && cut.end > 0 && cut.step > 0;
    follows = cut.axis != last && keeps_a_pixel && picked_by(node).empty();
  }
  if (follows) recipe.inputs.front().push_back(cut);
  return follows;
}

std::optional<Recipe> recipe_for(const Node& node, const Part& part) {
  // Arithmetic on other types may fail on the very elements that would be left out.
  if (part.empty() || node.outputs.size() != 1 || node.outputs.front().element != ElementType::f32) return std::nullopt;
  Recipe recipe{node.op, std::vector<Part>(node.inputs.size())};
  if (std::ranges::all_of(part, [&](const Cut& cut) { return cut_inputs(node, cut, recipe); })) {
    std::ranges::transform(recipe.inputs, recipe.inputs.begin(), in_order);
    return recipe;
  }
  const auto* conv = node.op.as<Conv>();
  return conv != nullptr ? with_longer_strides(node, *conv, part) : std::nullopt;
}

// By position, for the nodes of which only a part is computed.
std::vector<std::optional<Recipe>> find_recipes(const Graph& graph) {
  const auto& nodes = graph.nodes();
  std::vector<std::optional<Part>> wanted(nodes.size());
  const auto want = [&](Value value, const Part& part) {
    std::optional<Part>& so_far = wanted[value.node->position];
    so_far = !so_far || so_far == part ? part : Part();
  };
  for (const Value output : graph.outputs()) want(output, {});
  std::vector<std::optional<Recipe>> recipes(nodes.size());
  for (size_t position = nodes.size(); position-- > 0;) {
    const Node& node = *nodes[position];
    const std::optional<Recipe>& recipe = recipes[position] = recipe_for(node, wanted[position].value_or(Part()));
    std::vector<Part> parts = recipe ? recipe->inputs : std::vector<Part>{picked_by(node)};
    parts.resize(node.inputs.size());
    for (size_t i = 0; i < parts.size(); ++i) want(node.inputs[i], parts[i]);
  }

  // Cheaper work is not worth a copy of each of its inputs.
  const auto is_cut = [&](Value input) { return recipes[input.node->position].has_value(); };
  for (const auto& node : nodes) {
    const bool is_costly = node->op.as<Conv>() != nullptr || node->op.as<MatMul>() != nullptr;
    if (!is_costly && std::ranges::none_of(node->inputs, is_cut)) recipes[node->position].reset();
  }
  return recipes;
}

}  // namespace

Graph skip_unread_parts(Graph graph) {
  const std::vector<std::optional<Recipe>> recipes = find_recipes(graph);
  if (std::ranges::none_of(recipes, [](const auto& recipe) { return recipe.has_value(); })) return graph;
  const auto is_cut = [&](Value value) { return recipes[value.node->position].has_value(); };
  const Rule cut = [&](const Patch& p) -> Values {
    const Node& node = p.original();
    if (!graph.owns({&node})) return {};
    Values inputs = p.inputs();
    if (const std::optional<Recipe>& recipe = recipes[node.position]) {
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (!is_cut(node.inputs[i])) inputs[i] = take(p.builder(), inputs[i], recipe->inputs[i]);
      }
      return {p.emit(recipe->op, inputs)};
    }
    return !inputs.empty() && is_cut(node.inputs.front()) ? Values{finish_picking(p.builder(), node, inputs)}
                                                          : Values{};
  };
  return rewrite(graph, {&cut, 1});
}

}  // namespace inferry
