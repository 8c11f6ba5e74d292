#pragma once

#include "backends/gpu/formula.h"
#include "backends/gpu/sums.h"

namespace inferry::gpu {

// A value while a Script is being written: known already, a Formula, or sums that can still take in what follows.
class Operand {
 public:
  Operand(Tensor known) : content_(std::move(known)) {}
  Operand(Formula formula) : content_(std::move(formula)) {}
  Operand(const Array& array) : content_(Formula(array)) {}
  Operand(Sums sums) : content_(std::move(sums)) {}

  const Shape& shape() const;
  ElementType element() const;
  // Null unless it is of that kind.
  const Tensor* known() const { return std::get_if<Tensor>(&content_); }
  const Sums* sums() const { return std::get_if<Sums>(&content_); }

  // Computes Sums, so it is called only once for those.
  Formula formula(ScriptWriter& writer) const;
  // The same value, in a form that many may read without computing it again.
  [[nodiscard]] Operand settled(ScriptWriter& writer) const;

 private:
  std::variant<Tensor, Formula, Sums> content_;
};

using Operands = std::vector<Operand>;

class DeviceGraph;

// What a rule sees: one node at its real sizes, which its shape rule has accepted. Some output has elements.
struct Lowering {
  ScriptWriter& writer;
  const Node& node;
  Operands inputs;
  std::vector<Shape> outputs;
  const DeviceGraph* body = nullptr;
  bool allows_half = false;

  template <class T>
  const T& op() const {
    return *node.op.as<T>();
  }
  Formula input(int index) const { return inputs[index].formula(writer); }
  const Shape& shape(int index) const { return inputs[index].shape(); }
  // One of the rule's deciding inputs.
  const Tensor& known(int index) const { return *inputs[index].known(); }
};

// How weights are kept, so that no run has to rearrange them.
struct Layout {
  std::vector<int> order;  // Of the axes in memory; empty leaves them as they are.
  bool is_half = false;
};

// How one op runs on a device.
struct DeviceRule {
  std::string_view op;
  Operands (*lower)(const Lowering&);
  // Beyond that every tensor is of a type that the device holds.
  bool (*accepts)(const Node&) = nullptr;
  // The inputs [first, last) decide sizes or steps, so a Script is written for their values.
  std::pair<int, int> deciding{};
  // Worth a copy to the device and back.
  bool is_heavy = false;
  Layout (*layout)(const Node&, int input, bool allows_half) = nullptr;

  bool decides(int input) const { return input >= deciding.first && input < deciding.second; }
};

std::vector<DeviceRule> elementwise_rules();
std::vector<DeviceRule> movement_rules();
std::vector<DeviceRule> indexing_rules();
std::vector<DeviceRule> reduction_rules();
std::vector<DeviceRule> product_rules();
std::vector<DeviceRule> window_rules();
std::vector<DeviceRule> recurrent_rules();

// Null if the node has to run on the host.
const DeviceRule* find_rule(const Node& node);
// For rules that take float32 alone.
bool is_float32(const Node& node);

// The most elements of a constant that stays on the host, and of a value that is computed there when a Script is
// written though the device could compute it.
inline constexpr int64_t kMostKnownElements = 32;

// A graph whose nodes all have rules or follow from shapes, with its weights on the device and no longer on the host.
class DeviceGraph {
 public:
  using Upload = FunctionRef<Array(const Tensor&, const Layout&)>;
  // Where an output is to be computed, if anywhere. It is asked as soon as the output is there.
  using Destination = FunctionRef<std::optional<Array>(int output, const Operand&)>;

  DeviceGraph(const Graph& graph, bool allows_half, Upload upload);

  const std::shared_ptr<const Graph>& outline() const { return outline_; }
  void lower(ScriptWriter& writer, Operands inputs, Destination destination) const;

 private:
  class Walk;
  struct Part {
    const DeviceRule* rule = nullptr;
    std::vector<std::optional<Array>> weights;  // By input. A constant that is an output has itself here.
    std::unique_ptr<const DeviceGraph> body;
  };

  std::shared_ptr<const Graph> outline_;
  std::vector<Part> parts_;  // By node.
  bool allows_half_;
};

}  // namespace inferry::gpu
