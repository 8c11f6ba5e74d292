#pragma once

#include <string>

#include "protocols/wire_options.h"

namespace inferry::protocols::console {

// The OpenAPI 3.1 document of the REST routes that a server with these options has.
std::string open_api(const WireOptions& options, bool has_archives);

}  // namespace inferry::protocols::console
