#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "inferry/tensor.h"

namespace inferry {

bool is_utf8(std::string_view text);

// Writes JSON on one line, placing the commas. Numbers that are not finite are bare NaN, Infinity and -Infinity.
class JsonWriter {
 public:
  // Both styles read back exactly. `six_digits_or_all` is TensorFlow's: a third is 0.333333343, not 0.33333334.
  enum class Floats { shortest, six_digits_or_all };

  explicit JsonWriter(Floats floats = Floats::shortest) : floats_(floats) {}

  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }
  JsonWriter& key(std::string_view name);

  // Bytes that are not UTF-8 become U+FFFD.
  JsonWriter& value(std::string_view text);
  JsonWriter& value(const char* text) { return value(std::string_view(text)); }
  JsonWriter& value(bool flag) { return raw(flag ? "true" : "false"); }
  JsonWriter& value(float number);
  JsonWriter& value(double number);
  JsonWriter& value(Float16 number) { return value(static_cast<float>(number)); }
  JsonWriter& value(BFloat16 number) { return value(static_cast<float>(number)); }
  template <std::integral T>
  JsonWriter& value(T number) {
    return raw(std::to_string(number));
  }
  JsonWriter& value(const Shape& shape);
  // Text that is JSON already.
  JsonWriter& raw(std::string_view json);

  template <class T>
  JsonWriter& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }

  // Arrays nested as the axes of `shape` from `axis` on. `write_element` is given each row-major position, counting
  // from `first`.
  JsonWriter& nested(const Shape& shape, int axis, int64_t first, FunctionRef<void(int64_t)> write_element);
  // One element of a tensor.
  JsonWriter& element(const Tensor& tensor, int64_t position);
  // A whole tensor, as nested arrays.
  JsonWriter& value(const Tensor& tensor);

  std::string take() { return std::move(text_); }

 private:
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);
  template <class T>
  JsonWriter& floating(T number);

  Floats floats_;
  std::string text_;
  bool needs_comma_ = false;
};

}  // namespace inferry
