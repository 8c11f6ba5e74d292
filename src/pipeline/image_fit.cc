#include "pipeline/image_fit.h"

#include <algorithm>
#include <cmath>

#include "base/errors.h"

namespace inferry::pipeline {
namespace {

using media::ResizeLibrary;

// A half rounds to even, as in Python.
int64_t half_of(int64_t size) { return std::llrint(static_cast<double>(size) / 2); }

int64_t scaled_side(int64_t side, double factor) {
  return std::max<int64_t>(std::llrint(static_cast<double>(side) * factor), 1);
}

double ratio(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

}  // namespace

ImageFit::ImageFit(const Setting& setting, const ImageLayout& layout, ResizeLibrary library)
    : mode_(layout.free ? Mode::free : Mode::stretch), library_(library), height_(layout.height), width_(layout.width) {
  const auto choose = [&](const Setting& key, Mode mode) {
    if (mode_ != Mode::stretch) {
      throw key.blame(invalid("`crop`, `letterbox` and `size: free` exclude each other").with_remedy("Keep one."));
    }
    mode_ = mode;
  };
  if (const Setting* key = setting.find("crop"); key != nullptr && key->choice({"none", "center", "centre"}) != 0) {
    choose(*key, Mode::crop);
  }
  if (const Setting* key = setting.find("letterbox")) {
    const size_t place = key->choice({"none", "false", "top-left", "center", "centre", "true"});
    if (place >= 2) choose(*key, place == 2 ? Mode::corner : Mode::letterbox);
  }
  if (const Setting* side = setting.find("short_side")) {
    if (mode_ != Mode::crop && mode_ != Mode::free) {
      throw side->blame(invalid("'short_side' needs a crop").with_remedy("Add `crop: center`, or `size: free`."));
    }
    short_side_ = side->integer(std::max<int64_t>({height_, width_, 1}), media::kLongestSide);
  }
  if (const Setting* side = setting.find("long_side")) {
    if (mode_ != Mode::free) throw side->blame(invalid("'long_side' needs `size: free`"));
    long_side_ = side->integer(1, media::kLongestSide);
  } else if (mode_ == Mode::free && short_side_) {
    throw setting.blame(
        invalid("'short_side' alone lets a thin picture grow without bound").with_remedy("Set `long_side` too."));
  }
}

Placement ImageFit::place(int64_t height, int64_t width) const {
  switch (mode_) {
    case Mode::stretch: return {{height, height_, 0, height_}, {width, width_, 0, width_}};
    case Mode::crop: return crop(height, width);
    case Mode::free: return keep_proportions(height, width);
    default: return letterbox(height, width);
  }
}

int64_t ImageFit::enough_side() const {
  return short_side_.value_or(mode_ == Mode::free ? long_side_.value_or(media::kLongestSide)
                                                  : std::max(height_, width_));
}

// The picture keeps its proportions and just covers the area, with the rounding of torchvision's Resize and CenterCrop.
Placement ImageFit::crop(int64_t height, int64_t width) const {
  const int64_t least_height = short_side_.value_or(height_);
  const int64_t least_width = short_side_.value_or(width_);
  const int64_t rows = std::max(least_height, height * least_width / width);
  const int64_t columns = std::max(least_width, width * least_height / height);
  return {{height, rows, -half_of(rows - height_), height_}, {width, columns, -half_of(columns - width_), width_}};
}

// The rounding is that of Pillow's ImageOps.pad, of YOLO's letterbox on OpenCV, or of TensorFlow's resize_with_pad.
Placement ImageFit::letterbox(int64_t height, int64_t width) const {
  const auto along = [&](int64_t original, int64_t input) {
    Span span{.original = original, .input = input};
    if (library_ == ResizeLibrary::pillow || library_ == ResizeLibrary::opencv) {
      span.scaled = scaled_side(original, std::min(ratio(height_, height), ratio(width_, width)));
      span.offset = library_ == ResizeLibrary::pillow ? half_of(input - span.scaled) : (input - span.scaled) / 2;
    } else {
      const auto divisor = static_cast<float>(std::max(ratio(height, height_), ratio(width, width_)));
      const float scaled = static_cast<float>(original) / divisor;
      span.scaled = std::clamp<int64_t>(static_cast<int64_t>(scaled), 1, input);
      span.offset = static_cast<int64_t>((static_cast<float>(input) - scaled) / 2);
    }
    span.offset = mode_ == Mode::corner ? 0 : std::clamp<int64_t>(span.offset, 0, input - span.scaled);
    return span;
  };
  return {along(height, height_), along(width, width_)};
}

Placement ImageFit::keep_proportions(int64_t height, int64_t width) const {
  double factor = short_side_ ? ratio(*short_side_, std::min(height, width)) : 1;
  factor = std::min(factor, ratio(long_side_.value_or(media::kLongestSide), std::max(height, width)));
  const int64_t rows = scaled_side(height, factor);
  const int64_t columns = scaled_side(width, factor);
  return {{height, rows, 0, rows}, {width, columns, 0, columns}};
}

}  // namespace inferry::pipeline
