#include "media/image.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/errors.h"
#include "base/view.h"
#include "media/codecs.h"

namespace inferry::media {
namespace {

// Tiles keep the rows that are read across in the cache.
template <int kChannels>
void copy_pixels(const View& from, uint8_t* to) {
  constexpr int64_t kTile = 64;
  const int64_t height = from.shape[0];
  const int64_t width = from.shape[1];
  const int64_t step = from.strides[1];
  for (int64_t left = 0; left < width; left += kTile) {
    const int64_t count = std::min(kTile, width - left);
    for (int64_t y = 0; y < height; ++y) {
      const auto* source = reinterpret_cast<const uint8_t*>(from.data) + y * from.strides[0] + left * step;
      uint8_t* const target = to + (y * width + left) * kChannels;
      for (int64_t x = 0; x < count; ++x) std::memcpy(target + x * kChannels, source + x * step, kChannels);
    }
  }
}

Tensor upright(const StoredPicture& stored) {
  const int code = stored.orientation;
  if (code == 1) return stored.pixels;
  View view(stored.pixels);
  if (code >= 5) view = view.permute(std::array{1, 0, 2});
  const auto flip = [&](int axis) { view = view.narrow(axis, view.shape[axis] - 1, view.shape[axis], -1); };
  if (code == 3 || code == 4 || code == 7 || code == 8) flip(0);
  if (code == 2 || code == 3 || code == 6 || code == 7) flip(1);
  Tensor turned(ElementType::u8, view.shape);
  (turned.dim(2) == 3 ? copy_pixels<3> : copy_pixels<1>)(view, turned.data<uint8_t>());
  return turned;
}

StoredPicture decode(std::string_view bytes, const Decoding& decoding) {
  if (bytes.starts_with("\xFF\xD8\xFF")) return decode_jpeg(bytes, decoding);
  if (bytes.starts_with("\x89PNG")) return decode_png(bytes, decoding);
  throw invalid("{}", bytes.empty() ? "the picture is empty" : "this is neither a JPEG nor a PNG picture")
      .with_remedy("Give the bytes of a JPEG or PNG file.");
}

}  // namespace

Tensor allocate_picture(int64_t height, int64_t width, int channels, ElementType type) {
  if (std::max(height, width) > kLongestSide || height * width > kMostPixels) {
    throw invalid("the picture is {} by {} pixels, and the limits are {} a side and {} in all", width, height,
                  kLongestSide, kMostPixels)
        .with_remedy("Scale it down first.");
  }
  return {type, {height, width, channels}};
}

Error damaged_picture(std::string_view format, std::string_view reason) {
  return invalid("the {} picture cannot be decoded ({})", format, reason)
      .with_remedy("Check that the file is whole, or save it again.");
}

int exif_orientation(std::string_view tiff) {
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
    return code >= 1 && code <= 8 ? static_cast<int>(code) : 1;
  }
  return 1;
}

Tensor decode_image(std::string_view bytes) { return upright(decode(bytes, {.channels = kWithoutAlpha})); }

Tensor decode_image(std::string_view bytes, const Decoding& decoding) { return decode(bytes, decoding).pixels; }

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
