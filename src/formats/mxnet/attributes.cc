#include "formats/mxnet/attributes.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/errors.h"
#include "formats/mxnet/params.h"
#include "ops/compose.h"
#include "ops/numbers.h"

namespace inferry::mxnet {
namespace {

Error wrong_attribute(std::string_view name, const char* kind) {
  return invalid("attribute '{}' must be given, as {}", name, kind);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kAround = " \t\r\n()[]";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kAround)));
  return text.substr(0, text.find_last_not_of(kAround) + 1);
}

double parse_number(std::string_view name, std::string_view text) {
  if (text == "True" || text == "true") return 1;
  if (text == "False" || text == "false") return 0;
  if (text.starts_with('+')) text.remove_prefix(1);
  if (text.ends_with('L')) text.remove_suffix(1);  // Python 2's long.
  if (const auto value = to_number<double>(text)) return *value;
  throw invalid("attribute '{}' has '{}' where a number is needed", name, text);
}

int64_t whole(std::string_view name, std::optional<double> value) {
  if (!value || *value != std::floor(*value)) throw wrong_attribute(name, "whole numbers");
  return to_integer<int64_t>(*value);
}

}  // namespace

const std::string* Attributes::find(std::string_view name) {
  takes_any_ = true;
  const auto found = all_.find(name);
  if (found == all_.end()) return nullptr;
  read_.insert(&found->second);
  return found->second.text == "None" ? nullptr : &found->second.text;
}

void Attributes::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) find(name);
}

std::vector<std::optional<double>> Attributes::tuple(std::string_view name) {
  const std::string* text = find(name);
  std::vector<std::optional<double>> items;
  for (std::string_view rest = text != nullptr ? trimmed(*text) : ""; !rest.empty();) {
    const size_t comma = std::min(rest.find(','), rest.size());
    const std::string_view item = trimmed(rest.substr(0, comma));
    if (!item.empty()) items.push_back(item == "None" ? std::nullopt : std::optional(parse_number(name, item)));
    rest.remove_prefix(std::min(comma + 1, rest.size()));
  }
  return items;
}

std::string Attributes::text(std::string_view name, const char* fallback) {
  if (const std::string* given = find(name)) return *given;
  if (fallback == nullptr) throw wrong_attribute(name, "a word");
  return fallback;
}

bool Attributes::flag(std::string_view name, bool fallback) { return number(name, fallback ? 1 : 0) != 0; }

double Attributes::number(std::string_view name, std::optional<double> fallback) {
  const std::vector<std::optional<double>> items = tuple(name);
  const std::optional<double> value = items.empty() ? fallback : items.front();
  if (!value || items.size() > 1) throw wrong_attribute(name, "one number");
  return *value;
}

float Attributes::real(std::string_view name, std::optional<float> fallback) {
  return static_cast<float>(number(name, fallback));
}

int64_t Attributes::integer(std::string_view name, std::optional<int64_t> fallback) {
  return fallback && tuple(name).empty() ? *fallback : whole(name, number(name));
}

int64_t Attributes::count(std::string_view name, std::optional<int64_t> fallback) {
  const int64_t value = integer(name, fallback);
  if (value < 1 || value > INT32_MAX) throw invalid("attribute '{}' cannot be {}", name, value);
  return value;
}

int Attributes::axis(std::string_view name, int rank, std::optional<int64_t> fallback) {
  return normalize_axis(integer(name, fallback), rank);
}

ElementType Attributes::element_type(std::string_view name, std::optional<ElementType> fallback) {
  const std::string* given = find(name);
  if (given == nullptr || *given == "-1") {
    if (!fallback) throw wrong_attribute(name, "an element type");
    return *fallback;
  }
  const bool is_flag = given->find_first_not_of("0123456789") == std::string::npos;
  const std::optional<ElementType> type = is_flag ? element_type_of_flag(integer(name)) : parse_element_type(*given);
  if (!type || !is_plain(*type)) refuse_value(name);
  return *type;
}

std::vector<int64_t> Attributes::integers(std::string_view name, std::vector<int64_t> fallback) {
  std::vector<int64_t> values;
  for (const std::optional<double> item : tuple(name)) values.push_back(whole(name, item));
  return values.empty() ? std::move(fallback) : values;
}

std::vector<float> Attributes::reals(std::string_view name, std::vector<float> fallback) {
  std::vector<float> values;
  for (const std::optional<double> item : tuple(name)) {
    if (!item) throw wrong_attribute(name, "numbers");
    values.push_back(static_cast<float>(*item));
  }
  return values.empty() ? std::move(fallback) : values;
}

std::vector<std::optional<int64_t>> Attributes::optional_integers(std::string_view name) {
  std::vector<std::optional<int64_t>> values;
  for (const std::optional<double> item : tuple(name)) {
    values.push_back(item ? std::optional(whole(name, item)) : std::nullopt);
  }
  return values;
}

std::vector<int64_t> Attributes::per_axis(std::string_view name, int rank, std::optional<int64_t> fallback) {
  std::vector<int64_t> values = integers(name, std::vector(fallback ? rank : 0, fallback.value_or(0)));
  // Old symbols spell out the default for two axes, whatever the kernel has.
  if (fallback && std::ranges::count(values, *fallback) == std::ssize(values)) values.resize(rank, *fallback);
  if (std::ssize(values) != rank) throw invalid("attribute '{}' needs {} numbers, not {}", name, rank, values.size());
  for (const int64_t value : values) {
    if (value < 0 || value > INT32_MAX) throw invalid("attribute '{}' cannot hold {}", name, value);
  }
  return values;
}

void Attributes::refuse_value(std::string_view name) {
  throw unsupported("attribute '{}' is '{}', which is not supported", name, text(name, "None"));
}

void Attributes::require_all_read() const {
  for (const auto& [name, attribute] : all_) {
    if (!takes_any_ || attribute.is_note || attribute.text == "None" || read_.contains(&attribute)) continue;
    throw unsupported("attribute '{}' is not supported", name);
  }
}

}  // namespace inferry::mxnet
