// Stands in for the picture codecs in a build without their libraries.

#include "base/left_out.h"

#include "media/codecs.h"

namespace inferry::media {
namespace {

Error no_codecs() { return left_out("JPEG, PNG and WebP", "INFERRY_IMAGES"); }

}  // namespace

Picture decode_jpeg(std::string_view /*bytes*/, const Decoding& /*decoding*/, int64_t /*least_side*/) {
  throw no_codecs();
}
Picture decode_png(std::string_view /*bytes*/, const Decoding& /*decoding*/) { throw no_codecs(); }
Picture decode_webp(std::string_view /*bytes*/) { throw no_codecs(); }
std::string encode_png(const Tensor& /*picture*/) { throw no_codecs(); }

}  // namespace inferry::media
