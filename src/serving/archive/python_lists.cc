#include "serving/archive/python_lists.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "base/errors.h"

namespace inferry::serving {
namespace {

class ListParser {
 public:
  explicit ListParser(std::string_view text) : text_(text) {}

  Tensor parse() {
    if (peek() != '[') throw fault("a list");
    read_list(0);
    if (peek(); at_ < text_.size()) throw fault("the end");
    return Tensor::of<double>(sizes_, numbers_);
  }

 private:
  char peek() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  Error fault(std::string_view wanted) const {
    return invalid("{} was expected at character {}", wanted, at_ + 1)
        .with_remedy("Send lists of numbers, of one length at each depth.");
  }

  void read_list(size_t axis) {
    if (axis == Shape::kMaxRank) throw fault("a number");
    if (axis == sizes_.size()) {
      if (!numbers_.empty()) throw fault("a number");
      sizes_.push_back(-1);
    }
    const char closer = text_[at_++] == '[' ? ']' : ')';
    int64_t length = 0;
    for (; peek() != closer; ++length) {
      peek() == '[' || peek() == '(' ? read_list(axis + 1) : read_number(axis + 1);
      if (peek() != ',' && peek() != closer) throw fault("a comma");
      at_ += peek() == ',' ? 1 : 0;
    }
    if (sizes_[axis] >= 0 && sizes_[axis] != length) throw fault(fmt::format("a list of {}", sizes_[axis]));
    sizes_[axis] = length;
    ++at_;
  }

  void read_number(size_t axis) {
    if (axis != sizes_.size()) throw fault("a list");
    at_ += peek() == '+' ? 1 : 0;
    const auto [end, problem] =
        std::from_chars(text_.data() + at_, text_.data() + text_.size(), numbers_.emplace_back());
    if (problem != std::errc()) throw fault("a number");
    at_ = static_cast<size_t>(end - text_.data());
  }

  std::string_view text_;
  size_t at_ = 0;
  std::vector<int64_t> sizes_;
  std::vector<double> numbers_;
};

template <class T>
void print_nested(const Shape& shape, int axis, const T*& element, std::string& text) {
  if (axis < shape.rank()) {
    text += '[';
    for (int64_t i = 0; i < shape[axis]; ++i) {
      text += i > 0 ? ", " : "";
      print_nested(shape, axis + 1, element, text);
    }
    text += ']';
  } else if constexpr (std::is_same_v<T, bool>) {
    text += *element++ ? "True" : "False";
  } else if constexpr (std::is_integral_v<T>) {
    text += std::to_string(*element++);
  } else {
    const double value = static_cast<std::conditional_t<std::is_class_v<T>, float, double>>(*element++);
    const std::string digits = std::isnan(value) ? "nan" : fmt::to_string(value);
    text += digits;
    text += digits.find_first_of(".en") == std::string::npos ? ".0" : "";
  }
}

}  // namespace

Tensor parse_python_list(std::string_view text) { return ListParser(text).parse(); }

std::string print_python_list(const Tensor& tensor) {
  if (!is_plain(tensor.type())) throw unsupported("an output of {} cannot be printed", to_string(tensor.type()));
  std::string text;
  visit_type(tensor.type(), [&]<class T>() {
    if constexpr (!std::is_same_v<T, std::string>) {
      const T* element = tensor.data<T>();
      print_nested(tensor.rank() == 0 ? Shape{1} : tensor.shape(), 0, element, text);
    }
  });
  return text;
}

}  // namespace inferry::serving
