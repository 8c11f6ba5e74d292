#pragma once

#include <string_view>

#include "base/errors.h"

namespace inferry {

// For a call on a part that this build was configured without.
inline Error left_out(std::string_view part, std::string_view options) {
  return unsupported("this build of inferry leaves out {}", part)
      .with_remedy(fmt::format("Build it again with {} on.", options));
}

}  // namespace inferry
