#pragma once

#include <string>
#include <string_view>

#include "inferry/tensor.h"

// Pixels are a uint8 tensor of [height, width, channels], with one channel (grey) or three (red, green, blue).
namespace inferry::media {

inline constexpr int64_t kMostPixels = int64_t{1} << 27;
inline constexpr int64_t kLongestSide = 65535;

// What makes stored pixels upright: a transposition, and then reversing the order of the rows or the columns.
struct Orientation {
  bool transposed = false;
  bool flips_rows = false;
  bool flips_columns = false;
};

struct Picture {
  Tensor pixels;  // As they are stored.
  Orientation orientation;
  // Of the upright picture at its full size.
  int64_t height = pixels.dim(orientation.transposed ? 1 : 0);
  int64_t width = pixels.dim(orientation.transposed ? 0 : 1);
};

// Decodes a JPEG, PNG, WebP or BMP. Alpha is dropped, and 16-bit samples keep their high byte. A picture that is cut
// short is an error. A JPEG may be decoded up to eight times smaller, so long as its sides stay at least `least_side`.
Picture decode_picture(std::string_view bytes, int64_t least_side = kLongestSide);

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
