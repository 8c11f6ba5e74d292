#pragma once

#include <string_view>

#include "media/text/text.h"

namespace inferry::media {

// Python's re.sub(pattern, replacement, text). Throws if Python would refuse either.
//
// No library gives this in linear time. RE2 lacks lookarounds, backreferences and a \b that knows Unicode, and PCRE2
// backtracks without bound. Here, only what is inside a lookaround or an atomic group, and a pattern with a
// backreference, can be slower than linear; the rewrite then throws rather than take long.
Rewrite regex_replacement(std::string_view pattern, std::string_view replacement);

}  // namespace inferry::media
