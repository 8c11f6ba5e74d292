#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <vector>

// jpeglib.h needs <cstdio> first.
#include <jpeglib.h>
// The numbers of the messages depend on the settings in jpeglib.h.
#include <jerror.h>

#include "base/function_ref.h"
#include "base/memory.h"
#include "media/codecs.h"

namespace inferry::media {
namespace {

// Each scan of a progressive file costs a pass over the picture, however few bytes it has. Encoders write about ten.
constexpr int kMostScans = 100;
constexpr int kMostReduction = 8;

class JpegDecoder {
 public:
  JpegDecoder() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = warn;
    progress_.progress_monitor = count_scans;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&info_); }

  Picture decode(std::string_view bytes, const Decoding& decoding, int64_t least_side) {
    if (decoding.channels == 2 || decoding.channels == 4) throw damaged_picture("JPEG", "it has no alpha channel");
    guarded([&] {
      jpeg_create_decompress(&info_);
      info_.progress = &progress_;
      jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_save_markers(&info_, JPEG_APP0 + 1, 0xFFFF);
      jpeg_read_header(&info_, TRUE);
      int reduction = decoding.reduction;
      const int64_t short_side = std::min(info_.image_height, info_.image_width);
      while (reduction < kMostReduction && short_side >= 2 * least_side * reduction) reduction *= 2;
      info_.scale_denom = info_.scale_num * reduction;
      info_.dct_method = decoding.fast_dct ? JDCT_IFAST : JDCT_ISLOW;
      info_.do_fancy_upsampling = decoding.smooth_chroma ? TRUE : FALSE;
      jpeg_calc_output_dimensions(&info_);
    });
    const bool cmyk = info_.out_color_space == JCS_CMYK;
    const bool grey =
        !cmyk && (decoding.channels > 0 ? decoding.channels == 1 : info_.out_color_space == JCS_GRAYSCALE);
    if (!cmyk) info_.out_color_space = grey ? JCS_GRAYSCALE : JCS_RGB;
    Picture picture{allocate_picture(info_.output_height, info_.output_width, grey ? 1 : 3), orientation()};
    picture.height = picture.orientation.transposed ? info_.image_width : info_.image_height;
    picture.width = picture.orientation.transposed ? info_.image_height : info_.image_width;
    check_picture_size(picture.height, picture.width);
    // A file of several scans is held whole, at two bytes a sample.
    checked_bytes(int64_t{info_.image_height} * info_.image_width,
                  jpeg_has_multiple_scans(&info_) == TRUE ? 4 * info_.num_components : 1);

    auto* const pixels = picture.pixels.data<uint8_t>();
    const auto row_bytes = static_cast<size_t>(picture.pixels.shape().count(1, 3));
    std::vector<uint8_t> inks(cmyk ? size_t{4} * info_.output_width : 0);
    guarded([&] {
      jpeg_start_decompress(&info_);
      while (info_.output_scanline < info_.output_height) {
        uint8_t* const row = pixels + info_.output_scanline * row_bytes;
        JSAMPROW target = cmyk ? inks.data() : row;
        jpeg_read_scanlines(&info_, &target, 1);
        if (cmyk) rgb_from_inks(inks, row);
      }
    });
    if (decoding.channels == 1) picture.pixels = to_grey(picture.pixels);
    return picture;
  }

 private:
  // libjpeg reports an error by a jump, so `calls` must hold nothing that has a destructor.
  void guarded(FunctionRef<void()> calls) {
    if (setjmp(escape_) != 0) throw damaged_picture("JPEG", reason_.data());
    calls();
  }

  Orientation orientation() const {
    for (const auto* marker = info_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(kExifPrefix)) return exif_orientation(data.substr(kExifPrefix.size()));
    }
    return {};
  }

  // The inks are stored inverted, as Adobe's programs write them.
  static void rgb_from_inks(const std::vector<uint8_t>& inks, uint8_t* rgb) {
    for (size_t at = 0; at < inks.size(); at += 4) {
      for (size_t ink = 0; ink < 3; ++ink) *rgb++ = static_cast<uint8_t>((inks[at + ink] * inks[at + 3] + 127) / 255);
    }
  }

  static JpegDecoder& owner(j_common_ptr info) { return *static_cast<JpegDecoder*>(info->client_data); }

  [[noreturn]] static void fail(j_common_ptr info) {
    info->err->format_message(info, owner(info).reason_.data());
    std::longjmp(owner(info).escape_, 1);
  }

  // After these warnings libjpeg would make up pixels.
  static void warn(j_common_ptr info, int /*level*/) {
    const int code = info->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC) {
      fail(info);
    }
  }

  static void count_scans(j_common_ptr info) {
    JpegDecoder& decoder = owner(info);
    if (decoder.info_.input_scan_number <= kMostScans) return;
    std::snprintf(decoder.reason_.data(), decoder.reason_.size(), "it has more than %d scans", kMostScans);
    std::longjmp(decoder.escape_, 1);
  }

  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> reason_{};
};

}  // namespace

Picture decode_jpeg(std::string_view bytes, const Decoding& decoding, int64_t least_side) {
  return JpegDecoder().decode(bytes, decoding, least_side);
}

}  // namespace inferry::media
