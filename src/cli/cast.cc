#include "cli/cast.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"

namespace inferry::cli {
namespace {

template <class T>
constexpr bool kIsInteger = is_integer(element_type_of<T>());

template <class To, class From>
To cast_number(From number, const Port& port) {
  if constexpr (kIsInteger<To>) {
    if (!std::in_range<To>(number)) {
      throw invalid("{} does not fit in {}", number, to_string(port.type)).about(fmt::format("input '{}'", port.name));
    }
  }
  return static_cast<To>(number);
}

}  // namespace

Tensor cast_input(const Tensor& tensor, const Port& port) {
  const ElementType type = port.type;
  Tensor result = tensor;
  if (tensor.type() == type || !is_plain(tensor.type()) || !is_plain(type)) return result;
  visit_type(tensor.type(), [&]<class From>() {
    visit_type(type, [&]<class To>() {
      constexpr bool kIsNumber = kIsInteger<From> || std::is_floating_point_v<From>;
      if constexpr ((kIsNumber && std::is_floating_point_v<To>) || (kIsInteger<From> && kIsInteger<To>)) {
        result = Tensor(type, tensor.shape());
        std::ranges::transform(tensor.values<From>(), result.data<To>(),
                               [&](From number) { return cast_number<To>(number, port); });
      }
    });
  });
  return result;
}

}  // namespace inferry::cli
