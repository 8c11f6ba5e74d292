#pragma once

#include <set>

#include "formats/openvino/model.h"
#include "inferry/signature.h"

namespace inferry::openvino {

// The names by which callers know a model's tensors, and its inputs and outputs as OpenVINO presents them.
class Names {
 public:
  explicit Names(const Model& model);

  const Signature& signature() const { return signature_; }
  // A tensor's name, a layer's name for its first output, or that with ".N" or ":N". A tensor's ":0" is optional.
  std::optional<Link> find(std::string_view name) const;
  // Null unless the layer is a Parameter.
  const Port* input_at(int layer) const;
  // The type in which a tensor that was computed as `computed` is handed out.
  ElementType output_type(Link link, ElementType computed) const;

 private:
  std::optional<Link> find_exactly(std::string_view name) const;
  std::string layer_name(Link link) const;
  std::string public_name(Link link, std::vector<std::string> names);
  void add_input(int position);
  void add_output(const Layer& result);

  const Model& model_;
  std::map<std::string, Link, std::less<>> tensors_;
  std::map<std::string_view, int> layers_;
  std::map<int, size_t> inputs_;
  std::set<Link> outputs_;
  std::set<std::string> output_names_;
  Signature signature_{.name = kDefaultSignature};
};

}  // namespace inferry::openvino
