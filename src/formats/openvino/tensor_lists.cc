#include "formats/openvino/tensor_lists.h"

#include "graph/type.h"

namespace inferry::openvino {
namespace {

// A layer in a pattern. One that is not there matches nothing, and neither do its inputs.
class Step {
 public:
  Step(const Net& net, Link link) : net_(net), layer_(link.layer >= 0 ? &net.layers[link.layer] : nullptr) {}

  Link link(size_t index) const {
    return layer_ != nullptr && index < layer_->inputs.size() ? layer_->inputs[index] : Link{};
  }
  Step input(size_t index) const { return {net_, link(index)}; }
  bool is(std::string_view type, size_t inputs) const {
    return layer_ != nullptr && layer_->is(type) && layer_->inputs.size() == inputs;
  }
  bool is_broadcast() const { return is("Broadcast", 2) || is("Broadcast", 3); }
  bool joins_rows() const { return is("Concat", 2) && layer_->attribute("axis") == "0"; }
  // In a file with 16-bit weights, a Convert follows the constant.
  bool is_zero() const {
    const Step source = is("Convert", 1) ? input(0) : *this;
    return source.is("Const", 0) && source.layer_->constant && is_all_zero(*source.layer_->constant);
  }
  bool has_readers(int count) const { return layer_ != nullptr && layer_->readers == count; }
  bool is_number(int64_t number) const {
    return is("Const", 0) && layer_->constant && is_integer(layer_->constant->type()) &&
           layer_->constant->size() == 1 && to_integers(*layer_->constant).front() == number;
  }

 private:
  const Net& net_;
  const Layer* layer_;
};

bool takes_first_size(const Step& step) {
  if (step.is("Gather", 3)) return step.input(1).is_number(0);
  return (step.is("Slice", 4) || step.is("Slice", 5)) && step.input(1).is_number(0) && step.input(2).is_number(1);
}

// Whether this is Concat(list, Broadcast(0, [max(length, position + 1) - length, the item's sizes...]), 0).
bool makes_room(const Step& joined, Link length, Link position) {
  const Step zeros = joined.input(1);
  const Step missing = zeros.input(1).input(0);
  const Step wanted = missing.input(0);
  const Step end = wanted.input(1);
  return joined.joins_rows() && joined.has_readers(1) && zeros.is_broadcast() && zeros.has_readers(1) &&
         zeros.input(0).is_zero() && zeros.input(1).is("Concat", 2) && zeros.input(1).has_readers(1) &&
         missing.is("Subtract", 2) && missing.has_readers(1) && missing.link(1) == length && wanted.is("Maximum", 2) &&
         wanted.has_readers(1) && wanted.link(0) == length && end.is("Add", 2) && end.link(0) == position &&
         end.input(1).is_number(1);
}

}  // namespace

bool is_all_zero(const Tensor& tensor) {
  if (!is_plain(tensor.type())) return false;
  const std::string_view bytes(static_cast<const char*>(tensor.raw()), tensor.byte_size());
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

std::optional<ListWrite> list_write(const Body& body, int parameter) {
  const Link state{parameter};
  const Step scatter = Step(body.net, {body.back_edges.at(parameter)}).input(0);
  const bool grows = scatter.input(0).is("Concat", 2);
  const Step widened = grows ? scatter.input(0).input(0) : scatter.input(0);
  const Step sizes = widened.input(1);
  const Step length = sizes.input(0);
  const Step item = scatter.input(2);
  const bool is_counted = scatter.input(1).is("Reshape", 2);
  const Link position = is_counted ? scatter.input(1).link(0) : scatter.link(1);
  const bool writes = scatter.is("ScatterUpdate", 4) && scatter.input(3).is_number(0) && item.is("Unsqueeze", 2) &&
                      item.input(1).is_number(0);
  const bool keeps_length = widened.is_broadcast() && widened.link(0) == state && sizes.is("Concat", 2) &&
                            takes_first_size(length) && length.input(0).is("ShapeOf", 1) &&
                            length.input(0).link(0) == state;
  const bool is_private = widened.input(0).has_readers(2) && length.input(0).has_readers(1) &&
                          length.has_readers(grows ? 3 : 1) && sizes.has_readers(1) && widened.has_readers(1) &&
                          scatter.has_readers(1);
  if (!writes || !keeps_length || !is_private) return std::nullopt;
  if (grows && !makes_room(scatter.input(0), sizes.link(0), scatter.link(1))) return std::nullopt;
  return ListWrite{position, item.link(0), grows};
}

std::optional<Link> only_item(const Body& body, Link list) {
  const Step stacked(body.net, list);
  return stacked.is("Unsqueeze", 2) && stacked.input(1).is_number(0) ? std::optional(stacked.link(0)) : std::nullopt;
}

}  // namespace inferry::openvino
