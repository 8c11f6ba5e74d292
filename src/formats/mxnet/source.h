#pragma once

#include <memory>

#include "formats/mxnet/symbol.h"
#include "graph/source.h"

namespace inferry::mxnet {

// Each variable that `weights` lacks is an input.
std::shared_ptr<const Source> make_source(Symbol symbol, TensorMap weights);

}  // namespace inferry::mxnet
