#include "protocols/mms/properties.h"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/text_lines.h"
#include "transport/http.h"

namespace inferry::protocols::mms {
namespace {

constexpr uint64_t kMostBytes = uint64_t{1} << 20;

std::string unescaped(std::string_view text) {
  constexpr std::string_view kLetters = "tnrf";
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      plain += text[at];
    } else if (text[++at] == 'u') {
      const std::string_view digits = text.substr(at + 1, 4);
      uint16_t point = 0;
      if (std::from_chars(digits.begin(), digits.end(), point, 16).ptr - digits.begin() != 4) {
        throw invalid("\\u needs four hexadecimal digits").with_remedy("Write a backslash as two.");
      }
      if (point >= 0xD800 && point < 0xE000)
        throw invalid("\\u{} is half a character", digits).with_remedy("Write it as UTF-8.");
      plain += std::filesystem::path(std::u16string(1, point)).string();
      at += 4;
    } else {
      const size_t letter = kLetters.find(text[at]);
      plain += letter == std::string_view::npos ? text[at] : "\t\n\r\f"[letter];
    }
  }
  return plain;
}

std::string expanded(const std::string& value) {
  static const RE2 kVariable(R"((?s)(.*?)\$\$([^$]+)\$\$)", RE2::Latin1);
  std::string text;
  re2::StringPiece rest(value);
  for (std::string before, name; RE2::Consume(&rest, kVariable, &before, &name);) {
    const char* const content = std::getenv(name.c_str());
    if (content == nullptr) throw invalid("the environment has no variable {}", name);
    text.append(before).append(content);
  }
  return text.append(rest.data(), rest.size());
}

bool is_continued(std::string_view line) { return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1; }

}  // namespace

Properties::Properties(const std::filesystem::path& file) {
  if (size_of_file(file) > kMostBytes) throw over_limit("it is larger than {} bytes", kMostBytes).about(file);
  const std::string content = read_file(file);
  if (content.find('\0') != std::string::npos) throw invalid("it is not UTF-8").about(file).with_remedy("Save it so.");
  const std::vector<std::string_view> lines = split_lines(content);
  for (size_t at = 0; at < lines.size(); ++at) {
    std::string line(trimmed(lines[at]));
    if (line.empty() || line.starts_with('#') || line.starts_with('!')) continue;
    std::string place = fmt::format("{}:{}", file.string(), at + 1);
    while (is_continued(line)) {
      line.pop_back();
      if (++at < lines.size()) line += trimmed(lines[at]);
    }
    add(line, std::move(place));
  }
  from_environment_ = flag("enable_envvars_config").value_or(false);
}

void Properties::add(std::string_view line, std::string place) {
  const size_t end = std::min(line.find_first_of("=: \t"), line.size());
  std::string_view value = trimmed(line.substr(end));
  if (value.starts_with('=') || value.starts_with(':')) value = trimmed(value.substr(1));
  const std::string key = lower_case(line.substr(0, end));
  try {
    std::string text = expanded(unescaped(value));
    values_[key] = {std::move(text), std::move(place)};
  } catch (const Error& error) {
    throw error.about(place);
  }
}

std::optional<Properties::Value> Properties::find(const std::string& key) {
  read_.insert(key);
  std::string variable = "MMS_" + key;
  std::ranges::transform(variable, variable.begin(), [](unsigned char c) { return std::toupper(c); });
  const char* const content = from_environment_ ? std::getenv(variable.c_str()) : nullptr;
  if (content != nullptr && *content != '\0') return Value{content, variable};
  const auto value = values_.find(key);
  return value == values_.end() || value->second.text.empty() ? std::nullopt : std::optional(value->second);
}

std::optional<std::string> Properties::text(const std::string& key) {
  const std::optional<Value> value = find(key);
  return value ? std::optional(value->text) : std::nullopt;
}

std::optional<int64_t> Properties::number(const std::string& key, int64_t least, int64_t most) {
  const std::optional<Value> value = find(key);
  if (!value) return std::nullopt;
  const std::string_view digits = value->text;
  const std::optional<int64_t> number = to_number<int64_t>(digits);
  if (!number || number < least || number > most) {
    throw invalid("{} must be a whole number from {} to {}, not '{}'", key, least, most, digits).about(value->place);
  }
  return number;
}

std::optional<bool> Properties::flag(const std::string& key) {
  const std::optional<Value> value = find(key);
  if (!value) return std::nullopt;
  if (transport::same_token(value->text, "true")) return true;
  if (transport::same_token(value->text, "false")) return false;
  throw invalid("{} must be true or false, not '{}'", key, value->text).about(value->place);
}

std::vector<std::string> split_at_commas(std::string_view whole) {
  std::vector<std::string> parts;
  for (size_t start = 0, end = 0; start < whole.size(); start = end + 1) {
    end = std::min(whole.find(',', start), whole.size());
    const std::string_view part = trimmed(whole.substr(start, end - start));
    if (!part.empty()) parts.emplace_back(part);
  }
  return parts;
}

std::vector<std::string> Properties::unread() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : values_) {
    if (!read_.contains(key)) keys.push_back(key);
  }
  return keys;
}

}  // namespace inferry::protocols::mms
