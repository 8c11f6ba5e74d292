#pragma once

#include <string>
#include <string_view>

namespace inferry {

std::string encode_base64(std::string_view bytes);

// Takes the standard and the URL-safe alphabet, with or without padding and line breaks.
std::string decode_base64(std::string_view text);

}  // namespace inferry
