#include "protocols/json_tensor.h"

#include <fast_float/fast_float.h>

#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/base64.h"
#include "base/errors.h"
#include "protocols/plain_decimal.h"

namespace inferry::protocols {
namespace {

constexpr int64_t kFirstCapacity = 15;

[[noreturn]] void refuse_element(JsonValue& value, ElementType type) {
  throw wrong_kind(value, "each value", fmt::format("a valid {}", to_string(type)));
}

bool is_white_space(char letter) { return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t'; }

// simdjson refuses NaN and Infinity, and its version 3.0 misreads a fraction of more than 19 digits.
template <class T>
T read_float(JsonValue& value) {
  using Native = std::conditional_t<std::is_class_v<T>, float, T>;
  const std::string_view token = value.raw_json_token();  // With the white space that follows it.
  const char* const first = token.data();
  const char* const end = first + token.size();
  Native number = 0;
  const char* const next = fast_float::from_chars(first, end, number).ptr;
  const auto element = static_cast<T>(number);
  const bool whole = next != first && (next == end || is_white_space(*next));
  if (!whole || (std::isinf(static_cast<Native>(element)) && !excerpt(value).ends_with("Infinity"))) {
    refuse_element(value, element_type_of<T>());
  }
  return element;
}

std::string read_string(JsonValue& value) {
  if (!starts_with(value, '{')) return std::string(as_string(value, "each value"));
  std::optional<std::string> bytes;
  for (simdjson::ondemand::field field : value.get_object()) {
    if (bytes || field.key() != "b64") throw invalid("an object in a string tensor must have the one key 'b64'");
    bytes = decode_base64(as_string(field.value(), "'b64'"));
  }
  if (!bytes) throw invalid("an empty object is not a string");
  return *bytes;
}

template <class T>
[[gnu::always_inline]] inline T read_element(JsonValue& value) {
  constexpr ElementType kType = element_type_of<T>();
  if constexpr (is_float(kType)) {
    return read_float<T>(value);
  } else if constexpr (is_integer(kType)) {
    std::conditional_t<kType == ElementType::u64, uint64_t, int64_t> number = 0;
    if (value.get(number) != simdjson::SUCCESS || !std::in_range<T>(number)) refuse_element(value, kType);
    return static_cast<T>(number);
  } else if constexpr (kType == ElementType::boolean) {
    return as_bool(value, "each value");
  } else {
    return read_string(value);
  }
}

const char* skip_white_space(const char* text) {
  while (static_cast<unsigned char>(*text) <= ' ' && is_white_space(*text)) ++text;
  return text;
}

// The end of a finite number, or null.
[[gnu::always_inline]] inline const char* scan_float(const char* text, float& number) {
  const char* end = parse_plain_decimal(text, number);
  if (end != nullptr && (*end | 0x20) != 'e') return end;
  float rare = 0;
  end = fast_float::from_chars(text, text + std::strspn(text, "0123456789.eE+-"), rare).ptr;
  number = rare;
  return end != text && std::isfinite(rare) ? end : nullptr;
}

}  // namespace

float read_json_float(JsonValue& value) { return read_element<float>(value); }

int64_t read_json_integer(JsonValue& value) { return read_element<int64_t>(value); }

std::string read_json_bytes(JsonValue& value) { return read_string(value); }

JsonTensor::JsonTensor(std::string_view input, ElementType type, TensorBudget& budget)
    : input_(input), type_(type), budget_(budget) {
  if (type == ElementType::list) throw named(unsupported("a list of tensors cannot be sent in a request"));
}

Error JsonTensor::named(const Error& error) const { return error.about(fmt::format("input '{}'", input_)); }

Error JsonTensor::ragged() const {
  return invalid("the lists are ragged near value {}", count_)
      .with_remedy("Give all lists at one depth the same length, with padding if need be.");
}

void JsonTensor::settle_rank(int rank) {
  if (rank_ >= 0 && rank_ != rank) throw ragged();
  rank_ = rank;
}

void JsonTensor::grow() {
  const int64_t most = std::max<int64_t>(budget_.room(size_of(type_)), 1);
  const int64_t more = std::min(std::max(3 * count_, kFirstCapacity), most);
  budget_.charge(more, size_of(type_));
  Tensor larger(type_, {count_ + more});
  if (count_ > 0 && type_ == ElementType::string) {
    std::ranges::move(storage_.values<std::string>(), larger.data<std::string>());
  } else if (count_ > 0) {
    std::memcpy(larger.raw(), storage_.raw(), storage_.byte_size());
  }
  storage_ = std::move(larger);
}

template <class T>
T& JsonTensor::append(int rank) {
  if (rank != rank_) settle_rank(rank);
  if (count_ == storage_.size()) grow();
  return static_cast<T*>(storage_.raw())[count_++];
}

template <class T>
void JsonTensor::read(JsonValue value, int axis) {
  if (axis == Shape::kMaxRank) throw invalid("the lists are nested more than {} deep", Shape::kMaxRank - 1);
  if (axis == shape_.rank()) shape_.push_back(-1);
  int64_t length = 0;
  JsonArray items = value.get_array();
  for (JsonValue item : items) {
    if (starts_with(item, '[')) {
      read<T>(item, axis + 1);
    } else {
      append<T>(axis + 1) = read_element<T>(item);
    }
    ++length;
  }
  if (length == 0) settle_rank(axis + 1);
  if (shape_[axis] >= 0 && shape_[axis] != length) throw ragged();
  shape_[axis] = length;
}

// Reads the usual row, nested lists of finite numbers, straight from the body's text: that takes half the time of
// asking the parser for each. Given anything else, it returns false and has added nothing.
bool JsonTensor::scan_floats(const char* text) {
  Shape shape = shape_;
  int rank = rank_;
  std::array<int64_t, Shape::kMaxRank> lengths{};
  int axis = 0;
  const int64_t count_before = count_;
  const auto give_up = [&] {
    count_ = count_before;
    return false;
  };
  while (true) {
    for (text = skip_white_space(text); *text == '['; text = skip_white_space(text + 1)) {
      if (++axis == Shape::kMaxRank) return give_up();
      if (axis == shape.rank()) shape.push_back(-1);
      lengths[axis] = 0;
    }
    if (rank >= 0 && rank != axis + 1) return give_up();
    rank = axis + 1;
    if (count_ == storage_.size()) grow();
    text = scan_float(text, static_cast<float*>(storage_.raw())[count_++]);
    if (text == nullptr) return give_up();
    for (++lengths[axis]; *text != ',';) {
      text = skip_white_space(text);
      if (*text == ',') break;
      if (*text++ != ']' || (shape[axis] >= 0 && shape[axis] != lengths[axis])) return give_up();
      shape[axis] = lengths[axis];
      if (--axis == 0) {
        shape_ = shape;
        rank_ = rank;
        return true;
      }
      ++lengths[axis];
    }
    ++text;
  }
}

void JsonTensor::add_row(JsonValue value) {
  try {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the body ends in a zero.
    if (type_ == ElementType::f32 && starts_with(value, '[') && scan_floats(value.raw_json_token().data())) {
      ++shape_[0];
      return;
    }
    visit_type(type_, [&]<class T>() {
      if (starts_with(value, '[')) {
        read<T>(value, 1);
      } else {
        append<T>(1) = read_element<T>(value);
      }
    });
    ++shape_[0];
  } catch (const Error& error) {
    throw named(error);
  }
}

void JsonTensor::add_base64_row(JsonValue text) {
  try {
    if (type_ != ElementType::string) throw invalid("'b64' is only for strings");
    append<std::string>(1) = decode_base64(as_string(text, "'b64'"));
    ++shape_[0];
  } catch (const Error& error) {
    throw named(error);
  }
}

Tensor JsonTensor::stacked() const {
  if (count_ == 0) return {type_, shape_};
  return Tensor::borrow(type_, shape_, storage_.owner().get(), storage_.owner());
}

Tensor JsonTensor::single() const { return stacked().reshaped(Shape(std::span(shape_.begin() + 1, shape_.end()))); }

}  // namespace inferry::protocols
