#pragma once

#include <map>
#include <set>

#include "formats/keras/model.h"
#include "graph/builder.h"

namespace inferry::keras {

// A tensor, and the boolean mask that Keras passes along with it, if there is one.
struct Flow {
  Value value;
  Value mask;
};

using Flows = std::vector<Flow>;
using Integers = std::vector<int64_t>;

// What the layers of one import share.
struct Import {
  Builder& builder;
  const Version& version;
  int64_t calls_left;       // Models that are nested and shared can multiply without end.
  bool types_only = false;  // Weights become inputs, so that no time goes into rearranging them.
  bool training = false;    // Within a call with training=True.
  std::map<const Tensor*, Value> weights;
  std::set<Value> unmasked;  // Tensors that have lost their masks.
  // What each stateful layer has kept from its last call.
  std::map<const Layer*, Values> states;
};

// Names a setting or an argument. `names` has its spellings, separated by spaces.
struct Key {
  Key(const char* names, int position = -1) : names(names), position(position) {}

  std::string_view names;
  int position;  // Among the call's positional arguments.
};

// The parts of a text between its spaces.
std::vector<std::string_view> words(std::string_view text);

// One call of a layer, as its rule sees it. The import fails if the rule leaves unread a setting that is switched on,
// unless that only concerns training.
class LayerCall {
 public:
  LayerCall(Import& import, const Layer& layer, const Call& call, Flows reads);

  Import& import() const { return import_; }
  const Version& version() const { return import_.version; }
  const Layer& layer() const { return layer_; }
  const Call& call() const { return call_; }

  // The tensors of the first argument. A layer casts floats to the type that it computes in.
  const Flows& inputs() const { return inputs_; }
  Value input(size_t index = 0) const;
  // The first input, cast even if it is not a float.
  Value real_input() const;
  ElementType compute_type() const { return compute_type_; }
  // The mask that was passed for an input, or else the one that came with it.
  Value mask(size_t index = 0);

  // The next weight, which must have these sizes. Dim::unknown() takes any.
  Value weight(const Dims& dims);
  // The same if the flag is on, as it is by default. Otherwise an empty Value.
  Value weight_if(Key flag_key, const Dims& dims) { return flag(flag_key, true) ? weight(dims) : Value{}; }

  // An argument of the call or a setting of the layer; a null value if there is none.
  const Json& find(Key key);
  const Json& require(Key key);
  bool has(Key key) { return !find(key).is_null(); }
  void ignore(const char* names);
  bool flag(Key key, bool fallback = false) { return find(key).flag(fallback); }
  double real(Key key, std::optional<double> fallback = {});
  int64_t integer(Key key, std::optional<int64_t> fallback = {});
  // From 1 to the largest int32.
  int64_t count(Key key, std::optional<int64_t> fallback = {});
  std::string text(Key key, const char* fallback = nullptr);
  // A number or nested lists of them, flattened. Empty if absent.
  Integers integers(Key key);
  // `length` numbers from `least` to the largest int32. One number stands for all, and `least` for an absent list.
  Integers repeated(Key key, size_t length, int64_t least);
  bool channels_first();
  [[noreturn]] void refuse(Key key);

  // The tensors in an argument, flattened.
  Flows flows(const Json& argument) const;
  // An argument as one tensor: a list is stacked. Plain numbers get `type`, or else float32 or int32.
  Value tensor(const Json& argument, std::optional<ElementType> type = {}) const;

  // For layers that act otherwise in training.
  void require_inference() const;
  void require_all_read() const;

 private:
  Import& import_;
  const Layer& layer_;
  const Call& call_;
  Flows reads_;
  Flows inputs_;
  ElementType compute_type_ = ElementType::f32;
  size_t next_weight_ = 0;
  std::set<const Json*> read_;
};

// The type that a dtype or a dtype policy names.
ElementType parse_type(const Json& dtype);
// float32 for the 16-bit floats, which are not computed in.
ElementType widened(ElementType type);

// Adds one call of a layer, which has a rule.
Flows apply(Import& import, const Layer& layer, const Call& call, Flows reads);
inline Flows apply(Import& import, const Layer& layer, const Flows& inputs) {
  return apply(import, layer, call_on_list(inputs.size()), inputs);
}

}  // namespace inferry::keras
