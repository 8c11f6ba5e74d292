#include "media/canvas.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/view.h"
#include "media/resize.h"

namespace inferry::media {
namespace {

constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.,-_/#";
// Seven rows of five dots, from the highest bit.
constexpr std::array<uint64_t, kLetters.size()> kShapes{
    0x3A31FC631, 0x7A31F463E, 0x3E108420F, 0x7A318C63E, 0x7E10F421F, 0x7E10F4210, 0x3E109C62E, 0x4631FC631, 0x38842108E,
    0x04210862E, 0x4654C5251, 0x42108421F, 0x47758C631, 0x47359C631, 0x3A318C62E, 0x7A31F4210, 0x3A318D64D, 0x7A31F4A31,
    0x3E107043E, 0x7C8421084, 0x46318C62E, 0x46318A944, 0x46318D771, 0x462A22A31, 0x462A21084, 0x7C222221F, 0x3A31AC62E,
    0x11842108E, 0x3A213221F, 0x78217043E, 0x4631F8421, 0x7E1E0843E, 0x3A10F462E, 0x7C2221084, 0x3A317462E, 0x3A317842E,
    0x000000004, 0x000000088, 0x000070000, 0x00000001F, 0x042222210, 0x295F57D4A};
constexpr int64_t kRows = 7;
constexpr int64_t kColumns = 5;

}  // namespace

Canvas::Canvas(const Picture& picture)
    : pixels_(resize(picture,
                     {.rows = {picture.height, 0, picture.height}, .columns = {picture.width, 0, picture.width}})) {
  if (pixels_.dim(2) == 3) return;
  const Tensor grey = std::exchange(pixels_, Tensor(ElementType::u8, {height(), width(), 3}));
  copy(View(grey).broadcast_to(pixels_.shape()), View(pixels_));
}

void Canvas::fill(int64_t top, int64_t left, int64_t bottom, int64_t right, Colour colour) {
  for (int64_t row = std::max<int64_t>(top, 0); row < std::min(bottom, height()); ++row) {
    for (int64_t column = std::max<int64_t>(left, 0); column < std::min(right, width()); ++column) {
      std::ranges::copy(colour, pixels_.data<uint8_t>() + (row * width() + column) * 3);
    }
  }
}

void Canvas::tint(int64_t row, int64_t column, Colour colour) {
  if (row < 0 || row >= height() || column < 0 || column >= width()) return;
  uint8_t* const pixel = pixels_.data<uint8_t>() + (row * width() + column) * 3;
  for (size_t c = 0; c < 3; ++c) pixel[c] = static_cast<uint8_t>((pixel[c] + colour[c]) / 2);
}

void Canvas::write(int64_t top, int64_t left, std::string_view text, int64_t scale, Colour colour) {
  for (const char letter : text) {
    const size_t index = kLetters.find(static_cast<char>(std::toupper(static_cast<unsigned char>(letter))));
    for (int64_t dot = 0; index != std::string_view::npos && dot < kRows * kColumns; ++dot) {
      if (((kShapes[index] >> (kRows * kColumns - 1 - dot)) & 1) == 0) continue;
      const int64_t row = top + (1 + dot / kColumns) * scale;
      const int64_t column = left + (1 + dot % kColumns) * scale;
      fill(row, column, row + scale, column + scale, colour);
    }
    left += kLetterWidth * scale;
  }
}

}  // namespace inferry::media
