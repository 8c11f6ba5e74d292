#include "formats/openvino/element_types.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "formats/openvino/text.h"

namespace inferry::openvino {
namespace {

struct Spelling {
  ElementType type;
  std::string_view name;
  std::string_view precision;
};

using enum ElementType;
constexpr auto kSpellings = std::to_array<Spelling>({
    {f32, "f32", "FP32"},
    {f64, "f64", "FP64"},
    {f16, "f16", "FP16"},
    {bf16, "bf16", "BF16"},
    {i8, "i8", "I8"},
    {i16, "i16", "I16"},
    {i32, "i32", "I32"},
    {i64, "i64", "I64"},
    {u8, "u8", "U8"},
    {u16, "u16", "U16"},
    {u32, "u32", "U32"},
    {u64, "u64", "U64"},
    {boolean, "boolean", "BOOL"},
    {string, "string", "STRING"},
});

const Spelling& spelling_of(ElementType type) {
  const auto* found = std::ranges::find(kSpellings, type, &Spelling::type);
  if (found == kSpellings.end()) throw unsupported("OpenVINO IR has no type for a {}", to_string(type));
  return *found;
}

}  // namespace

std::string_view name_of(ElementType type) { return spelling_of(type).name; }

std::string_view precision_of(ElementType type) { return spelling_of(type).precision; }

std::optional<ElementType> type_named(std::string_view name) {
  for (const Spelling& spelling : kSpellings) {
    if (same_word(name, spelling.name) || same_word(name, spelling.precision)) return spelling.type;
  }
  return std::nullopt;
}

}  // namespace inferry::openvino
