#pragma once

#include <string>
#include <string_view>

#include "protocols/mms/archive_routes.h"

// The JSON documents in which the servers list their routes.
namespace inferry::protocols::mms {

// Swagger 2.
std::string describe_legacy_api(const Registry& models, std::string_view host);

// OpenAPI 3.
std::string describe_current_api(Apis apis);
std::string describe_model_api(std::string_view name);

}  // namespace inferry::protocols::mms
