#pragma once

#include "base/embedded.h"

namespace inferry::protocols::console {

// Those in page/.
EmbeddedFiles page_files();
// schemas.json, which holds the OpenAPI document's schemas.
EmbeddedFiles schema_files();

}  // namespace inferry::protocols::console
