#pragma once

#include <string_view>

#include "media/text/regex_program.h"

// The syntax of Python's `re`. What that refuses is refused here, with its position.
namespace inferry::media::regex {

Program parse_pattern(std::string_view pattern);

// A part of a replacement.
struct Insert {
  char32_t character = 0;
  int32_t group = kNone;  // The register of a group's start, to insert that group in place of the character.
};

std::vector<Insert> parse_replacement(std::string_view replacement, const Program& program);

}  // namespace inferry::media::regex
