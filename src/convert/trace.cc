#include "convert/trace.h"

#include <algorithm>

#include "base/errors.h"
#include "base/view.h"
#include "engine/feeds.h"
#include "engine/session.h"
#include "ops/branch_choices.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "passes/patterns.h"

namespace inferry::conversion {
namespace {

// In the order of how often models take them.
constexpr std::array kLikelyRanks{2, 4, 3, 1, 5, 0};
constexpr int kMostImports = 512;

struct Input {
  Port port;
  bool had_no_rank = false;
  std::optional<Tensor> value;
  bool is_frozen = false;  // Otherwise a value is assumed, and the input stays.
};

struct Attempt {
  std::vector<Input> inputs;
  std::map<std::string, bool> branches;
};

template <class Items, class PortOf>
auto find_named(Items& items, const std::string& name, PortOf port_of) {
  const auto alias = std::ranges::find_if(items, [&](const auto& item) { return port_of(item).name == name; });
  return alias != items.end() ? alias : std::ranges::find_if(items, [&](const auto& item) {
    return port_of(item).tensor == name || port_of(item).tensor == name + ":0";
  });
}

Input& input_named(std::vector<Input>& inputs, const std::string& name) {
  const auto found = find_named(inputs, name, [](const Input& input) -> const Port& { return input.port; });
  if (found != inputs.end()) return *found;
  throw not_found("the model has no input '{}'", name)
      .with_remedy(fmt::format("Use one of {}.", quoted_names(inputs, [](const Input& i) { return i.port.name; })));
}

std::vector<Input> inputs_of(const Signature& signature, const WriteOptions& options) {
  std::vector<Input> inputs;
  for (const Port& port : signature.inputs) {
    if (port.type == ElementType::list)
      throw unsupported("input '{}' is a sequence, which is not supported in a written model", port.name);
    inputs.push_back({port});
  }
  const auto freeze = [](Input& input, const Tensor& tensor) {
    check_feed(input.port, tensor);
    input.port.shape = tensor.shape();
    input.value = tensor;
    input.is_frozen = true;
  };
  for (const auto& [name, tensor] : options.frozen) freeze(input_named(inputs, name), tensor);
  for (const auto& [name, tensor] : signature.defaults) {
    if (Input& input = input_named(inputs, name); !input.is_frozen) freeze(input, tensor);
  }
  for (Input& input : inputs) input.had_no_rank = !input.port.shape;
  return inputs;
}

std::vector<Port> outputs_of(const Source& source, const Signature& signature, const WriteOptions& options) {
  if (options.outputs.empty()) return signature.outputs;
  std::vector<Port> outputs;
  for (const std::string& name : options.outputs) {
    const auto port = find_named(signature.outputs, name, std::identity());
    if (port == signature.outputs.end() && !source.has_tensor(name)) {
      throw not_found("the model has no output or node named '{}'", name)
          .with_remedy("`inferry inspect` lists its inputs and outputs.");
    }
    if (std::ranges::count(outputs, name, &Port::name) == 0)
      outputs.push_back({name, port != signature.outputs.end() ? port->tensor : name});
  }
  return outputs;
}

// What a flag or a dropout's rate might be. One that the model takes at two of these is data.
std::vector<Tensor> probes_for(const Input& input) {
  const Shape shape = input.had_no_rank ? Shape() : input.port.shape.value_or(Shape());
  if (input.value || std::ranges::count(shape, 1) != shape.rank()) return {};
  if (input.port.type == ElementType::boolean)
    return {Tensor::of<bool>(shape, {false}), Tensor::of<bool>(shape, {true})};
  std::vector<Tensor> probes;
  for (const float number : {0.0F, 0.5F, 1.0F}) {
    if (input.port.type == ElementType::f32) probes.push_back(Tensor::of<float>(shape, {number}));
  }
  return probes;
}

class Search {
 public:
  Search(const Source& source, const std::vector<Port>& outputs) : source_(source) {
    for (const Port& port : outputs) fetches_.push_back(port.tensor);
  }

  // The graph has an input for each of the attempt's.
  Graph import(const Attempt& attempt) const {
    BranchChoices choices(attempt.branches);
    return import_as_chosen(attempt);
  }

  Attempt with_ranks(Attempt attempt) {
    std::vector<Input*> open;
    for (Input& input : attempt.inputs) {
      if (input.had_no_rank) open.push_back(&input);
    }
    if (open.empty()) return settled(attempt);

    std::optional<Error> problem;
    for (const std::vector<int>& ranks : rank_orders(open.size())) {
      for (size_t i = 0; i < open.size(); ++i) open[i]->port.shape = Shape::filled(ranks[i], -1);
      try {
        return settled(attempt);
      } catch (const Error& error) {
        if (error.status() == Status::resource_exhausted) break;
        // A wrong rank makes the model invalid, so any other fault says more.
        if (!problem || problem->status() == Status::invalid_argument) problem = error;
      }
    }
    if (problem && problem->status() != Status::invalid_argument) throw Error(*problem);
    throw invalid("the model gives no shape for {}, and none was found that it accepts",
                  quoted_names(open, [](const Input* input) { return input->port.name; }))
        .with_remedy(fmt::format("Give one, as in --shape {}=?,3,224,224.", open.front()->port.name));
  }

 private:
  // First one rank for all, and then every mixture.
  static std::vector<std::vector<int>> rank_orders(size_t count) {
    std::vector<std::vector<int>> orders;
    orders.reserve(kLikelyRanks.size());
    for (const int rank : kLikelyRanks) orders.emplace_back(count, rank);
    for (size_t number = 1; count > 1 && number < kMostImports; ++number) {
      std::vector<int> ranks;
      size_t rest = number;
      for (; ranks.size() < count; rest /= kLikelyRanks.size())
        ranks.push_back(kLikelyRanks[rest % kLikelyRanks.size()]);
      if (rest > 0) break;
      orders.push_back(ranks);
    }
    return orders;
  }

  Graph import_as_chosen(const Attempt& attempt) const {
    Builder builder;
    NamedValues feeds;
    for (const Input& input : attempt.inputs) {
      builder.set_origin({input.port.name});
      const Value value = builder.input(declared_type(input.port.type, input.port.shape.value_or(Shape())));
      feeds[input.port.tensor] = input.value ? builder.constant(*input.value) : value;
    }
    Values outputs = source_.import(builder, feeds, fetches_);
    return builder.finish(std::move(outputs));
  }

  // The attempt, with the values and branches that make it import.
  Attempt settled(const Attempt& attempt) {
    if (++imports_ > kMostImports) throw over_limit("too much of the model hangs on its inputs").with_remedy(kRemedy);
    BranchChoices choices(attempt.branches);
    try {
      import_as_chosen(attempt);
      return attempt;
    } catch (const NeedsSpecialization& needs) {
      for (const int position : needs.values) {
        if (auto found = with_only_value(attempt, position)) return std::move(*found);
      }
      if (choices.undecided()) {
        if (auto found = with_only_branch(attempt, *choices.undecided())) return std::move(*found);
      }
      throw needs.with_remedy(kRemedy);
    }
  }

  // The one attempt that imports, if all the others fail with this status.
  std::optional<Attempt> only_accepted(const std::vector<Attempt>& attempts, Status rejection) {
    std::vector<Attempt> accepted;
    for (const Attempt& attempt : attempts) {
      try {
        accepted.push_back(settled(attempt));
      } catch (const Error& error) {
        if (error.status() == Status::resource_exhausted) throw;
        if (error.status() != rejection) return std::nullopt;
        if (accepted.empty() && &attempt == &attempts.back() && rejection == Status::invalid_argument) throw;
      }
    }
    return accepted.size() == 1 ? std::optional(accepted.front()) : std::nullopt;
  }

  // The importers refuse the values that mean training.
  std::optional<Attempt> with_only_value(const Attempt& attempt, int position) {
    std::vector<Attempt> attempts;
    for (const Tensor& probe : probes_for(attempt.inputs[position])) {
      Input& input = attempts.emplace_back(attempt).inputs[position];
      input.value = probe;
      input.port.shape = probe.shape();
    }
    return only_accepted(attempts, Status::unimplemented);
  }

  // A branch after which the model is invalid is one that no successful run takes.
  std::optional<Attempt> with_only_branch(const Attempt& attempt, const std::string& node) {
    std::vector<Attempt> attempts(2, attempt);
    attempts[0].branches[node] = true;
    attempts[1].branches[node] = false;
    return only_accepted(attempts, Status::invalid_argument);
  }

  static constexpr const char* kRemedy =
      "Fix the input that decides it, with --shape NAME=SIZES or --input NAME=FILE.npy.";

  const Source& source_;
  std::vector<std::string> fetches_;
  int imports_ = 0;
};

// The size that the node's weights demand of the last axis of its first input.
std::optional<int64_t> demanded_channels(const Node& node) {
  if (const auto* conv = node.op.as<Conv>()) return (node.inputs[1].dim(1) * conv->groups).fixed();
  if (node.op.as<ConvTranspose>() != nullptr) return node.inputs[1].dim(0).fixed();
  const auto* product = node.op.as<MatMul>();
  if (product == nullptr) return std::nullopt;
  return node.inputs[1].dim(node.inputs[1].rank() - (product->transpose_b ? 1 : 2)).fixed();
}

// An input that declares no shape gets the channels that the weights demand. Returns whether any did.
bool fix_channels(std::vector<Input>& inputs, const Graph& graph) {
  bool changed = false;
  for (const auto& node : graph.nodes()) {
    const std::optional<int64_t> channels = demanded_channels(*node);
    for (size_t i = 0; channels && i < inputs.size(); ++i) {
      const Dims& dims = graph.inputs()[i].dims();
      const auto axis = std::ranges::find(dims, node->inputs[0].dims().back());
      if (!inputs[i].had_no_rank || !inputs[i].port.shape || axis == dims.end() || axis->is_fixed()) continue;
      (*inputs[i].port.shape)[static_cast<int>(axis - dims.begin())] = *channels;
      changed = true;
    }
  }
  return changed;
}

bool is_read(const Graph& graph, Value input) {
  return std::ranges::count(graph.outputs(), input) > 0 || std::ranges::any_of(graph.nodes(), [&](const auto& node) {
           return std::ranges::count(node->inputs, input) > 0;
         });
}

std::optional<std::string> note_on(const Input& input) {
  const std::string& name = input.port.name;
  if (input.value) {
    const Tensor& value = *input.value;
    return fmt::format("The model runs only with {} for input '{}', so the written one ignores what is fed there.",
                       value.type() == ElementType::f32 ? fmt::format("{}", *value.data<float>())
                                                        : fmt::format("{}", *value.data<bool>()),
                       name);
  }
  if (!input.had_no_rank) return std::nullopt;
  return fmt::format("Input '{}' has no shape in the model, and is written as {}. --shape gives it another.", name,
                     to_string(input.port.shape.value_or(Shape())));
}

}  // namespace

Traced trace(const Source& source, const WriteOptions& options) {
  if (const TensorMap state = source.first_state(); !state.empty()) {
    throw unsupported("the model keeps state from call to call in {}, which is not supported in a written model",
                      quoted_names(state, [](const auto& entry) { return entry.first; }))
        .with_remedy("Export it with the state as inputs and outputs.");
  }
  const Signature& signature = find_signature(source.signatures(), options.signature);
  const std::vector<Port> outputs = outputs_of(source, signature, options);
  Search search(source, outputs);
  Attempt attempt = search.with_ranks({inputs_of(signature, options)});
  Graph graph = search.import(attempt);
  if (fix_channels(attempt.inputs, graph)) graph = search.import(attempt);

  Traced traced;
  Builder builder;
  Values inputs;
  for (size_t i = 0; i < attempt.inputs.size(); ++i) {
    const Input& input = attempt.inputs[i];
    const Value old = graph.inputs()[i];
    const bool stays = !input.is_frozen && (options.outputs.empty() || input.value || is_read(graph, old));
    builder.set_origin(old.node->origin);
    inputs.push_back(stays ? builder.input(old.type()) : Value());
    if (!stays) continue;
    traced.model.inputs.push_back(input.port.name);
    if (const std::optional<std::string> note = note_on(input)) traced.notes.push_back(*note);
  }
  for (const Port& port : outputs) traced.model.outputs.push_back(port.name);
  traced.model.graph = builder.finish(inline_graph(builder, graph, inputs));
  return traced;
}

}  // namespace inferry::conversion
