#pragma once

#include "cli/commands.h"
#include "inferry/core.h"

// What MODEL stands for.
namespace inferry::cli {

// The same call of the model itself, where it names an archive or a folder of numbered versions.
CallArguments located(CallArguments call);

// The model's inferry.yaml, if it has one.
std::optional<std::filesystem::path> find_settings(const ModelArguments& model);

Model read_model(const ModelArguments& model);

// The signature with the sizes that it leaves open taken from MXNet Model Server's signature.json, if the model has
// one.
Signature with_declared_sizes(Signature signature, const ModelArguments& model);

}  // namespace inferry::cli
