#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "base/memory.h"
#include "media/codecs.h"

namespace inferry::media {
namespace {

constexpr uint64_t kFileHeaderBytes = 14;
constexpr uint32_t kOldHeaderBytes = 12;
constexpr uint32_t kInfoHeaderBytes = 40;

enum class Compression : uint32_t { none = 0, runs_of_8 = 1, runs_of_4 = 2, masks = 3, masks_with_alpha = 6 };

Error damaged(std::string_view reason) { return damaged_picture("BMP", reason); }

class BmpDecoder {
 public:
  explicit BmpDecoder(std::string_view bytes) : bytes_(bytes), start_(number(10, 4)), header_bytes_(number(14, 4)) {
    const bool old = header_bytes_ == kOldHeaderBytes;
    if (!old && header_bytes_ < kInfoHeaderBytes) throw damaged("its header is of an unknown kind");
    width_ = old ? int64_t{number(18, 2)} : static_cast<int32_t>(number(18, 4));
    const int64_t height = old ? int64_t{number(20, 2)} : static_cast<int32_t>(number(22, 4));
    top_down_ = height < 0;
    height_ = std::abs(height);
    depth_ = number(old ? 24 : 28, 2);
    if (!old) compression_ = static_cast<Compression>(number(30, 4));
    if (width_ <= 0 || height_ == 0) throw damaged("it has no pixels");
    if (depth_ != 24 && (depth_ > 32 || !std::has_single_bit(depth_))) throw damaged("its depth is unknown");
  }

  Tensor decode() {
    using enum Compression;
    picture_ = allocate_picture(height_, width_, 3);
    if (depth_ <= 8) read_palette();
    if ((compression_ == runs_of_8 && depth_ == 8) || (compression_ == runs_of_4 && depth_ == 4)) {
      read_runs();
    } else if ((compression_ == masks || compression_ == masks_with_alpha) && depth_ >= 16) {
      const uint64_t at = kFileHeaderBytes + kInfoHeaderBytes;
      read_rows({number(at, 4), number(at + 4, 4), number(at + 8, 4)});
    } else if (compression_ == none) {
      read_rows(depth_ == 16 ? Masks{0x7C00, 0x3E0, 0x1F} : kByteMasks);
    } else {
      throw damaged("its compression is unknown");
    }
    return picture_;
  }

 private:
  using Masks = std::array<uint32_t, 3>;
  static constexpr Masks kByteMasks{0xFF0000, 0xFF00, 0xFF};

  const uint8_t* range(uint64_t at, uint64_t count) const {
    if (at + count > bytes_.size()) throw damaged("the file ends too soon");
    return reinterpret_cast<const uint8_t*>(bytes_.data()) + at;
  }

  uint32_t number(uint64_t at, uint64_t count) const {
    const uint8_t* const bytes = range(at, count);
    uint32_t value = 0;
    while (count-- > 0) value = (value << 8) | bytes[count];
    return value;
  }

  uint8_t* row(int64_t stored) {
    return picture_.data<uint8_t>() + (top_down_ ? stored : height_ - 1 - stored) * width_ * 3;
  }

  void read_palette() {
    const bool old = header_bytes_ == kOldHeaderBytes;
    const uint32_t stated = old ? 0 : number(46, 4);
    const uint32_t count = stated == 0 ? 1U << depth_ : std::min(stated, 1U << depth_);
    for (uint64_t i = 0; i < count; ++i) {
      const uint8_t* const colour = range(kFileHeaderBytes + header_bytes_ + i * (old ? 3 : 4), 3);
      palette_[i] = {colour[2], colour[1], colour[0]};
    }
  }

  // Paints the colour whose index comes at `position` among those packed in `indices`.
  void paint(uint8_t* pixel, const uint8_t* indices, int64_t position) const {
    const int64_t bit = position * depth_;
    std::memcpy(pixel, palette_[(indices[bit / 8] >> (8 - depth_ - bit % 8)) & ((1U << depth_) - 1)].data(), 3);
  }

  void read_rows(const Masks& masks) {
    if (std::ranges::count(masks, 0U) > 0) throw damaged("a colour has no bits");
    const int64_t row_bytes = ceil_div<int64_t>(width_ * depth_, 8);
    const uint64_t pixel_bytes = depth_ / 8;
    for (int64_t y = 0; y < height_; ++y) {
      const uint64_t at = start_ + y * round_up<int64_t>(row_bytes, 4);
      const uint8_t* const source = range(at, row_bytes);
      uint8_t* pixel = row(y);
      for (int64_t x = 0; x < width_; ++x, pixel += 3) {
        if (depth_ <= 8) {
          paint(pixel, source, x);
        } else if (depth_ >= 24 && masks == kByteMasks) {
          std::reverse_copy(source + x * pixel_bytes, source + x * pixel_bytes + 3, pixel);
        } else {
          const uint64_t bits = number(at + x * pixel_bytes, pixel_bytes);
          for (size_t c = 0; c < 3; ++c) pixel[c] = static_cast<uint8_t>((bits & masks[c]) * 255 / masks[c]);
        }
      }
    }
  }

  void read_runs() {
    enum Escape : uint8_t { end_of_row, end_of_picture, jump };
    for (int64_t at = 0; at < height_ * width_; ++at) std::memcpy(picture_.data<uint8_t>() + at * 3, &palette_[0], 3);
    int64_t x = 0;
    uint64_t at = start_;
    const auto take = [&](uint64_t count) { return range(std::exchange(at, at + count), count); };
    for (int64_t y = 0; y < height_;) {
      const uint8_t* const code = take(2);
      if (code[0] > 0) {
        for (int i = 0; i < code[0] && x < width_; ++i) paint(row(y) + 3 * x++, code + 1, depth_ == 4 ? i % 2 : 0);
      } else if (code[1] == end_of_row) {
        x = 0;
        ++y;
      } else if (code[1] == end_of_picture) {
        return;
      } else if (code[1] == jump) {
        x += *take(1);
        y += *take(1);
      } else {
        const uint8_t* const indices = take(2 * ceil_div<uint64_t>(uint64_t{code[1]} * depth_, 16));
        for (int i = 0; i < code[1] && x < width_; ++i) paint(row(y) + 3 * x++, indices, i);
      }
    }
  }

  std::string_view bytes_;
  uint64_t start_;
  uint32_t header_bytes_;
  int64_t width_ = 0;
  int64_t height_ = 0;
  bool top_down_ = false;
  uint32_t depth_ = 0;
  Compression compression_ = Compression::none;
  std::array<std::array<uint8_t, 3>, 256> palette_{};
  Tensor picture_;
};

}  // namespace

Picture decode_bmp(std::string_view bytes) { return {BmpDecoder(bytes).decode()}; }

}  // namespace inferry::media
