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

}  // namespace

std::optional<ListWrite> list_write(const Body& body, int parameter) {
  const Link state{parameter};
  const Step scatter = Step(body.net, {body.back_edges.at(parameter)}).input(0);
  const Step grown = scatter.input(0);
  const Step sizes = grown.input(1);
  const Step length = sizes.input(0);
  const Step item = scatter.input(2);
  const bool is_counted = scatter.input(1).is("Reshape", 2);
  const Link position = is_counted ? scatter.input(1).link(0) : scatter.link(1);
  const bool writes = scatter.is("ScatterUpdate", 4) && scatter.input(3).is_number(0) && item.is("Unsqueeze", 2) &&
                      item.input(1).is_number(0);
  const bool keeps_length = (grown.is("Broadcast", 2) || grown.is("Broadcast", 3)) && grown.link(0) == state &&
                            sizes.is("Concat", 2) && takes_first_size(length) && length.input(0).is("ShapeOf", 1) &&
                            length.input(0).link(0) == state;
  const bool is_private = grown.input(0).has_readers(2) && length.input(0).has_readers(1) && length.has_readers(1) &&
                          sizes.has_readers(1) && grown.has_readers(1) && scatter.has_readers(1);
  return writes && keeps_length && is_private ? std::optional(ListWrite{position, item.link(0)}) : std::nullopt;
}

std::optional<Link> only_item(const Body& body, Link list) {
  const Step stacked(body.net, list);
  return stacked.is("Unsqueeze", 2) && stacked.input(1).is_number(0) ? std::optional(stacked.link(0)) : std::nullopt;
}

}  // namespace inferry::openvino
