#pragma once

#include "graph/op.h"

// Ops that read TensorFlow's Example and SequenceExample messages, given as a vector of strings.
namespace inferry::tensorflow {

struct Feature {
  std::string key;
  ElementType element = ElementType::f32;  // float32, int64 or string.
  std::optional<Shape> shape;              // Absent if it may have any number of values.

  bool operator==(const Feature&) const = default;
};

// (messages, a default for each feature that has a shape). Such a feature gives [messages, shape...], and is required
// if its default is empty. Any other gives its values and their row splits.
struct ParseFeatures {
  static constexpr std::string_view name = "ParseFeatures";
  static constexpr OpTraits traits{.makes_outputs = true};
  std::vector<Feature> features;
  bool from_steps = false;  // The messages are the steps of a feature list, instead of examples.

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ParseFeatures&) const = default;
};

// Gives the steps of one feature list in each message, their row splits, and whether each message lacks the list.
struct FeatureSteps {
  static constexpr std::string_view name = "FeatureSteps";
  static constexpr OpTraits traits{.makes_outputs = true};
  std::string key;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const FeatureSteps&) const = default;
};

}  // namespace inferry::tensorflow
