#pragma once

#include <string>

#include "protocols/mms/archive_routes.h"

namespace inferry::protocols::mms {

// /models if `name` is null, and otherwise /models/NAME. It either throws or responds.
void route_management(ModelStore& store, const Manage& manage, transport::HttpRequest& request, const std::string* name,
                      const transport::Respond& respond);

}  // namespace inferry::protocols::mms
