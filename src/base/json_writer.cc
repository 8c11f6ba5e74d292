#include "base/json_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/errors.h"
#include "base/memory.h"

namespace inferry {
namespace {

// The length of the UTF-8 character that `text` starts with, or 0 if it is malformed.
size_t character_length(std::string_view text) {
  const auto byte = [&](size_t at) { return static_cast<uint8_t>(text[at]); };
  const uint8_t lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t length = 2 + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
  if (text.size() < length) return 0;
  uint32_t code = lead & (0x7FU >> length);
  for (size_t at = 1; at < length; ++at) {
    if ((byte(at) & 0xC0) != 0x80) return 0;
    code = (code << 6) | (byte(at) & 0x3FU);
  }
  constexpr std::array<uint32_t, 5> kLeastCode{0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code < kLeastCode[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const size_t length = character_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

JsonWriter& JsonWriter::raw(std::string_view json) {
  if (needs_comma_) text_ += ',';
  text_ += json;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::open(char bracket) {
  raw({&bracket, 1});
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  text_ += bracket;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  text_ += ':';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  raw("\"");
  while (!text.empty()) {
    const size_t length = character_length(text);
    const char first = text.front();
    if (length == 0) {
      text_ += "\\ufffd";
    } else if (first == '"' || first == '\\') {
      text_ += {'\\', first};
    } else if (static_cast<uint8_t>(first) < 0x20) {
      text_ += first == '\n' ? "\\n" : fmt::format("\\u{:04x}", static_cast<int>(first));
    } else {
      text_ += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  text_ += '"';
  return *this;
}

template <class T>
JsonWriter& JsonWriter::floating(T number) {
  if (std::isnan(number)) return raw("NaN");
  if (std::isinf(number)) return raw(number > 0 ? "Infinity" : "-Infinity");
  std::array<char, 32> buffer;
  const auto print = [&](auto... format) {
    return std::string_view(buffer.data(),
                            std::to_chars(buffer.data(), buffer.data() + buffer.size(), number, format...).ptr);
  };
  std::string_view digits = floats_ == Floats::shortest ? print() : print(std::chars_format::general, 6);
  if (floats_ == Floats::six_digits_or_all) {
    T read_back = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), read_back);
    if (read_back != number) digits = print(std::chars_format::general, std::numeric_limits<T>::max_digits10);
  }
  raw(digits);
  if (std::ranges::none_of(digits, [](char c) { return c == '.' || c == 'e'; })) text_ += ".0";
  return *this;
}

JsonWriter& JsonWriter::value(float number) { return floating(number); }

JsonWriter& JsonWriter::value(double number) { return floating(number); }

JsonWriter& JsonWriter::value(const Shape& shape) {
  begin_array();
  for (const int64_t size : shape) value(size);
  return end_array();
}

JsonWriter& JsonWriter::nested(const Shape& shape, int axis, int64_t first, FunctionRef<void(int64_t)> write_element) {
  if (axis == shape.rank()) {
    write_element(first);
    return *this;
  }
  // A tensor with no elements can still have more empty rows than memory has room for.
  const auto arrays = static_cast<int>(std::find(shape.begin() + axis, shape.end(), 0) - shape.begin());
  checked_bytes(shape.count(axis, arrays), 16);
  const int64_t stride = shape.count(axis + 1, shape.rank());
  begin_array();
  for (int64_t i = 0; i < shape[axis]; ++i) nested(shape, axis + 1, first + i * stride, write_element);
  return end_array();
}

JsonWriter& JsonWriter::element(const Tensor& tensor, int64_t position) {
  if (tensor.type() == ElementType::list) return value(tensor.data<Tensor>()[position]);
  return visit_type(tensor.type(), [&]<class T>() -> JsonWriter& { return value(tensor.data<T>()[position]); });
}

JsonWriter& JsonWriter::value(const Tensor& tensor) {
  return nested(tensor.shape(), 0, 0, [&](int64_t position) { element(tensor, position); });
}

}  // namespace inferry
