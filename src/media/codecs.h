#pragma once

#include <string_view>

#include "inferry/error.h"
#include "media/image.h"

// What decode_picture shares with the decoders of each format.
namespace inferry::media {

// As Decoding::channels: grey or colour, as the file is.
inline constexpr int kWithoutAlpha = -1;

inline constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

Picture decode_jpeg(std::string_view bytes, const Decoding& decoding, int64_t least_side = kLongestSide);
Picture decode_png(std::string_view bytes, const Decoding& decoding);
Picture decode_webp(std::string_view bytes);
Picture decode_bmp(std::string_view bytes);

// Both throw if the picture is over the limits.
void check_picture_size(int64_t height, int64_t width);
Tensor allocate_picture(int64_t height, int64_t width, int channels, ElementType type = ElementType::u8);

Error damaged_picture(std::string_view format, std::string_view reason);

// The orientation in EXIF data, which starts at its TIFF header. Data that is damaged or silent means upright.
Orientation exif_orientation(std::string_view tiff);

}  // namespace inferry::media
