
#include "base/ascii.h"
#include "base/errors.h"
#include "ops/elementwise.h"
#include "ops/numbers.h"
#include "ops/rules.h"

namespace inferry {
namespace {

template <class T>
T parse(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  std::string_view digits = text.substr(0, text.find_last_not_of(kBlanks) + 1);
  digits.remove_prefix(std::min(digits.find_first_not_of(kBlanks), digits.size()));
  if (digits.starts_with('+')) digits.remove_prefix(1);
  if constexpr (Number<T>) {
    if (const auto exact = to_number<T>(digits)) return *exact;
  }
  if (const auto real = to_number<double>(digits)) return convert<T>(*real);
  throw invalid("the string '{:.40}' cannot be read as {}", text, to_string(element_type_of<T>()));
}

template <class T>
std::string print(T value) {
  if constexpr (std::integral<T>) {
    return std::to_string(value);
  } else if constexpr (std::floating_point<T>) {
    if (std::isnan(value)) return "NaN";
    if (std::isinf(value)) return value < 0 ? "-INF" : "INF";
    return fmt::format("{}", value);
  } else {
    return print(static_cast<float>(value));
  }
}

template <class To, class From>
void cast_all(const From* from, To* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (std::same_as<From, To>) {
      to[i] = from[i];
    } else if constexpr (std::same_as<From, std::string>) {
      to[i] = parse<To>(from[i]);
    } else if constexpr (std::same_as<To, std::string>) {
      to[i] = print(from[i]);
    } else {
      to[i] = convert<To>(from[i]);
    }
  }
}

}  // namespace

void Cast::infer(Infer& in) const {
  const Type& x = in.input(0);
  if (to == ElementType::list) throw invalid("a tensor cannot be cast to a list");
  Type result{to, x.dims};
  if (x.symbols && is_index(to)) set_symbols(result, *x.symbols);
  in.output(std::move(result));
}

void Cast::evaluate(Eval& io) const {
  const Tensor& x = io.input(0);
  void* out = io.output().raw();
  visit_type(x.type(), [&]<class From>() {
    const auto* from = x.data<From>();
    visit_type(to, [&]<class To>() { cast_all(from, static_cast<To*>(out), x.size()); });
  });
}

}  // namespace inferry
