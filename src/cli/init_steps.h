#pragma once

#include <filesystem>
#include <string>

#include "inferry/signature.h"
#include "inferry/tensor.h"

// Guesses at a model's steps, as commented sections of inferry.yaml. `folder` is searched for vocabularies and labels.
namespace inferry::cli {

// `sized` is the same signature, with any further sizes that are known from elsewhere.
std::string guess_inputs(const Signature& signature, const Signature& sized, const std::filesystem::path& folder);

// `samples` has the outputs of a trial run, or is empty if none could be made.
std::string guess_outputs(const Signature& signature, const TensorMap& samples, const std::filesystem::path& folder);

// The value that puts a setting such as dropout's, or a flag for training, at rest.
int guess_constant(const Port& port);

// In quotes if YAML needs them.
std::string yaml_text(const std::string& text);

}  // namespace inferry::cli
