#include "transport/http.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/json_writer.h"

namespace inferry::transport {
namespace {

// A percent sign without two hex digits stands for itself.
std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (unsigned char escaped = 0; byte == '%' && at + 2 < text.size()) {
      const char* const digits = text.data() + at + 1;
      if (std::from_chars(digits, digits + 2, escaped, 16).ptr == digits + 2) {
        byte = escaped;
        at += 2;
      }
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

}  // namespace

bool same_token(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

std::optional<std::string_view> HttpRequest::header(std::string_view name) const {
  for (const auto& [key, value] : headers) {
    if (same_token(key, name)) return value;
  }
  return std::nullopt;
}

std::vector<std::string> HttpRequest::path() const {
  std::string_view rest = std::string_view(target).substr(0, target.find('?'));
  // A proxy may send the scheme and the host too.
  if (const size_t scheme = rest.find("://"); !rest.starts_with('/') && scheme != std::string_view::npos) {
    rest.remove_prefix(std::min(rest.find('/', scheme + 3), rest.size()));
  }
  std::vector<std::string> parts;
  while (rest.size() > 1 && rest.starts_with('/')) {
    const std::string_view part = rest.substr(1, rest.find('/', 1) - 1);
    parts.push_back(percent_decoded(part));
    rest.remove_prefix(1 + part.size());
  }
  return parts;
}

HttpResponse error_response(int status, std::string_view message) {
  return {status, JsonWriter().begin_object().field("error", message).end_object().take()};
}

}  // namespace inferry::transport
