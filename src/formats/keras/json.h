#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace inferry::keras {

inline constexpr size_t kMaxJsonBytes = size_t{32} << 20;

// A value in Keras's JSON.
struct Json {
  enum class Kind : uint8_t { null, boolean, integer, real, text, list, object };

  Kind kind = Kind::null;
  double number = 0;  // Booleans too.
  std::string text;
  std::vector<Json> items;  // An object's are sorted by key, which is the order in which Keras flattens one.
  std::string key;          // Within its object.

  bool is_null() const { return kind == Kind::null; }
  bool is_number() const { return kind == Kind::boolean || kind == Kind::integer || kind == Kind::real; }
  bool is_text() const { return kind == Kind::text; }
  bool is_list() const { return kind == Kind::list; }
  bool is_object() const { return kind == Kind::object; }

  // A member, or a null value if there is none.
  const Json& operator[](std::string_view name) const;
  Json take(std::string_view name);
  void set(std::string name, Json value);

  // These throw, naming the key, if the value is of another kind.
  int64_t integer() const;
  double real() const;
  const std::string& string() const;
  const std::vector<Json>& list() const;
  // A boolean that may be absent.
  bool flag(bool fallback) const { return is_null() ? fallback : real() != 0; }
};

// Takes Python's bare NaN and Infinity, and a byte order mark. What Keras wraps as a tuple or a shape becomes a list.
Json parse_json(std::string_view text);

}  // namespace inferry::keras
