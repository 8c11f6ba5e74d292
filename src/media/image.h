#pragma once

#include <string>
#include <string_view>

#include "inferry/tensor.h"

// A picture is a uint8 tensor of [height, width, channels], with one channel (grey) or three (red, green, blue).
namespace inferry::media {

inline constexpr int64_t kMostPixels = int64_t{1} << 27;
inline constexpr int64_t kLongestSide = 65535;

// Decodes a JPEG or a PNG, and turns it upright if its EXIF data says how. Alpha is dropped, and 16-bit samples keep
// their high byte. A picture that is cut short is an error.
Tensor decode_image(std::string_view bytes);

// For a model's own decoding ops.
struct Decoding {
  int channels = 0;   // Grey, grey and alpha, colour, or colour and alpha. 0 keeps what the file has.
  bool deep = false;  // A PNG gives uint16.
  // For a JPEG.
  int reduction = 1;  // Divides the sides by 1, 2, 4 or 8.
  bool fast_dct = false;
  bool smooth_chroma = true;

  bool operator==(const Decoding&) const = default;
};

// Decodes a JPEG or a PNG as it is stored, whatever its EXIF data says.
Tensor decode_image(std::string_view bytes, const Decoding& decoding);

std::string encode_png(const Tensor& picture);

// By the weights of ITU-R BT.601, as in Pillow and OpenCV.
Tensor to_grey(const Tensor& picture);

}  // namespace inferry::media
