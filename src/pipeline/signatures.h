#pragma once

#include <filesystem>
#include <memory>

#include "graph/source.h"

namespace inferry::pipeline {

// The model with the `signatures` of an inferry.yaml, if it has any. They join a SavedModel's own, and take the place
// of the one that is made up for any other format.
std::shared_ptr<const Source> with_named_signatures(std::shared_ptr<const Source> source,
                                                    const std::filesystem::path& file);

}  // namespace inferry::pipeline
