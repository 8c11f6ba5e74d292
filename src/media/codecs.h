#pragma once

#include <string_view>

#include "inferry/error.h"
#include "media/image.h"

// What decode_image shares with the decoders of each format.
namespace inferry::media {

struct StoredPicture {
  Tensor pixels;
  int orientation = 1;  // EXIF's code, from 1 to 8.
};

// As Decoding::channels: grey or colour, as the file is.
inline constexpr int kWithoutAlpha = -1;

StoredPicture decode_jpeg(std::string_view bytes, const Decoding& decoding);
StoredPicture decode_png(std::string_view bytes, const Decoding& decoding);

// Throws if the picture is over the limits.
Tensor allocate_picture(int64_t height, int64_t width, int channels, ElementType type = ElementType::u8);

Error damaged_picture(std::string_view format, std::string_view reason);

// The orientation in EXIF data, which starts at its TIFF header. Data that is damaged or silent gives 1.
int exif_orientation(std::string_view tiff);

}  // namespace inferry::media
