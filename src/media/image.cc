#include "media/image.h"

#include <algorithm>

#include "base/errors.h"
#include "media/codecs.h"

namespace inferry::media {
namespace {

bool is_jpeg(std::string_view bytes) { return bytes.starts_with("\xFF\xD8\xFF"); }
bool is_png(std::string_view bytes) { return bytes.starts_with("\x89PNG"); }

Error unknown_format(std::string_view bytes, std::string_view formats) {
  return (bytes.empty() ? invalid("the picture is empty") : invalid("this is not a {} picture", formats))
      .with_remedy(fmt::format("Give the bytes of a {} file.", formats));
}

}  // namespace

void check_picture_size(int64_t height, int64_t width) {
  if (std::max(height, width) > kLongestSide || height * width > kMostPixels) {
    throw invalid("the picture is {} by {} pixels, and the limits are {} a side and {} in all", width, height,
                  kLongestSide, kMostPixels)
        .with_remedy("Scale it down first.");
  }
}

Tensor allocate_picture(int64_t height, int64_t width, int channels, ElementType type) {
  check_picture_size(height, width);
  return {type, {height, width, channels}};
}

Error damaged_picture(std::string_view format, std::string_view reason) {
  return invalid("the {} picture cannot be decoded ({})", format, reason)
      .with_remedy("Check that the file is whole, or save it again.");
}

Orientation exif_orientation(std::string_view tiff) {
  constexpr uint64_t kOrientationTag = 0x0112;
  constexpr uint64_t kEntryBytes = 12;
  const bool big_endian = tiff.starts_with("MM");
  const auto number = [&](uint64_t at, uint64_t bytes) {
    uint64_t value = 0;
    if (at + bytes > tiff.size()) return value;
    for (uint64_t i = 0; i < bytes; ++i) {
      value = (value << 8) | static_cast<uint8_t>(tiff[static_cast<size_t>(big_endian ? at + i : at + bytes - 1 - i)]);
    }
    return value;
  };
  const uint64_t directory = number(4, 4);
  for (uint64_t i = 0, entries = number(directory, 2); i < entries; ++i) {
    const uint64_t entry = directory + 2 + i * kEntryBytes;
    if (number(entry, 2) != kOrientationTag) continue;
    const uint64_t code = number(entry + 8, 2);
    return {.transposed = code >= 5 && code <= 8,
            .flips_rows = code == 3 || code == 4 || code == 7 || code == 8,
            .flips_columns = code == 2 || code == 3 || code == 6 || code == 7};
  }
  return {};
}

Picture decode_picture(std::string_view bytes, int64_t least_side) {
  if (is_jpeg(bytes)) return decode_jpeg(bytes, {.channels = kWithoutAlpha}, least_side);
  if (is_png(bytes)) return decode_png(bytes, {.channels = kWithoutAlpha});
  if (bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8, 4) == "WEBP") return decode_webp(bytes);
  if (bytes.starts_with("BM")) return decode_bmp(bytes);
  throw unknown_format(bytes, "JPEG, PNG, WebP or BMP");
}

Tensor decode_image(std::string_view bytes, const Decoding& decoding) {
  if (is_jpeg(bytes)) return decode_jpeg(bytes, decoding).pixels;
  if (is_png(bytes)) return decode_png(bytes, decoding).pixels;
  throw unknown_format(bytes, "JPEG or PNG");
}

Tensor to_grey(const Tensor& picture) {
  if (picture.dim(2) == 1) return picture;
  Tensor grey(ElementType::u8, {picture.dim(0), picture.dim(1), 1});
  const auto* rgb = picture.data<uint8_t>();
  for (uint8_t& level : grey.values<uint8_t>()) {
    level = static_cast<uint8_t>((rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 0x8000) >> 16);
    rgb += 3;
  }
  return grey;
}

}  // namespace inferry::media
