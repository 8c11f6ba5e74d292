#pragma once

#include <string_view>

#include "inferry/error.h"
#include "inferry/tensor.h"

// What decode_image shares with the decoders of each format.
namespace inferry::media {

struct StoredPicture {
  Tensor pixels;
  int orientation = 1;  // EXIF's code, from 1 to 8.
};

StoredPicture decode_jpeg(std::string_view bytes);
StoredPicture decode_png(std::string_view bytes);

// Throws if the picture is over the limits.
Tensor allocate_picture(int64_t height, int64_t width, int channels);

Error damaged_picture(std::string_view format, std::string_view reason);

// The orientation in EXIF data, which starts at its TIFF header. Data that is damaged or silent gives 1.
int exif_orientation(std::string_view tiff);

}  // namespace inferry::media
