#pragma once

#include <string>
#include <string_view>

#include "transport/http.h"

// Both take long, so they are not for a network thread. They throw as soon as the result passes `limit` bytes.
namespace inferry::transport {

// Takes the gzip and the zlib format.
std::string inflate(std::string_view bytes, size_t limit);

// Undoes the request's Content-Encoding, if it has one.
void inflate_body(HttpRequest& request, size_t limit);

}  // namespace inferry::transport
