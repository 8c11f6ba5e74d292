#pragma once

#include <compare>
#include <optional>

#include "formats/keras/json.h"
#include "inferry/tensor.h"

namespace inferry::keras {

struct Rule;

inline constexpr const char* kSavedModelRemedy =
    "Export the model as a SavedModel, which holds what its code computes, and give that folder.";

// The Keras that saved a file.
struct Version {
  std::tuple<int, int, int> number;
  bool in_tensorflow = false;  // tf.keras and its successors, as opposed to the separate package up to 2.3.
  bool theano = false;

  bool at_least(int major, int minor = 0, int patch = 0) const { return number >= std::tuple(major, minor, patch); }
};

// Throws for Keras 1.
Version parse_version(std::string_view text, std::string_view backend);

// One output of one call of a layer, within a model.
struct Reference {
  int layer = 0;
  int call = 0;
  int output = 0;

  auto operator<=>(const Reference&) const = default;
};

// What a layer was called with. A tensor in the arguments is a stand-in for one of `reads`.
struct Call {
  std::vector<Json> arguments;
  Json keywords;
  std::vector<Reference> reads;
};

// The position in Call::reads, if the value is a stand-in.
std::optional<size_t> read_position(const Json& value);
// A call whose one argument is a list of `count` stand-ins.
Call call_on_list(size_t count);

// A layer, an op or a whole model.
struct Layer {
  std::string name;
  std::string class_name;
  // The key of its rule: the class, or for an op a name such as "tf.math.add", "tf.raw_ops.AddV2" or "keras.ops.Add".
  std::string type;
  const Rule* rule = nullptr;  // Null if it is not supported.
  Json config;
  std::optional<int64_t> shared_id;  // Marks a layer that several models use.
  std::vector<Call> calls;           // Within the model that holds it.
  std::vector<Tensor> weights;       // Its own, in the order in which Keras makes them.
  // A model's layers, a wrapper's layer, both directions of a Bidirectional, or a recurrent layer's cells.
  std::vector<Layer> inner;

  // Of a model.
  std::vector<Reference> inputs;
  std::vector<Reference> outputs;
  std::vector<std::string> output_keys;  // One for each output; empty unless it is in a dictionary.

  bool is_model() const { return type == "Functional" || type == "Model" || type == "Sequential"; }
  bool is_op() const { return type.starts_with("tf.") || type.starts_with("keras.ops."); }
};

// `description` is an object with a class_name and a config, in the form of any version from 2.0 on.
Layer parse_layer(Json description, const Version& version);

}  // namespace inferry::keras
