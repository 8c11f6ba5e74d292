#pragma once

#include <string>

#include "protocols/front.h"
#include "protocols/mms/registry.h"

namespace inferry::protocols::console {

// The JSON that the page is drawn from: every model, with its versions and what they take. `archives` may be null.
std::string inventory(const Front& front, const mms::Registry* archives);

}  // namespace inferry::protocols::console
