#pragma once

#include <initializer_list>
#include <set>

#include "formats/openvino/scope.h"
#include "formats/openvino/text.h"
#include "formats/rule.h"

namespace inferry::openvino {

// A layer as its rule sees it. The import fails if the rule leaves an attribute or a trailing input unread.
// No rule sees or makes 16-bit floats.
class IrNode final : public NodeInputs {
 public:
  IrNode(Builder& builder, const Scope& scope, int position)
      : NodeInputs(builder), scope_(scope), position_(position), layer_(scope.layer_at(position)) {}
  Values import();

  const Layer& layer() const { return layer_; }
  const Scope& scope() const { return scope_; }
  int64_t opset() const { return layer_.opset; }
  int input_count() const { return static_cast<int>(layer_.inputs.size()); }
  int output_count() const { return static_cast<int>(layer_.outputs.size()); }

  // A rule need not give a value for an output that is not.
  bool is_wanted(int output) const { return scope_.is_wanted({position_, output}); }

  bool has_input(int index) const { return index < input_count(); }
  Value input(int index) override;
  Values inputs();
  // Integers of any type, as int32 or int64.
  Value index_input(int index);
  // An integer of one element, as an int64 scalar.
  Value size_input(int index);
  // A constant input that names one axis of a tensor of this rank.
  int axis_input(int index, int rank);
  // The same for several, in the input's order.
  std::vector<int> axes_input(int index, int rank);

  // Attributes. One without a fallback is required, and a blank one counts as absent.
  bool has(std::string_view name) { return !find(name).empty(); }
  void ignore(std::string_view name) { find(name); }
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  // A number of things, at least 1 and small enough to multiply by another.
  int64_t count(std::string_view name, std::optional<int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false);
  int axis(std::string_view name, int rank, std::optional<int64_t> fallback = {});
  double precise_real(std::string_view name, std::optional<double> fallback = {});
  float real(std::string_view name, std::optional<double> fallback = {});
  std::string_view text(std::string_view name) { return find(name); }
  ElementType type(std::string_view name, std::optional<ElementType> fallback = {});
  // An absent list is empty.
  Integers integers(std::string_view name);
  std::vector<float> reals(std::string_view name);

  // What a word stands for. The first option is the default.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<const char*, T>> options) {
    const std::string_view chosen = find(name);
    for (const auto& [spelling, meaning] : options) {
      if (chosen.empty() || same_word(chosen, spelling)) return meaning;
    }
    refuse_value(name);
  }

 private:
  std::string_view find(std::string_view name);
  [[noreturn]] void refuse_value(std::string_view name) const;

  const Scope& scope_;
  int position_;
  const Layer& layer_;
  std::set<std::string_view> attributes_read_;
  int inputs_read_ = 0;
};

// Converters spell "no lengths" as the number of steps, broadcast to the rows.
bool covers_every_step(Value lengths, const Dim& steps);

}  // namespace inferry::openvino
