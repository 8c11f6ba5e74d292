#pragma once

#include "protocols/front.h"
#include "transport/grpc.h"

namespace inferry::protocols {

// Every service's methods. `front` must outlive them.
transport::GrpcMethods grpc_methods(const Front& front);

}  // namespace inferry::protocols
