#pragma once

#include "protocols/grpc/rpc.h"

namespace inferry::protocols::kserve {

// GRPCInferenceService.
void add_methods(MethodTable& table);

std::unique_ptr<RpcCall> infer_call(const WireOptions& options);

}  // namespace inferry::protocols::kserve
