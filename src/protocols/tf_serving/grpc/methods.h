#pragma once

#include "protocols/grpc/rpc.h"

namespace inferry::protocols::tf_serving {

// PredictionService and ModelService.
void add_methods(MethodTable& table);

}  // namespace inferry::protocols::tf_serving
