#include "formats/promotion.h"

#include <utility>

namespace inferry {
namespace {

using enum ElementType;

bool is_signed(ElementType type) { return type >= i8 && type <= i64; }

}  // namespace

ElementType promoted(ElementType a, ElementType b, ElementType past_int64) {
  if (a == boolean || b == boolean) return a == boolean ? b : a;
  if (is_float(a) != is_float(b)) return is_float(a) ? a : b;
  if (is_signed(a) == is_signed(b)) return size_of(a) > size_of(b) ? a : b;
  if (is_signed(b)) std::swap(a, b);
  if (size_of(a) > size_of(b)) return a;
  if (b == u64) return past_int64;
  if (b == u32) return i64;
  return b == u16 ? i32 : i16;
}

}  // namespace inferry
