#include "formats/keras/json.h"

#include <simdjson.h>

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/text_lines.h"
#include "ops/numbers.h"

namespace inferry::keras {
namespace {

constexpr int kMaxDepth = 200;
// Two bytes of text, which an archive packs a thousandfold, make a value of a hundred.
constexpr int kMaxValues = 2'000'000;

Error wrong_kind(const Json& value, const char* kind) {
  return invalid("{} must be {}", value.key.empty() ? "a value in the configuration" : "'" + value.key + "'", kind)
      .with_remedy("Save the model again with Keras.");
}

Json unwrapped(Json object) {
  const std::string& type = object["class_name"].text;
  if (type != "__tuple__" && type != "TensorShape") return object;
  return object["items"].is_null() ? object.take("config").take("value") : object.take("items");
}

Json convert(simdjson::ondemand::value value, int depth, int& count) {
  using Kind = Json::Kind;
  if (depth > kMaxDepth) throw over_limit("the configuration is nested more than {} deep", kMaxDepth);
  if (++count > kMaxValues) throw over_limit("the configuration has more than {} values", kMaxValues);
  std::string_view token = value.raw_json_token();
  token = token.substr(0, token.find_last_not_of(" \t\r\n") + 1);
  if (token == "null") return {};
  if (token == "true" || token == "false") return {Kind::boolean, token == "true" ? 1.0 : 0.0};
  if (token == "NaN") return {Kind::real, NAN};
  if (token == "Infinity" || token == "-Infinity") return {Kind::real, token == "Infinity" ? INFINITY : -INFINITY};
  if (token.starts_with('"')) return {.kind = Kind::text, .text = std::string(value.get_string().value())};
  if (token == "[") {
    Json list{Kind::list};
    for (auto item : value.get_array()) list.items.push_back(convert(item.value(), depth + 1, count));
    return list;
  }
  if (token == "{") {
    Json object{Kind::object};
    for (auto member : value.get_object()) {
      std::string key(member.unescaped_key().value());
      object.items.emplace_back(convert(member.value().value(), depth + 1, count)).key = std::move(key);
    }
    std::ranges::stable_sort(object.items, {}, &Json::key);
    return unwrapped(std::move(object));
  }
  return {token.find_first_of(".eE") == std::string_view::npos ? Kind::integer : Kind::real, value.get_double()};
}

}  // namespace

const Json& Json::operator[](std::string_view name) const {
  static const Json none;
  if (!is_object()) return none;
  const auto found = std::ranges::lower_bound(items, name, {}, &Json::key);
  return found == items.end() || found->key != name ? none : *found;
}

Json Json::take(std::string_view name) {
  const auto found = std::ranges::lower_bound(items, name, {}, &Json::key);
  if (!is_object() || found == items.end() || found->key != name) return {.key = std::string(name)};
  Json value = std::move(*found);
  items.erase(found);
  return value;
}

void Json::set(std::string name, Json value) {
  take(name);
  kind = Kind::object;
  value.key = std::move(name);
  const auto place = std::ranges::lower_bound(items, value.key, {}, &Json::key);
  items.insert(place, std::move(value));
}

int64_t Json::integer() const {
  if (!is_number() || number != std::floor(number)) throw wrong_kind(*this, "a whole number");
  return to_integer<int64_t>(number);
}

double Json::real() const {
  if (!is_number()) throw wrong_kind(*this, "a number");
  return number;
}

const std::string& Json::string() const {
  if (!is_text()) throw wrong_kind(*this, "a string");
  return text;
}

const std::vector<Json>& Json::list() const {
  if (!is_list()) throw wrong_kind(*this, "a list");
  return items;
}

Json parse_json(std::string_view text) try {
  if (text.size() > kMaxJsonBytes) throw over_limit("the configuration is larger than {} bytes", kMaxJsonBytes);
  const simdjson::padded_string padded(without_byte_order_mark(text));
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document = parser.iterate(padded);
  int count = 0;
  return convert(document.get_value(), 0, count);
} catch (const simdjson::simdjson_error&) {
  throw invalid("the configuration is cut short, or is not valid JSON").with_remedy("Copy or save the model again.");
}

}  // namespace inferry::keras
