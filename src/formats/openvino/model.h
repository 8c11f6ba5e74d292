#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/openvino/weights.h"
#include "inferry/tensor.h"

namespace inferry::openvino {

// What inferry keeps of an IR's XML. Layers and ports are known by their positions, not by the file's ids.

struct Body;
struct Rule;

// One output of a layer.
struct Link {
  int layer = -1;
  int port = 0;

  auto operator<=>(const Link&) const = default;
};

struct OutputPort {
  std::optional<ElementType> type;
  Shape shape;  // A size of -1 is open. A port whose rank is open looks like a scalar's.
  std::vector<std::string> names;
};

struct Layer {
  std::string name;
  std::string type;
  std::string version;  // As "opset8".
  int64_t opset = 0;
  const Rule* rule = nullptr;
  std::map<std::string, std::string, std::less<>> attributes;
  std::vector<Link> inputs;
  std::vector<OutputPort> outputs;
  int readers = 0;  // The edges that leave it.

  std::vector<std::string> result_names;  // Of a Result that has names of its own.
  std::optional<Tensor> constant;         // Of a Const, unless inferry lacks its type.
  std::vector<Body> bodies;               // A loop's one, or an If's two.

  // Whether it has this type, which is spelled as in the table of rules.
  bool is(std::string_view wanted) const;
  // Empty if there is no such attribute.
  std::string_view attribute(std::string_view key) const;
};

struct Net {
  std::vector<Layer> layers;
  std::vector<int> order;  // Each layer follows those that it reads.
};

// Joins a Parameter or Result of a body to an input or output of the layer around it.
struct PortMap {
  // A loop takes or gives one part of the tensor at each turn.
  struct Parts {
    int64_t axis = 0;
    int64_t start = 0;
    int64_t end = -1;
    int64_t stride = 1;
    int64_t size = 1;
  };

  int inner = 0;
  int outer = 0;
  std::optional<Parts> parts;
};

struct Body {
  Net net;
  std::vector<PortMap> inputs;
  std::vector<PortMap> outputs;   // One for each output of the layer, in order.
  std::map<int, int> back_edges;  // For a Parameter, the Result that feeds it at the next turn.
  std::optional<int> turn;        // The Parameter that counts a Loop's turns.
  std::optional<int> condition;   // The Result that says whether it goes on.
};

struct Model {
  int64_t version = 0;
  Net net;
  int64_t layer_count = 0;  // In bodies too.
  size_t weight_bytes = 0;
};

// Throws unless every input is joined to an output, and there is no cycle.
Model parse_model(std::string_view xml, WeightsFile& weights);

}  // namespace inferry::openvino
