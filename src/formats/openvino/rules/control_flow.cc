#include "ops/control_flow.h"
#include "formats/openvino/element_types.h"
#include "formats/openvino/rules.h"
#include "formats/openvino/tensor_lists.h"
#include "ops/list.h"
#include "ops/scan.h"
#include "ops/shape.h"

namespace inferry::openvino {
namespace {

using enum ElementType;

// What a body's Result reads.
Link source_of(const Body& body, int result) { return body.net.layers[result].inputs.front(); }

Values branch(Builder& b, IrNode& n) {
  const Values inputs = n.inputs();
  const auto builder_of = [&](const Body& body) -> BranchBuilder {
    return [&](Builder& inner) {
      std::map<int, Value> parameters;
      for (const PortMap& input : body.inputs) parameters[input.inner] = inputs[input.outer];
      std::vector<Link> links;
      links.reserve(body.outputs.size());
      for (const PortMap& output : body.outputs) links.push_back(source_of(body, output.inner));
      return n.scope().import_body(inner, body.net, parameters, links);
    };
  };
  return build_if(b, cast(b, inputs[0], boolean), builder_of(n.layer().bodies[0]), builder_of(n.layer().bodies[1]));
}

// OpenVINO runs over the whole of an axis, in parts that neither overlap nor leave gaps.
void check_parts(const PortMap::Parts& parts, std::optional<int64_t> size) {
  const int64_t near = parts.stride > 0 ? parts.start : parts.end;
  const int64_t far = parts.stride > 0 ? parts.end : parts.start;
  const bool is_whole = near == 0 && (far == -1 || !size || far == *size || far == *size - 1);
  if (is_whole && parts.size > 0 && (parts.stride == parts.size || parts.stride == -parts.size)) return;
  throw unsupported("parts of size {} from {} to {} by {} are not supported", parts.size, parts.start, parts.end,
                    parts.stride);
}

// One input that a loop takes in parts, as [turns, ...]. A part of size 1 has lost its axis.
class Sequence {
 public:
  Sequence(Builder& b, Value x, const PortMap::Parts& parts) : axis_(normalize_axis(parts.axis, x.rank())) {
    check_parts(parts, x.dim(axis_).fixed());
    lost_axis_ = parts.size == 1;
    const Value size = integer(b, parts.size);
    if (!lost_axis_) x = split_axis(b, x, axis_, {div(b, size_of(b, x, axis_), size), size});
    x = move_axis(b, x, axis_, 0);
    items_ = parts.stride < 0 ? reverse(b, x, 0) : x;
  }

  Value length(Builder& b) const { return size_of(b, items_, 0); }
  Value part(Builder& body, Value turn) const {
    const Value item = gather(body, items_, turn, 0);
    return lost_axis_ ? unsqueeze(body, item, {axis_}) : item;
  }

 private:
  int axis_;
  bool lost_axis_;
  Value items_;
};

// One output that a loop gives in parts. Those of size 1 are stacked without that axis, as recurrent loops need.
class Collection {
 public:
  Collection(Link source, const PortMap::Parts& parts) : source_(source), parts_(parts) {
    check_parts(parts, std::nullopt);
  }

  Link source() const { return source_; }
  Value item(Builder& body, Value part) {
    axis_ = normalize_axis(parts_.axis, part.rank());
    lost_axis_ = part.dim(axis_) == 1 && part.node->op.traits().is_view;
    if (!lost_axis_) return part;
    Dims rest = part.dims();
    rest.erase(rest.begin() + axis_);
    return part.operand(0).dims() == rest ? part.operand(0) : squeeze(body, part, {axis_});
  }
  Value joined(Builder& b, Value stacked) const {
    const Value moved = move_axis(b, parts_.stride < 0 ? reverse(b, stacked, 0) : stacked, 0, axis_);
    return lost_axis_ ? moved : merge_axes(b, moved, axis_, axis_ + 2);
  }

 private:
  Link source_;
  PortMap::Parts parts_;
  int axis_ = 0;
  bool lost_axis_ = false;
};

bool is_blank(Value x) {
  const Tensor* content = (x.made_by<Expand>() != nullptr ? x.operand(0) : x).constant();
  return content != nullptr && is_all_zero(*content);
}

// Sorts the ports of a Loop or a TensorIterator, and builds it.
class LoopMaker {
 public:
  LoopMaker(Builder& b, IrNode& n) : b_(b), n_(n), body_(n.layer().bodies.front()) {
    const Values inputs = n.inputs();
    for (const PortMap& input : body_.inputs) {
      if (input.parts) {
        sequences_.emplace(input.inner, Sequence(b, inputs[input.outer], *input.parts));
      } else if (body_.back_edges.contains(input.inner)) {
        carry(input.inner, inputs[input.outer]);
      } else {
        invariants_[input.inner] = inputs[input.outer];
      }
    }
    for (const PortMap& output : body_.outputs) {
      const Link source = source_of(body_, output.inner);
      if (!n.is_wanted(output.outer)) continue;
      if (output.parts) {
        collections_.emplace(output.outer, Collection(source, *output.parts));
      } else if (state_at_.emplace(source, states_.size()).second) {
        // A list of one item needs no first value.
        const std::optional<Link> item = only_item(body_, source);
        states_.push_back({.kind = item ? State::kList : State::kLast,
                           .first = reserved_list(item.value_or(source), integer(b, 1)),
                           .next = item.value_or(source)});
      }
    }
  }

  // Without `most_turns`, the sequences say how many there are.
  Values build(Value most_turns, Value condition) {
    for (const auto& [parameter, sequence] : sequences_) {
      most_turns = most_turns ? binary(b_, BinaryKind::min, most_turns, sequence.length(b_)) : sequence.length(b_);
    }
    Values first;
    for (const State& state : states_) first.push_back(state.first);
    const Values last = build_collecting_loop(
        b_, most_turns ? most_turns : integer(b_, 1), condition, first, static_cast<int>(collections_.size()),
        [this](Builder& inner, Value turn, const Values& now) { return one_turn(inner, turn, now); });
    Values outputs(body_.outputs.size());
    for (size_t index = states_.size(); const auto& [port, collection] : collections_) {
      outputs[port] = collection.joined(b_, last[index++]);
    }
    for (const PortMap& output : body_.outputs) {
      if (output.parts || !n_.is_wanted(output.outer)) continue;
      const size_t index = state_at_.at(source_of(body_, output.inner));
      Value& value = outputs[output.outer] = last[index];
      if (states_[index].kind == State::kLast) value = b_.emit(ListGet{}, {value, integer(b_, 0)});
      if (states_[index].kind == State::kList) value = list_concat(b_, value, 0, true);
    }
    return outputs;
  }

 private:
  struct State {
    // The last two are lists, which the loop gives as their one item, or stacked.
    enum Kind : uint8_t { kTensor, kLast, kList };
    Kind kind = kTensor;
    Value first;
    Link next;                     // For a list, its next item.
    std::optional<Link> position;  // Of that item, unless it is 0.
    bool grows = false;
    int parameter = 0;  // Of a kTensor.
  };

  // A port without sizes may have any rank.
  Value reserved_list(Link item, Value length) const {
    const OutputPort& port = body_.net.layers[item.layer].outputs[item.port];
    const bool is_known = port.type && port.shape.rank() > 0;
    return b_.emit(is_known ? ListReserve{computed_as(*port.type), port.shape} : ListReserve{}, {length});
  }

  void carry(int parameter, Value first) {
    const Link source = source_of(body_, body_.back_edges.at(parameter));
    state_at_.emplace(source, states_.size());
    const std::optional<ListWrite> write = list_write(body_, parameter);
    if (write && first.rank() > 0 && is_blank(first)) {
      states_.push_back({State::kList, reserved_list(write->item, size_of(b_, first, 0)), write->item, write->position,
                         write->grows});
    } else {
      states_.push_back({.first = first, .next = source, .parameter = parameter});
    }
  }

  Values one_turn(Builder& inner, Value turn, const Values& now) {
    std::map<int, Value> parameters = invariants_;
    for (const auto& [parameter, sequence] : sequences_) parameters[parameter] = sequence.part(inner, turn);
    std::vector<Link> links;
    if (body_.condition) links.push_back(source_of(body_, *body_.condition));
    for (size_t index = 0; index < states_.size(); ++index) {
      const State& state = states_[index];
      if (state.kind == State::kTensor) parameters[state.parameter] = now[index];
      if (state.position) links.push_back(*state.position);
      links.push_back(state.next);
    }
    for (const auto& [port, collection] : collections_) links.push_back(collection.source());
    if (body_.turn) {
      const OutputPort& port = body_.net.layers[*body_.turn].outputs.front();
      parameters[*body_.turn] = with_rank(inner, cast(inner, turn, port.type.value_or(i64)), port.shape.rank());
    }

    const Values values = n_.scope().import_body(inner, body_.net, parameters, links);
    auto value = values.begin();
    Values next{body_.condition ? reshape(inner, cast(inner, *value++, boolean), Integers{})
                                : scalar(inner, boolean, 1)};
    for (size_t index = 0; index < states_.size(); ++index) {
      const State& state = states_[index];
      const Value position = state.position ? reshape(inner, *value++, Integers{}) : integer(inner, 0);
      const Value item = *value++;
      next.push_back(state.kind == State::kTensor ? item
                                                  : inner.emit(ListSet{state.grows}, {now[index], position, item}));
    }
    for (auto& [port, collection] : collections_) next.push_back(collection.item(inner, *value++));
    return next;
  }

  Builder& b_;
  IrNode& n_;
  const Body& body_;
  std::map<int, Sequence> sequences_;  // These two go by the Parameter's position.
  std::map<int, Value> invariants_;
  std::map<int, Collection> collections_;  // By the layer's output.
  std::vector<State> states_;
  std::map<Link, size_t> state_at_;  // By what the state's Result reads.
};

// A negative trip count sets no limit.
Values loop(Builder& b, IrNode& n) {
  const Value count = n.size_input(0);
  const Value most_turns = select(b, binary(b, BinaryKind::less, count, 0), integer(b, INT64_MAX), count);
  return LoopMaker(b, n).build(most_turns, cast(b, n.scalar_input(1), boolean));
}

constexpr auto kRules = std::to_array<Rule>({
    {"If", branch},
    {"Loop", loop},
    {"TensorIterator",
     [](Builder& b, IrNode& n) { return LoopMaker(b, n).build({}, b.constant(Tensor::scalar(true))); }},
});

}  // namespace

Rules control_flow_rules() { return kRules; }

}  // namespace inferry::openvino
