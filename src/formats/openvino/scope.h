#pragma once

#include <array>

#include "formats/openvino/model.h"
#include "graph/builder.h"

namespace inferry::openvino {

// What all the scopes of one import share.
struct Import {
  int64_t version = 0;
  int64_t budget = 0;  // Counts down the layers that may still be imported.
};

// Imports one net, once, and holds the values of its ports.
class Scope {
 public:
  Scope(Builder& builder, const Net& net, Import& import) : builder_(builder), net_(net), import_(import) {}

  // False if the port has a value already.
  bool bind(Link link, Value value) { return values_.emplace(link, value).second; }
  // The layers that `links` need beyond what is bound, in order.
  std::vector<int> layers_for(const std::vector<Link>& links);
  // Whether the last of those calls needs this output.
  bool is_wanted(Link link) const { return wanted_.contains(link); }
  const Layer& layer_at(int position) const { return net_.layers[position]; }
  // Adds one layer, whose inputs have their values.
  void import(int position);
  // Throws if the value would be random.
  Value find(Link link) const;

  // Adds a body to `builder`, given a value for each Parameter's position, and returns the values at `links`.
  Values import_body(Builder& builder, const Net& net, const std::map<int, Value>& parameters,
                     const std::vector<Link>& links) const;

  // Model Optimizer left attributes in version 10 that mean nothing to OpenVINO.
  bool has_stray_attributes() const { return import_.version == 10; }

 private:
  // A random tensor, of which only the range is known. The ends are scalars, in either order.
  struct Noise {
    std::array<Value, 2> ends;
    Value sizes;
  };

  void import_layer(int position);
  void follow_noise(int position, Link source);

  Builder& builder_;
  const Net& net_;
  Import& import_;
  std::map<Link, Value> values_;
  std::map<Link, Noise> noise_;
  std::set<Link> wanted_;
};

}  // namespace inferry::openvino
