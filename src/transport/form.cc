#include "transport/form.h"

#include <algorithm>

#include "base/errors.h"

namespace inferry::transport {
namespace {

constexpr size_t kMostFields = 256;
constexpr size_t kLongestBoundary = 200;
constexpr size_t kNowhere = std::string_view::npos;

Error malformed(std::string_view reason) {
  return invalid("the multipart body is malformed ({})", reason)
      .with_remedy("Let the client write the body and its Content-Type, as `curl -F data=@FILE` does.");
}

std::string_view trimmed(std::string_view text, std::string_view unwanted = " \t") {
  text = text.substr(0, text.find_last_not_of(unwanted) + 1);
  return text.substr(std::min(text.find_first_not_of(unwanted), text.size()));
}

// Removes the text up to the first `separator` outside quotes, and returns it.
std::string_view take_until(std::string_view& text, char separator) {
  size_t end = 0;
  for (bool quoted = false; end < text.size() && (quoted || text[end] != separator); ++end) {
    if (text[end] == '"') quoted = !quoted;
  }
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return trimmed(taken);
}

// From a header's value such as `form-data; name="data"`.
std::optional<std::string_view> parameter(std::string_view header, std::string_view name) {
  while (!header.empty()) {
    std::string_view pair = take_until(header, ';');
    if (same_token(take_until(pair, '='), name)) return trimmed(trimmed(pair), "\"");
  }
  return std::nullopt;
}

// `part` starts with the rest of its boundary's line.
FormField parse_part(std::string_view part) {
  const size_t blank_line = part.find("\r\n\r\n");
  if (blank_line == kNowhere) throw malformed("a part has no blank line after its headers");
  FormField field{.content = std::string(part.substr(blank_line + 4))};
  for (std::string_view headers = part.substr(0, blank_line + 2); !headers.empty();) {
    std::string_view line = headers.substr(0, headers.find("\r\n"));
    headers.remove_prefix(line.size() + 2);
    const std::string_view name = take_until(line, ':');
    if (same_token(name, "Content-Type")) field.content_type = trimmed(line);
    if (same_token(name, "Content-Disposition")) {
      field.name = parameter(line, "name").value_or("");
      field.filename = parameter(line, "filename");
    }
  }
  return field;
}

}  // namespace

std::optional<std::vector<FormField>> parse_multipart(const HttpRequest& request) {
  std::string_view type = request.header("Content-Type").value_or("");
  if (!same_token(take_until(type, ';'), "multipart/form-data")) return std::nullopt;
  const std::string_view boundary = parameter(type, "boundary").value_or("");
  if (boundary.empty() || boundary.size() > kLongestBoundary) throw malformed("it has no usable boundary");

  const std::string delimiter = fmt::format("\r\n--{}", boundary);
  std::string_view rest = request.body;
  const auto take_part = [&](std::string_view ending) {
    const size_t end = rest.find(ending);
    if (end == kNowhere) throw malformed("it ends before its last boundary");
    const std::string_view part = rest.substr(0, end);
    rest.remove_prefix(end + ending.size());
    return part;
  };
  take_part(std::string_view(delimiter).substr(2));  // The first needs no line break before it.
  std::vector<FormField> fields;
  while (!rest.starts_with("--")) {
    if (fields.size() == kMostFields) throw malformed(fmt::format("it has more than {} parts", kMostFields));
    fields.push_back(parse_part(take_part(delimiter)));
  }
  return fields;
}

std::optional<std::vector<FormField>> parse_form(const HttpRequest& request) {
  std::string_view type = request.header("Content-Type").value_or("");
  if (!same_token(take_until(type, ';'), "application/x-www-form-urlencoded")) return parse_multipart(request);
  std::vector<FormField> fields;
  for (auto& [name, content] : parse_query(request.body)) fields.push_back({std::move(name), std::move(content)});
  return fields;
}

}  // namespace inferry::transport
