#include "transport/http.h"

#include <algorithm>
#include <charconv>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/json_writer.h"

namespace inferry::transport {
namespace {

constexpr size_t kMostQueryFields = 256;
constexpr size_t kUsualPathParts = 6;

// A percent sign without two hex digits stands for itself.
std::string percent_decoded(std::string_view text, char plus = '+') {
  if (plus == '+' && text.find('%') == std::string_view::npos) return std::string(text);
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at] == '+' ? plus : text[at]);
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
  return std::ranges::equal(a, b, {}, lower_letter, lower_letter);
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
  parts.reserve(kUsualPathParts);
  while (rest.size() > 1 && rest.starts_with('/')) {
    const std::string_view part = rest.substr(1, rest.find('/', 1) - 1);
    parts.push_back(percent_decoded(part));
    rest.remove_prefix(1 + part.size());
  }
  return parts;
}

NamedTexts HttpRequest::query() const {
  const size_t mark = target.find('?');
  return mark == std::string::npos ? NamedTexts() : parse_query(std::string_view(target).substr(mark + 1));
}

NamedTexts parse_query(std::string_view text) {
  NamedTexts fields;
  while (!text.empty()) {
    const std::string_view field = text.substr(0, text.find('&'));
    text.remove_prefix(std::min(field.size() + 1, text.size()));
    if (field.empty()) continue;
    if (fields.size() == kMostQueryFields) {
      throw invalid("the form or query has more than {} fields", kMostQueryFields)
          .with_remedy("If the body is not a form, give its real Content-Type.");
    }
    const std::string_view name = field.substr(0, field.find('='));
    const std::string_view value = field.substr(std::min(name.size() + 1, field.size()));
    fields.emplace_back(percent_decoded(name, ' '), percent_decoded(value, ' '));
  }
  return fields;
}

HttpResponse error_response(int status, std::string_view message) {
  return {status, JsonWriter().begin_object().field("error", message).end_object().take()};
}

}  // namespace inferry::transport
