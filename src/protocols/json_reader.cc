#include "protocols/json_reader.h"

#include "base/errors.h"

namespace inferry::protocols {
namespace {

// A parser's buffers are several times the size of its text. Each thread keeps one for bodies up to this size.
constexpr size_t kLargestRoutineBody = size_t{8} << 20;
constexpr size_t kLongestExcerpt = 40;

template <class T>
T require(simdjson::simdjson_result<T> result, JsonValue& value, std::string_view what, std::string_view kind) {
  if (result.error() != simdjson::SUCCESS) throw wrong_kind(value, what, kind);
  return std::move(result).value_unsafe();
}

}  // namespace

void read_json(std::string& body, FunctionRef<void(JsonObject)> read) {
  thread_local simdjson::ondemand::parser routine_parser;
  simdjson::ondemand::parser large_parser;
  // An editor may have put a byte order mark before a file that is posted.
  if (body.starts_with("\xEF\xBB\xBF")) body.replace(0, 3, 3, ' ');
  // Unbalanced brackets can lead the parser to the byte after the text, where the string's closing zero stops it.
  const size_t length = body.size();
  body.reserve(length + simdjson::SIMDJSON_PADDING);
  try {
    simdjson::ondemand::document document =
        (length <= kLargestRoutineBody ? routine_parser : large_parser).iterate(body.data(), length, body.capacity());
    read(document.get_object());
  } catch (const simdjson::simdjson_error& problem) {
    if (problem.error() == simdjson::MEMALLOC) throw std::bad_alloc();
    std::string_view reason = problem.what();
    reason = reason.substr(0, reason.find('.'));
    throw invalid("the body is not a valid JSON object ({})", reason).with_remedy("Send one JSON object, in UTF-8.");
  }
}

void read_fields(JsonObject object, FunctionRef<void(std::string_view, JsonValue)> read) {
  for (simdjson::ondemand::field field : object) {
    const std::string_view key = field.unescaped_key();
    if (excerpt(field.value()) != "null") read(key, field.value());
  }
}

std::optional<JsonValue> find_field(JsonObject& object, std::string_view key) {
  // simdjson's find_field_unordered assumes that what it has skipped is well formed.
  object.reset().value();
  for (simdjson::ondemand::field field : object) {
    if (field.key() == key && excerpt(field.value()) != "null") return field.value();
  }
  return std::nullopt;
}

JsonValue require_field(JsonObject& object, std::string_view key) {
  const std::optional<JsonValue> value = find_field(object, key);
  if (!value) throw missing_key(key);
  return *value;
}

std::string_view excerpt(JsonValue& value) {
  const std::string_view token = value.raw_json_token();
  return token.substr(0, token.find_last_not_of(" \t\r\n") + 1).substr(0, kLongestExcerpt);
}

Error missing_key(std::string_view key) { return invalid("the key '{}' is missing", key); }

Error wrong_kind(JsonValue& value, std::string_view what, std::string_view kind) {
  std::string_view found = excerpt(value);
  if (found == "[") found = "a list";
  if (found == "{") found = "an object";
  return invalid("{} must be {}, not {}", what, kind, found);
}

JsonObject as_object(JsonValue value, std::string_view what) {
  return require(value.get_object(), value, what, "an object");
}

JsonArray as_array(JsonValue value, std::string_view what) { return require(value.get_array(), value, what, "a list"); }

std::string_view as_string(JsonValue value, std::string_view what) {
  return require(value.get_string(), value, what, "a string");
}

int64_t as_size(JsonValue value, std::string_view what) {
  constexpr std::string_view kKind = "a whole number that is not negative";
  const int64_t size = require(value.get_int64(), value, what, kKind);
  if (size < 0) throw wrong_kind(value, what, kKind);
  return size;
}

bool as_bool(JsonValue value, std::string_view what) { return require(value.get_bool(), value, what, "true or false"); }

}  // namespace inferry::protocols
