#include <png.h>

#include "base/errors.h"
#include "media/image.h"

namespace inferry::media {

std::string encode_png(const Tensor& picture) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(picture.dim(1)),
                  .height = static_cast<png_uint_32>(picture.dim(0)),
                  .format = picture.dim(2) == 3 ? png_uint_32{PNG_FORMAT_RGB} : png_uint_32{PNG_FORMAT_GRAY},
                  .flags = PNG_IMAGE_FLAG_FAST};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  Tensor room(ElementType::u8, {static_cast<int64_t>(size)});
  if (png_image_write_to_memory(&image, room.raw(), &size, 0, picture.data<uint8_t>(), 0, nullptr) == 0) {
    throw invalid("the picture cannot be saved as a PNG ({})", image.message);
  }
  return {static_cast<const char*>(room.raw()), size};
}

}  // namespace inferry::media
