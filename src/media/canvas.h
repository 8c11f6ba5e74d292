#pragma once

#include <array>
#include <string_view>

#include "media/image.h"

namespace inferry::media {

using Colour = std::array<uint8_t, 3>;

// An upright colour picture to draw on. Whatever falls outside it is left out.
class Canvas {
 public:
  // The room that a letter takes at scale 1, with its margin.
  static constexpr int64_t kLetterWidth = 6;
  static constexpr int64_t kLetterHeight = 9;

  explicit Canvas(const Picture& picture);

  const Tensor& pixels() const { return pixels_; }
  int64_t height() const { return pixels_.dim(0); }
  int64_t width() const { return pixels_.dim(1); }

  void fill(int64_t top, int64_t left, int64_t bottom, int64_t right, Colour colour);
  // Mixes one pixel with the colour, half and half.
  void tint(int64_t row, int64_t column, Colour colour);
  // In capitals. What is not a digit, a Latin letter or a common sign is left blank.
  void write(int64_t top, int64_t left, std::string_view text, int64_t scale, Colour colour);

 private:
  Tensor pixels_;
};

}  // namespace inferry::media
