#include "protocols/json_tensor.h"

#include <fast_float/fast_float.h>

#include <cmath>
#include <cstring>
#include <utility>

#include "base/base64.h"
#include "base/errors.h"
#include "protocols/plain_decimal.h"

namespace inferry::protocols {
namespace {

constexpr int64_t kFirstCapacity = 64;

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
  if constexpr (kType == ElementType::f32) {
    float number = 0;
    const char* const first = value.raw_json_token().data();
    const char* const next = parse_plain_decimal(first, number);
    return next != nullptr && (*next == ',' || *next == ']' || is_white_space(*next)) ? number : read_float<T>(value);
  } else if constexpr (is_float(kType)) {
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

void JsonTensor::add_row(JsonValue value) {
  try {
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
