#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inferry/answer.h"
#include "inferry/core.h"

namespace inferry {

namespace pipeline {
class Steps;
}

// A model with the steps before and after it that its inferry.yaml declares: pictures in, answers out.
// Copies share it, and any number of threads may use it at once.
class INFERRY_API Pipeline {
 public:
  // The inferry.yaml beside a model's file or in a model's folder, if there is one.
  static std::optional<std::filesystem::path> find_file(const std::filesystem::path& model_path);

  // Empty if the file declares no pipeline. Throws if the file is wrong or does not fit the model.
  static std::optional<Pipeline> read(const std::filesystem::path& file, const CompiledModel& model);

  std::vector<std::string> input_names() const;

  Answers run(const Items& items, const RunOptions& options = {}) const;
  // For a pipeline with one input.
  Answers operator()(std::string_view item, const RunOptions& options = {}) const;

 private:
  Pipeline(CompiledModel model, std::shared_ptr<const pipeline::Steps> steps)
      : model_(std::move(model)), steps_(std::move(steps)) {}

  CompiledModel model_;
  std::shared_ptr<const pipeline::Steps> steps_;
};

// One line, as in {"market":[{"label":"advert","score":0.98}]}.
INFERRY_API std::string to_json(const Answers& answers);

}  // namespace inferry
