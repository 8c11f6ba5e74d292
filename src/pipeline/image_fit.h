#pragma once

#include <optional>

#include "media/resize.h"
#include "pipeline/image_layout.h"
#include "pipeline/step.h"

namespace inferry::pipeline {

// How a picture of any size comes to fill the input: stretched, cropped, in a letterbox, or in its own proportions.
class ImageFit {
 public:
  ImageFit(const Setting& setting, const ImageLayout& layout, media::ResizeLibrary library);

  Placement place(int64_t height, int64_t width) const;
  // A picture whose sides are both this long is not enlarged.
  int64_t enough_side() const;
  bool pads() const { return mode_ == Mode::letterbox || mode_ == Mode::corner; }

 private:
  enum class Mode { stretch, crop, letterbox, corner, free };

  Placement crop(int64_t height, int64_t width) const;
  Placement letterbox(int64_t height, int64_t width) const;
  Placement keep_proportions(int64_t height, int64_t width) const;

  Mode mode_ = Mode::stretch;
  media::ResizeLibrary library_;
  int64_t height_;
  int64_t width_;
  std::optional<int64_t> short_side_;
  std::optional<int64_t> long_side_;
};

}  // namespace inferry::pipeline
