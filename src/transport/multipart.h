#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "transport/http.h"

namespace inferry::transport {

// Both point into the request's body.
struct FormField {
  std::string_view name;
  std::string_view content;
};

// The fields of a multipart/form-data body. Empty if the request has another content type.
std::optional<std::vector<FormField>> parse_multipart(const HttpRequest& request);

}  // namespace inferry::transport
