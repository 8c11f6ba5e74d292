#pragma once

#include <initializer_list>

#include "formats/rule.h"

namespace inferry::tensorflow {

class Scope;
struct NodeDef;

// A node as its rule sees it. The import fails if the rule leaves an attribute unread, unless that is a type, a list
// of types, the input count N, a hint about speed or gradients, or has a name that starts with an underscore.
class TfNode final : public NodeInputs {
 public:
  TfNode(Builder& builder, Scope& scope, const NodeDef& def, Halves halves);

  std::string_view op() const;
  // Control inputs are not counted.
  int input_count() const;
  // A variable, whether a reference or a resource handle, gives its present value.
  Value input(int index) override;
  Values inputs() { return inputs(0, input_count()); }
  Values inputs(int first, int count);

  // Attributes. One without a fallback is required. Files may leave out any attribute that has its default value, so
  // the fallback must be TensorFlow's default.
  bool has(std::string_view name) { return find(name).has_value(); }
  void ignore(std::string_view name) { find(name); }
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false);
  float real(std::string_view name, std::optional<float> fallback = {});
  std::string text(std::string_view name, const char* fallback = nullptr);
  // Quantised types are the integers that store them.
  ElementType type(std::string_view name, std::optional<ElementType> fallback = {});
  // Whether a type is complex64, whose elements are held as uint64.
  bool is_complex(std::string_view name);
  // A size of -1 is open. Absent if the attribute is, or if even the rank is open.
  std::optional<Shape> shape(std::string_view name);
  Tensor tensor(std::string_view name);
  // An absent list is empty.
  Integers integers(std::string_view name);
  std::vector<float> reals(std::string_view name);
  std::vector<std::string> texts(std::string_view name);
  std::vector<ElementType> types(std::string_view name);
  std::vector<std::optional<Shape>> shapes(std::string_view name);

  // What a string attribute stands for. The first option is the default.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<const char*, T>> options) {
    const std::string chosen = text(name, options.begin()->first);
    for (const auto& [spelling, meaning] : options) {
      if (chosen == spelling) return meaning;
    }
    refuse_value(name, chosen);
  }

  // For the ops that deal in functions, variables, tables and lists.
  Scope& scope() const { return scope_; }
  const NodeDef& def() const { return def_; }
  void require_all_read() const;

 private:
  [[noreturn]] static void refuse_value(std::string_view name, const std::string& value);
  // The attribute's encoded value.
  std::optional<std::string_view> find(std::string_view name);

  Scope& scope_;
  const NodeDef& def_;
  Halves halves_;
  std::vector<bool> attribute_read_;
};

}  // namespace inferry::tensorflow
