#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "transport/http.h"

namespace inferry::transport {

struct FormField {
  std::string name;
  std::string content;
  // Only a multipart body has these, and only a file in it has a name.
  std::string content_type;
  std::optional<std::string> filename;
};

// The fields of a multipart/form-data body. Empty if the request has another content type.
std::optional<std::vector<FormField>> parse_multipart(const HttpRequest& request);

// Likewise, but also takes application/x-www-form-urlencoded, which is what curl calls any body by default.
std::optional<std::vector<FormField>> parse_form(const HttpRequest& request);

}  // namespace inferry::transport
