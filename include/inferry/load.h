#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "inferry/core.h"
#include "inferry/pipeline.h"

namespace inferry {

struct INFERRY_API LoadOptions {
  ReadOptions read;
  CompileOptions compile;

  // Sets a member of `read` or `compile` from text, for the bindings. Throws at an unknown name or an unfit value.
  void set(std::string_view name, std::string_view value);
};

// A model that is ready to run, with the pipeline of its inferry.yaml if it has one.
struct INFERRY_API LoadedModel {
  std::string format;
  size_t weight_bytes = 0;
  CompiledModel compiled;
  std::optional<Pipeline> pipeline;

  // An empty name means the pipeline's signature, or else the default one.
  const Signature& signature(std::string_view name = {}) const;
  // Throws if there is none.
  const Pipeline& require_pipeline() const;
};

// Core::read_model, Core::compile_model and Pipeline::read in one call.
INFERRY_API LoadedModel load(const std::filesystem::path& path, const LoadOptions& options = {});
// For a model that has been read. The pipeline is that of the model's file or folder `pipeline_beside`, if given.
// Move the model in, for `signatures_only` to free its weights.
INFERRY_API LoadedModel load(Model model, const CompileOptions& options = {},
                             const std::optional<std::filesystem::path>& pipeline_beside = std::nullopt);

// For copying a model that is named by its file: whether a file or folder beside it, called `sibling`, must go with it.
// `settings` is the text of the inferry.yaml there, if any.
INFERRY_API bool belongs_to_model(std::string_view sibling, std::string_view model_file, std::string_view settings);

}  // namespace inferry
