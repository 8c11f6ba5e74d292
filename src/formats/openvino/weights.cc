#include "formats/openvino/weights.h"

#include <array>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/files.h"
#include "formats/openvino/element_types.h"
#include "formats/openvino/text.h"
#include "formats/weights.h"

namespace inferry::openvino {
namespace {

namespace fs = std::filesystem;

// Constants that overlap may add up to this many times the file, and a little more.
constexpr uint64_t kMostRereads = 4;
constexpr uint64_t kSpareBytes = 1 << 20;

constexpr const char* kPairRemedy = "Give the whole .bin file that was saved with this .xml file.";

// A type whose elements share bytes, and the number that each code stands for.
struct PackedType {
  std::string_view name;
  int bits;
  ElementType unpacked;
  std::array<float, 16> values;
};

constexpr auto kPackedTypes = std::to_array<PackedType>({
    {"u1", 1, ElementType::u8, {0, 1}},
    {"u2", 2, ElementType::u8, {0, 1, 2, 3}},
    {"u4", 4, ElementType::u8, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}},
    {"i4", 4, ElementType::i8, {0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1}},
    {"f4e2m1", 4, ElementType::f32, {0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6}},
    {"nf4",
     4,
     ElementType::f32,
     {-1, -0.6961928F, -0.52507305F, -0.39491749F, -0.28444138F, -0.18477343F, -0.091050036F, 0, 0.0795803F, 0.1609302F,
      0.2461123F, 0.33791524F, 0.44070983F, 0.562617F, 0.72295684F, 1}},
});

// Single bits fill a byte from its top, and wider codes from its bottom.
template <class T>
void unpack_as(const PackedType& type, const uint8_t* bytes, std::span<T> out) {
  for (size_t bit = 0; T & element : out) {
    const size_t shift = type.bits == 1 ? 7 - bit % 8 : bit % 8;
    element = static_cast<T>(type.values[(bytes[bit / 8] >> shift) & ((1U << type.bits) - 1)]);
    bit += type.bits;
  }
}

Tensor unpack(const PackedType& type, const Tensor& bytes, const Shape& shape) {
  Tensor tensor(type.unpacked, shape);
  if (type.unpacked == ElementType::u8) unpack_as(type, bytes.data<uint8_t>(), tensor.values<uint8_t>());
  if (type.unpacked == ElementType::i8) unpack_as(type, bytes.data<uint8_t>(), tensor.values<int8_t>());
  if (type.unpacked == ElementType::f32) unpack_as(type, bytes.data<uint8_t>(), tensor.values<float>());
  return tensor;
}

// Download caches and mounted volumes make both files links into one other folder, which then counts as the model's.
fs::path weights_beside(const fs::path& xml) {
  std::error_code ignored;
  fs::path path = fs::path(xml).replace_extension(".bin");
  if (!fs::exists(path, ignored) && xml.extension() == ".XML") path.replace_extension(".BIN");
  if (!fs::exists(path, ignored)) {
    throw not_found("the weights file is missing")
        .about(path.string())
        .with_remedy("Put it beside the .xml file, or name it with --weights.");
  }
  if (fs::canonical(path, ignored).parent_path() == fs::canonical(xml, ignored).parent_path()) return path;
  return path_inside(xml.parent_path(), path.filename().string());
}

}  // namespace

void WeightsFile::locate() {
  if (xml_.empty() || !path_.empty()) return;
  path_ = given_.empty() ? weights_beside(xml_) : given_;
  size_ = size_of_file(path_);
}

Tensor WeightsFile::read_plain(ElementType type, const Shape& shape, uint64_t offset) {
  bytes_read_ += static_cast<size_t>(shape.count()) * size_of(type);
  if (bytes_read_ > kMostRereads * size_ + kSpareBytes) {
    throw over_limit("the constants overlap, and add up to over {} times the weights file", kMostRereads);
  }
  Tensor tensor = allocate_weights(type, shape);
  const std::span bytes(static_cast<std::byte*>(tensor.raw()), tensor.byte_size());
  if (path_.empty()) {
    std::ranges::copy(content_.subspan(offset, bytes.size()), bytes.begin());
  } else {
    read_file_range(path_, offset, bytes);
  }
  normalize_booleans(tensor);
  return tensor;
}

std::optional<Tensor> WeightsFile::read(std::string_view type, const Shape& shape, int64_t offset, int64_t size) {
  const std::optional<ElementType> plain = type_named(type);
  const auto* packed = std::ranges::find(kPackedTypes, lower_case(type), &PackedType::name);
  if (plain ? !is_plain(*plain) : packed == kPackedTypes.end()) return std::nullopt;
  const int64_t count = shape.count();
  if (count == 0) return Tensor(plain ? *plain : packed->unpacked, shape);

  locate();
  if (offset < 0 || size < 0 || static_cast<uint64_t>(offset) + static_cast<uint64_t>(size) > size_) {
    throw invalid("its {} bytes at offset {} lie outside {}, which has {}", size, offset,
                  path_.empty() ? "the weights" : path_.string(), size_)
        .with_remedy(kPairRemedy);
  }
  const int64_t bits = plain ? 8 * static_cast<int64_t>(size_of(*plain)) : packed->bits;
  if (const int64_t stored = size * 8 / bits; stored < count) {
    throw invalid("it has shape {} of {}, but its {} bytes hold only shape [{}]", to_string(shape), type, size, stored);
  }
  const auto [entry, is_new] = known_.try_emplace({std::string(type), offset, count});
  if (is_new) {
    entry->second = plain ? read_plain(*plain, shape, offset)
                          : unpack(*packed, read_plain(ElementType::u8, {(count * bits + 7) / 8}, offset), shape);
  }
  return entry->second.reshaped(shape);
}

}  // namespace inferry::openvino
