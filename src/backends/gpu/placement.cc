#include "backends/gpu/placement.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "backends/gpu/lowering.h"
#include "graph/builder.h"
#include "ops/shape.h"

namespace inferry::gpu {
namespace {

// What follows from shapes and small constants is `planned`: it is computed once, on whichever side its inputs are.
enum class Side : uint8_t { leaf, host, device, planned };

bool is_small(const Type& type) {
  const std::optional<Shape> shape = fixed_shape(type.dims);
  return shape && shape->count() <= kMostKnownElements;
}

bool is_plain_tensor(const Type& type) { return type.is_tensor() && is_plain(type.element); }

class Placer {
 public:
  Placer(const Graph& graph, bool is_body, FunctionRef<Op(Piece)> fuse)
      : graph_(graph), is_body_(is_body), fuse_(fuse), facts_(graph.nodes().size()) {}

  Graph run() {
    for (const auto& node : graph_.nodes()) classify(*node);
    for (const auto& node : std::views::reverse(graph_.nodes())) keep_head_on_host(*node);
    for (const auto& node : graph_.nodes()) {
      keep_tail_on_host(*node);
      assign_stage(*node);
    }
    return rebuild();
  }

 private:
  struct Read {
    const Node* reader;  // Null for an output of the graph.
    int input;           // Among the reader's.
    int output;          // Of the node that is read.
  };
  struct Facts {
    const DeviceRule* rule = nullptr;
    Side side = Side::host;
    bool is_heavy = false;
    bool needs_device = false;  // It is heavy, or its data comes straight from such a node.
    bool follows_heavy = false;
    bool precedes_heavy = false;
    int stage = 0;  // The host's are even, and the device's odd.
    std::vector<Read> reads;
  };

  Facts& of(const Node& node) { return facts_[node.position]; }
  Facts& of(Value value) { return of(*value.node); }

  bool is_known(Value value) {
    if (value.constant() != nullptr) return is_plain(value.element()) && is_small(value.type());
    return of(value).side == Side::planned || (of(value).side == Side::leaf && value.type().symbols);
  }

  bool is_planned(const Node& node, const DeviceRule* rule) {
    if (node.op.as<ShapeOf>() != nullptr) return true;
    const OpTraits& traits = node.op.traits();
    return !traits.is_stateful && !traits.makes_outputs && node.op.bodies().empty() &&
           std::ranges::all_of(node.inputs, [this](Value input) { return is_known(input); }) &&
           std::ranges::all_of(node.outputs, is_plain_tensor) && (rule == nullptr || is_small(node.outputs.front()));
  }

  // Whether the read needs the elements on the host.
  bool needs_value(const Read& read) {
    if (read.reader == nullptr) return true;
    const Facts& reader = of(*read.reader);
    if (reader.side == Side::device) return reader.rule->decides(read.input);
    return read.reader->op.as<ShapeOf>() == nullptr;
  }

  void classify(const Node& node) {
    Facts& facts = of(node);
    facts.rule = find_rule(node);
    facts.side = facts.rule != nullptr ? Side::device : Side::host;
    if (node.op.as<Leaf>() != nullptr) {
      facts.side = Side::leaf;
    } else if (is_planned(node, facts.rule)) {
      facts.side = Side::planned;
    }
    facts.needs_device = facts.follows_heavy = facts.is_heavy = facts.side == Side::device && facts.rule->is_heavy;
    for (int index = 0; const Value input : node.inputs) {
      of(input).reads.push_back({&node, index, input.index});
      facts.follows_heavy |= facts.side != Side::planned && of(input).follows_heavy;
      facts.needs_device |= facts.side == Side::device && !facts.rule->decides(index) && of(input).needs_device;
      ++index;
    }
    for (const Value output : graph_.outputs()) {
      if (output.node == &node) facts.reads.push_back({nullptr, 0, output.index});
    }
  }

  // Light work on the host's own values stays there if the host needs the result, or if data decides its sizes.
  void keep_head_on_host(const Node& node) {
    Facts& facts = of(node);
    facts.precedes_heavy =
        facts.is_heavy || std::ranges::any_of(facts.reads, [this](const Read& read) {
          return read.reader != nullptr && of(*read.reader).side != Side::planned && of(*read.reader).precedes_heavy;
        });
    if (facts.side != Side::device || facts.needs_device) return;
    const bool is_wanted = std::ranges::any_of(
        facts.reads, [this](const Read& read) { return read.reader == nullptr ? is_body_ : needs_value(read); });
    const bool is_sized_by_data = !std::all_of(node.inputs.begin() + facts.rule->deciding.first,
                                               node.inputs.begin() + facts.rule->deciding.second,
                                               [this](Value input) { return is_known(input); });
    if (is_wanted || is_sized_by_data) facts.side = Side::host;
  }

  // Once values have left the device, they return only for heavy work.
  void keep_tail_on_host(const Node& node) {
    Facts& facts = of(node);
    if (facts.side != Side::device || facts.precedes_heavy) return;
    const bool reads_device = std::ranges::any_of(node.inputs, [this](Value x) { return of(x).side == Side::device; });
    const auto holds_back = [&](Value x) { return of(x).side == Side::host && (of(x).follows_heavy || !reads_device); };
    if (std::ranges::any_of(node.inputs, holds_back)) facts.side = Side::host;
  }

  // The earliest that it can have.
  void assign_stage(const Node& node) {
    Facts& facts = of(node);
    for (int index = 0; const Value input : node.inputs) {
      const bool waits = facts.side == Side::device && facts.rule->decides(index) && of(input).side == Side::device;
      facts.stage = std::max(facts.stage, of(input).stage + (waits ? 1 : 0));
      ++index;
    }
    const bool is_ordered = is_stateful(node.op);
    if (is_ordered) facts.stage = std::max(facts.stage, last_stateful_stage_);
    if (facts.side == (facts.stage % 2 == 0 ? Side::device : Side::host)) ++facts.stage;
    if (is_ordered) last_stateful_stage_ = facts.stage;
    if (facts.side != Side::leaf) stages_[facts.stage].push_back(&node);
  }

  Value copy_of(Value value) {
    Value& copy = copies_[value];
    if (!copy) copy = builder_.constant(*value.constant());
    return copy;
  }

  void add_on_host(const Node& node) {
    Bodies bodies;
    for (const auto& body : node.op.bodies())
      bodies.push_back(std::make_shared<Graph>(Placer(*body, true, fuse_).run()));
    Values inputs;
    for (const Value input : node.inputs) inputs.push_back(copy_of(input));
    builder_.set_origin(node.origin);
    const Values results = builder_.emit_all(bodies.empty() ? node.op : node.op.with_bodies(bodies), inputs);
    for (int index = 0; const Value result : results) copies_[{&node, index++}] = result;
  }

  // The reads of the value that are, or are not, by nodes of this stage.
  std::vector<Read> reads_of(Value value, int stage, bool inside) {
    std::vector<Read> reads = of(value).reads;
    std::erase_if(reads, [&](const Read& read) {
      return read.output != value.index || (read.reader != nullptr && of(*read.reader).stage == stage) != inside;
    });
    return reads;
  }

  bool needs_value(const std::vector<Read>& reads) {
    return std::ranges::any_of(reads, [this](const Read& read) { return needs_value(read); });
  }

  void add_piece(int stage, const std::vector<const Node*>& nodes) {
    Piece piece;
    Builder inner;
    std::map<Value, Value> inside;
    Values inputs;
    Values leaving;
    Values outputs;
    for (const Node* node : nodes) {
      inner.set_origin(node->origin);
      Values operands;
      for (const Value input : node->inputs) {
        Value& copy = inside[input];
        if (!copy && input.constant() != nullptr) copy = inner.constant(*input.constant());
        if (!copy) {
          copy = inner.input(input.type());
          inputs.push_back(copy_of(input));
          piece.deciding.push_back(needs_value(reads_of(input, stage, true)));
        }
        operands.push_back(copy);
      }
      for (int index = 0; const Value result : inner.emit_all(node->op, operands)) {
        const Value value{node, index++};
        inside[value] = result;
        const std::vector<Read> reads = reads_of(value, stage, false);
        if (reads.empty()) continue;
        leaving.push_back(value);
        outputs.push_back(result);
        piece.resident.push_back(of(value).side == Side::device && !needs_value(reads));
      }
    }
    piece.graph = inner.finish(std::move(outputs));
    const auto heaviest = std::ranges::max_element(nodes, {}, [this](const Node* node) { return of(*node).is_heavy; });
    builder_.set_origin((*heaviest)->origin);
    const Values results = builder_.emit_all(fuse_(std::move(piece)), inputs);
    for (size_t i = 0; i < results.size(); ++i) copies_[leaving[i]] = results[i];
  }

  Graph rebuild() {
    for (const Value input : graph_.inputs()) {
      builder_.set_origin(input.node->origin);
      copies_[input] = builder_.input(input.type());
    }
    for (const auto& [stage, nodes] : stages_) {
      if (stage % 2 == 1) {
        add_piece(stage, nodes);
      } else {
        for (const Node* node : nodes) add_on_host(*node);
      }
    }
    Values outputs;
    for (const Value output : graph_.outputs()) outputs.push_back(copy_of(output));
    return builder_.finish(std::move(outputs));
  }

  const Graph& graph_;
  bool is_body_;
  FunctionRef<Op(Piece)> fuse_;
  std::vector<Facts> facts_;  // By node.
  std::map<int, std::vector<const Node*>> stages_;
  int last_stateful_stage_ = 0;
  Builder builder_;
  std::map<Value, Value> copies_;
};

}  // namespace

Graph place_nodes(const Graph& graph, FunctionRef<Op(Piece)> fuse) { return Placer(graph, false, fuse).run(); }

}  // namespace inferry::gpu
