#pragma once

#include <optional>
#include <set>

#include "base/function_ref.h"
#include "pipeline/step.h"

namespace inferry::pipeline {

// What an inferry.yaml puts before and after a model, checked against the model's signature.
class Steps {
 public:
  // Empty if the file declares no pipeline. `signature_named` is given an empty name for the default signature.
  static std::optional<Steps> read(const Setting& root, FunctionRef<Signature(std::string_view)> signature_named);

  const Scope& scope() const { return scope_; }
  std::vector<std::string> item_names() const;
  bool turns_upright(std::string_view input) const { return upright_.contains(input); }

  Inputs prepare(const Items& items) const;
  Answers interpret(const Inputs& inputs, const TensorMap& outputs) const;

 private:
  void read_inputs(const Setting& section);
  void read_outputs(const Setting& section);

  Scope scope_;
  std::map<std::string, ItemStep> item_steps_;
  std::set<std::string, std::less<>> upright_;
  std::map<std::string, DerivedStep> derived_steps_;
  std::map<std::string, OutputStep> output_steps_;  // An empty function leaves the tensor as it is.
};

}  // namespace inferry::pipeline
