#include <png.h>

#include <array>
#include <bit>
#include <csetjmp>
#include <cstdio>
#include <new>

#include "base/function_ref.h"
#include "media/codecs.h"

namespace inferry::media {
namespace {

class PngDecoder {
 public:
  explicit PngDecoder(std::string_view bytes) : unread_(bytes) {
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, png_const_charp) {});
    if (png_ == nullptr) throw std::bad_alloc();
    info_ = png_create_info_struct(png_);
  }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Picture decode(const Decoding& decoding) {
    guarded([&] {
      png_set_read_fn(png_, this, read);
      // Text and colour profiles go unused, and could inflate to many times the size of the file.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT, reinterpret_cast<png_const_bytep>("eXIf"), 1);
      png_read_info(png_, info_);
    });
    const int kind = png_get_color_type(png_, info_);
    const bool colour = (kind & PNG_COLOR_MASK_COLOR) != 0;
    const bool alpha = (kind & PNG_COLOR_MASK_ALPHA) != 0 ||
                       (kind == PNG_COLOR_TYPE_PALETTE && png_get_valid(png_, info_, PNG_INFO_tRNS) != 0);
    const int stored = (colour ? 3 : 1) + (alpha && decoding.channels != kWithoutAlpha ? 1 : 0);
    const int channels = decoding.channels > 0 ? decoding.channels : stored;
    Tensor picture = allocate_picture(png_get_image_height(png_, info_), png_get_image_width(png_, info_), channels,
                                      decoding.deep ? ElementType::u16 : ElementType::u8);
    auto* const pixels = static_cast<uint8_t*>(picture.raw());
    const size_t row_bytes = picture.shape().count(1, 3) * size_of(picture.type());
    guarded([&] {
      png_set_expand(png_);
      decoding.deep ? png_set_expand_16(png_) : png_set_strip_16(png_);
      if (decoding.deep && std::endian::native == std::endian::little) png_set_swap(png_);
      channels % 2 == 0 ? png_set_add_alpha(png_, 0xFFFF, PNG_FILLER_AFTER) : png_set_strip_alpha(png_);
      if (colour && channels < 3) png_set_rgb_to_gray(png_, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
      if (!colour && channels >= 3) png_set_gray_to_rgb(png_);
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      if (png_get_rowbytes(png_, info_) != row_bytes) png_error(png_, "its channels cannot be converted");
      for (int pass = 0; pass < passes; ++pass) {
        for (int64_t y = 0; y < picture.dim(0); ++y) png_read_row(png_, pixels + y * row_bytes, nullptr);
      }
      png_read_end(png_, info_);
    });

    png_uint_32 exif_size = 0;
    png_bytep exif = nullptr;
    png_get_eXIf_1(png_, info_, &exif_size, &exif);
    return {picture, exif_orientation({reinterpret_cast<const char*>(exif), exif_size})};
  }

 private:
  // libpng reports an error by a jump, so `calls` must hold nothing that has a destructor.
  void guarded(FunctionRef<void()> calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) throw damaged_picture("PNG", reason_.data());
    calls();
  }

  static void fail(png_structp png, png_const_charp message) {
    auto& reason = static_cast<PngDecoder*>(png_get_error_ptr(png))->reason_;
    std::snprintf(reason.data(), reason.size(), "%s", message);
    png_longjmp(png, 1);
  }

  static void read(png_structp png, png_bytep target, size_t count) {
    std::string_view& unread = static_cast<PngDecoder*>(png_get_io_ptr(png))->unread_;
    if (count > unread.size()) png_error(png, "the file ends too soon");
    unread.remove_prefix(unread.copy(reinterpret_cast<char*>(target), count));
  }

  std::string_view unread_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  std::array<char, 200> reason_{};
};

}  // namespace

Picture decode_png(std::string_view bytes, const Decoding& decoding) { return PngDecoder(bytes).decode(decoding); }

}  // namespace inferry::media
