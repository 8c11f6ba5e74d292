#pragma once

#include "protocols/rest.h"

namespace inferry::protocols::tf_serving {

// POST /v1/models/NAME:predict, in row or columnar form.
std::unique_ptr<RestCall> json_predict(const WireOptions& options);
// Likewise :classify and :regress.
std::unique_ptr<RestCall> json_classify(const WireOptions& options);
std::unique_ptr<RestCall> json_regress(const WireOptions& options);

}  // namespace inferry::protocols::tf_serving
