#pragma once

#include "formats/openvino/model.h"

namespace inferry::openvino {

// OpenVINO has no lists. It converts a TensorFlow loop that fills one into a loop that copies a whole tensor at each
// turn: next = ScatterUpdate(Broadcast(state, [its length, the item's sizes...]), [position], [item], 0).
struct ListWrite {
  Link position;
  Link item;
  bool grows = false;  // Zeros are first appended up to the position.
};

// Whether the tensor can stand for a list that has no items yet.
bool is_all_zero(const Tensor& tensor);

// The write, if that is all that the body does with this Parameter, which has a back edge.
std::optional<ListWrite> list_write(const Body& body, int parameter);

// What a tensor holds, if the body makes it as a list of one item.
std::optional<Link> only_item(const Body& body, Link list);

}  // namespace inferry::openvino
