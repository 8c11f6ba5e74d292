#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "media/codecs.h"

namespace inferry::media {
namespace {

Orientation orientation_of(const WebPDemuxer& file) {
  WebPChunkIterator exif;
  if (WebPDemuxGetChunk(&file, "EXIF", 1, &exif) == 0) return {};
  std::string_view data(reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size);
  WebPDemuxReleaseChunkIterator(&exif);
  if (data.starts_with(kExifPrefix)) data.remove_prefix(kExifPrefix.size());
  return exif_orientation(data);
}

}  // namespace

Picture decode_webp(std::string_view bytes) {
  const WebPData data{reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> file(WebPDemux(&data), WebPDemuxDelete);
  WebPIterator frame;
  if (!file || WebPDemuxGetFrame(file.get(), 1, &frame) == 0)
    throw damaged_picture("WebP", "it is damaged or cut short");
  const WebPIterator first = frame;
  WebPDemuxReleaseIterator(&frame);

  // The first frame of an animation may cover only a part of its canvas. The demuxer has checked that it lies inside.
  Tensor canvas = allocate_picture(WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_HEIGHT),
                                   WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_WIDTH), 3);
  if (first.height != canvas.dim(0) || first.width != canvas.dim(1)) std::ranges::fill(canvas.values<uint8_t>(), 0);
  const int64_t stride = canvas.dim(1) * 3;
  const auto part = canvas.values<uint8_t>().subspan(first.y_offset * stride + int64_t{first.x_offset} * 3);
  if (WebPDecodeRGBInto(first.fragment.bytes, first.fragment.size, part.data(), part.size(),
                        static_cast<int>(stride)) == nullptr) {
    throw damaged_picture("WebP", "its pixels are damaged");
  }
  return {canvas, orientation_of(*file)};
}

}  // namespace inferry::media
