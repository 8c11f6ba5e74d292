#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "base/function_ref.h"
#include "inferry/answer.h"
#include "inferry/signature.h"

namespace inferry::pipeline {

// Both kinds of step are called from many threads at once.
using InputStep = std::function<Tensor(std::string_view item)>;
using OutputStep = std::function<Answer(const Tensor& output)>;

// What an inferry.yaml puts before and after a model, checked against the model's signature.
class Steps {
 public:
  // Empty if the file declares no pipeline. `signature_named` is given an empty name for the default signature.
  static std::optional<Steps> read(const std::filesystem::path& file,
                                   FunctionRef<Signature(std::string_view)> signature_named);

  const std::string& signature() const { return signature_; }
  std::vector<std::string> input_names() const;
  std::vector<std::string> output_names() const;

  TensorMap prepare(const Items& items) const;
  Answers interpret(const TensorMap& outputs) const;

 private:
  std::string signature_;
  std::map<std::string, InputStep> inputs_;
  std::map<std::string, OutputStep> outputs_;
};

}  // namespace inferry::pipeline
