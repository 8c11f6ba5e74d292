#include "cli/npy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "base/errors.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/view.h"
#include "media/text/unicode.h"

namespace inferry::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";

struct TypeCode {
  std::string_view code;
  ElementType type;
};

constexpr auto kTypeCodes = std::to_array<TypeCode>({
    {"f2", ElementType::f16},
    {"f4", ElementType::f32},
    {"f8", ElementType::f64},
    {"i1", ElementType::i8},
    {"i2", ElementType::i16},
    {"i4", ElementType::i32},
    {"i8", ElementType::i64},
    {"u1", ElementType::u8},
    {"u2", ElementType::u16},
    {"u4", ElementType::u32},
    {"u8", ElementType::u64},
    {"b1", ElementType::boolean},
});

struct Header {
  ElementType type = ElementType::f32;
  size_t item_bytes = 0;
  size_t word_bytes = 0;  // The unit that byte order applies to: a number, or one character of a string.
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

Error damaged_header() { return invalid("the .npy header is damaged").with_remedy("Save it again with numpy.save."); }

// What follows `key` in the header's Python dictionary.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const size_t start = dictionary.find_first_not_of(": ", dictionary.find(':', dictionary.find(key)));
  if (start == std::string_view::npos) throw damaged_header();
  return dictionary.substr(start);
}

void parse_type(std::string_view text, Header& header) {
  const size_t end = text.find(text.front(), 1);
  if (text.front() == '[') throw unsupported("structured arrays are not tensors").with_remedy("Save one field.");
  if (end == std::string_view::npos || end < 3) throw damaged_header();
  header.big_endian = text[1] == '>';
  const std::string_view code = text.substr(2, end - 2);
  if (const auto* plain = std::ranges::find(kTypeCodes, code, &TypeCode::code); plain != kTypeCodes.end()) {
    header.type = plain->type;
    header.item_bytes = header.word_bytes = size_of(plain->type);
  } else if (code.front() == 'S' || code.front() == 'U') {
    uint32_t length = 0;
    if (std::from_chars(code.data() + 1, code.data() + code.size(), length).ec != std::errc()) throw damaged_header();
    header.type = ElementType::string;
    header.word_bytes = code.front() == 'U' ? 4 : 1;
    header.item_bytes = checked_bytes(length, header.word_bytes);
  } else if (code.front() == 'O') {
    throw unsupported("object arrays are pickled, and are not read")
        .with_remedy("Save strings as array.astype('U'), and numbers with a numeric dtype.");
  } else {
    throw unsupported("dtype '{}' is not supported", code).with_remedy("Use a float, integer, bool or string dtype.");
  }
}

Shape parse_shape(std::string_view text) {
  const size_t end = text.find(')');
  if (text.front() != '(' || end == std::string_view::npos) throw damaged_header();
  Shape shape;
  // Python 2 wrote an L after each size.
  for (size_t at = 1; (at = text.find_first_not_of(", L", at)) < end;) {
    int64_t size = 0;
    const auto [next, problem] = std::from_chars(text.data() + at, text.data() + end, size);
    if (problem != std::errc() || size < 0) throw damaged_header();
    shape.push_back(size);
    at = static_cast<size_t>(next - text.data());
  }
  return shape;
}

// Removes the header from the front of `content`.
Header take_header(std::string_view& content) {
  if (!content.starts_with(kMagic)) {
    throw invalid("this is not a .npy file").with_remedy("Save each array to a file of its own with numpy.save.");
  }
  if (content.size() < 12) throw damaged_header();
  const int version = static_cast<uint8_t>(content[6]);
  if (version < 1 || version > 3) throw unsupported(".npy version {} is not supported", version);
  const size_t length_bytes = version == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, content.data() + 8, length_bytes);
  content.remove_prefix(8 + length_bytes);
  if (length > content.size()) throw damaged_header();
  const std::string_view dictionary = content.substr(0, length);
  content.remove_prefix(length);

  Header header;
  parse_type(value_of(dictionary, "descr"), header);
  header.fortran_order = value_of(dictionary, "fortran_order").starts_with("True");
  header.shape = parse_shape(value_of(dictionary, "shape"));
  return header;
}

std::string utf8_from_utf32(std::string_view words) {
  std::u32string characters(words.size() / 4, 0);
  std::memcpy(characters.data(), words.data(), words.size());
  for (const uint32_t code : characters) {
    if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) throw invalid("U+{:X} is not a character", code);
  }
  return media::to_utf8(characters);
}

void fill(Tensor& tensor, const Header& header, std::string_view data) {
  if (header.type == ElementType::string) {
    for (std::string& text : tensor.values<std::string>()) {
      const std::string_view item = data.substr(0, header.item_bytes);
      text = header.word_bytes == 4 ? utf8_from_utf32(item) : item;
      text.erase(text.find_last_not_of('\0') + 1);
      data.remove_prefix(header.item_bytes);
    }
  } else if (header.type == ElementType::boolean) {
    std::ranges::transform(data, tensor.data<bool>(), [](char byte) { return byte != 0; });
  } else {
    std::memcpy(tensor.raw(), data.data(), data.size());
  }
}

std::string encode_header(std::string_view type, const Shape& shape) {
  std::string sizes;
  for (const int64_t size : shape) sizes += fmt::format("{}, ", size);
  std::string dictionary = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", type, sizes);
  // The data starts on a multiple of 64 bytes; 10 precede the dictionary and a newline ends it.
  dictionary.resize(round_up(dictionary.size() + 11, size_t{64}) - 11, ' ');
  dictionary += '\n';
  std::string header(kMagic);
  header += {1, 0, static_cast<char>(dictionary.size() & 0xFF), static_cast<char>(dictionary.size() >> 8)};
  return header + dictionary;
}

}  // namespace

Tensor decode_npy(std::string content) {
  std::string_view data = content;
  const Header header = take_header(data);
  const size_t bytes = header.item_bytes == 0 ? 0 : checked_bytes(header.shape.count(), header.item_bytes);
  if (data.size() < bytes) {
    throw invalid("shape {} needs {} bytes, but the file has {}", to_string(header.shape), bytes, data.size())
        .with_remedy("Copy the file again: it may have been cut short.");
  }
  if (header.big_endian) {
    char* const first = content.data() + (content.size() - data.size());
    for (size_t at = 0; at < bytes; at += header.word_bytes) std::reverse(first + at, first + at + header.word_bytes);
  }
  Tensor tensor(header.type, header.shape);
  fill(tensor, header, data.substr(0, bytes));
  if (!header.fortran_order) return tensor;

  View stored(tensor);
  for (int axis = 0; axis < tensor.rank(); ++axis) stored.strides[axis] = header.shape.count(0, axis);
  Tensor row_major(header.type, header.shape);
  copy(stored, View(row_major));
  return row_major;
}

Tensor read_npy(const std::filesystem::path& path) {
  try {
    return decode_npy(read_file(path));
  } catch (const Error& error) {
    throw error.about(path.string());
  }
}

void require_npy_type(ElementType type) {
  if (type == ElementType::list || type == ElementType::bf16) {
    throw unsupported("a .npy file cannot hold the type {}", to_string(type))
        .with_remedy("Name another tensor of the model, or use the C++ API.");
  }
}

std::string encode_npy(const Tensor& tensor) {
  require_npy_type(tensor.type());
  if (tensor.type() != ElementType::string) {
    const std::string_view code = std::ranges::find(kTypeCodes, tensor.type(), &TypeCode::type)->code;
    return encode_header(fmt::format("<{}", code), tensor.shape())
        .append(static_cast<const char*>(tensor.raw()), tensor.byte_size());
  }
  size_t width = 1;
  for (const std::string& text : tensor.values<std::string>()) width = std::max(width, text.size());
  std::string content = encode_header(fmt::format("|S{}", width), tensor.shape());
  content.reserve(content.size() + checked_bytes(tensor.size(), width));
  for (const std::string& text : tensor.values<std::string>()) content.append(text).append(width - text.size(), '\0');
  return content;
}

}  // namespace inferry::cli
