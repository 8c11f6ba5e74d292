#pragma once

#include "formats/keras/model.h"
#include "graph/source.h"

namespace inferry::keras {

// `model` has its weights.
std::shared_ptr<const Source> make_source(Layer model, const Version& version);

}  // namespace inferry::keras
