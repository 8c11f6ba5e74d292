#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "inferry/error.h"

// Requests are read with simdjson's On Demand parser, which builds no tree: each value can be read only once.
namespace inferry::protocols {

using JsonValue = simdjson::ondemand::value;
using JsonObject = simdjson::ondemand::object;
using JsonArray = simdjson::ondemand::array;

// Hands `read` the object that `body` holds. The body may move in memory.
void read_json(std::string& body, FunctionRef<void(JsonObject)> read);

// Hands `read` each key and its value, but for null, which clients write for what they leave out.
void read_fields(JsonObject object, FunctionRef<void(std::string_view, JsonValue)> read);

// Looks for a key anywhere in the object.
std::optional<JsonValue> find_field(JsonObject& object, std::string_view key);
JsonValue require_field(JsonObject& object, std::string_view key);

// The start of a value as the client wrote it, for messages.
std::string_view excerpt(JsonValue& value);

Error missing_key(std::string_view key);

// "`what` must be `kind`", with the value that was found in its place.
Error wrong_kind(JsonValue& value, std::string_view what, std::string_view kind);

// These throw wrong_kind.
JsonObject as_object(JsonValue value, std::string_view what);
JsonArray as_array(JsonValue value, std::string_view what);
std::string_view as_string(JsonValue value, std::string_view what);
int64_t as_size(JsonValue value, std::string_view what);
bool as_bool(JsonValue value, std::string_view what);

inline bool starts_with(JsonValue& value, char first) { return *value.raw_json_token().data() == first; }

}  // namespace inferry::protocols
