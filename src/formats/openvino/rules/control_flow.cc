#include "ops/control_flow.h"
#include "formats/openvino/rules.h"
#include "ops/list.h"
#include "ops/scan.h"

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

// Joins the parts that a loop has stacked on a first axis.
Value joined(Builder& b, Value stacked, const PortMap::Parts& parts) {
  check_parts(parts, std::nullopt);
  const int axis = normalize_axis(parts.axis, stacked.rank() - 1);
  return merge_axes(b, move_axis(b, parts.stride < 0 ? reverse(b, stacked, 0) : stacked, 0, axis), axis, axis + 2);
}

// Sorts the ports of a Loop or a TensorIterator, and builds it.
class LoopMaker {
 public:
  LoopMaker(Builder& b, IrNode& n) : b_(b), n_(n), body_(n.layer().bodies.front()) {
    const Values inputs = n.inputs();
    for (const PortMap& input : body_.inputs) {
      const auto edge = body_.back_edges.find(input.inner);
      if (input.parts) {
        sequences_.emplace(input.inner, Sequence(b, inputs[input.outer], *input.parts));
      } else if (edge != body_.back_edges.end()) {
        carried_.push_back(input.inner);
        first_.push_back(inputs[input.outer]);
        links_.push_back(source_of(body_, edge->second));
      } else {
        invariants_[input.inner] = inputs[input.outer];
      }
    }
    // Any other value that is wanted after the last turn is carried in a list, which needs no first shape.
    for (const PortMap& output : body_.outputs) {
      if (output.parts || std::ranges::count(links_, source_of(body_, output.inner)) > 0) continue;
      first_.push_back(b.emit(ListOf{}, {}));
      links_.push_back(source_of(body_, output.inner));
    }
    for (const PortMap& output : body_.outputs) {
      if (output.parts) links_.push_back(source_of(body_, output.inner));
    }
  }

  // Without `most_turns`, the sequences say how many there are.
  Values build(Value most_turns, Value condition) {
    for (const auto& [parameter, sequence] : sequences_) {
      most_turns = most_turns ? binary(b_, BinaryKind::min, most_turns, sequence.length(b_)) : sequence.length(b_);
    }
    const Values last = build_collecting_loop(
        b_, most_turns ? most_turns : integer(b_, 1), condition, first_,
        static_cast<int>(links_.size() - first_.size()),
        [this](Builder& inner, Value turn, const Values& now) { return one_turn(inner, turn, now); });
    Values outputs;
    for (size_t collected = first_.size(); const PortMap& output : body_.outputs) {
      if (output.parts) {
        outputs.push_back(joined(b_, last[collected++], *output.parts));
        continue;
      }
      const Value state = last[std::ranges::find(links_, source_of(body_, output.inner)) - links_.begin()];
      outputs.push_back(state.type().is_tensor() ? state : b_.emit(ListGet{}, {state, integer(b_, 0)}));
    }
    return outputs;
  }

 private:
  Values one_turn(Builder& inner, Value turn, const Values& now) const {
    std::map<int, Value> parameters = invariants_;
    for (size_t index = 0; index < carried_.size(); ++index) parameters[carried_[index]] = now[index];
    for (const auto& [parameter, sequence] : sequences_) parameters[parameter] = sequence.part(inner, turn);
    if (body_.turn) {
      const OutputPort& port = body_.net.layers[*body_.turn].outputs.front();
      parameters[*body_.turn] = with_rank(inner, cast(inner, turn, port.type.value_or(i64)), port.shape.rank());
    }
    std::vector<Link> links = links_;
    if (body_.condition) links.insert(links.begin(), source_of(body_, *body_.condition));
    Values next = n_.scope().import_body(inner, body_.net, parameters, links);
    if (!body_.condition) next.insert(next.begin(), inner.constant(Tensor::scalar(true)));
    next[0] = reshape(inner, cast(inner, next[0], boolean), Integers{});
    for (Value& value : std::span(next).subspan(1 + carried_.size(), first_.size() - carried_.size())) {
      value = inner.emit(ListOf{value.element()}, {value});
    }
    return next;
  }

  Builder& b_;
  IrNode& n_;
  const Body& body_;
  std::map<int, Sequence> sequences_;  // These two go by the Parameter's position.
  std::map<int, Value> invariants_;
  std::vector<int> carried_;  // The Parameters of the first states.
  Values first_;
  std::vector<Link> links_;  // Each next state, and then each value that is collected.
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
