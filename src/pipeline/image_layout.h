#pragma once

#include <string_view>

#include "base/setting.h"
#include "inferry/signature.h"

namespace inferry::pipeline {

// How one picture fills a model's input. A size of -1 is not yet known.
struct ImageLayout {
  std::string_view axes;  // As "nchw": batch, channels, height and width.
  int64_t channels = -1;
  int64_t height = -1;
  int64_t width = -1;
  bool free = false;  // Each picture decides the height and the width.

  Shape shape() const;
  bool channels_last() const { return axes.back() == 'c'; }
  // The position of an element in the tensor.
  int64_t offset(int64_t channel, int64_t row, int64_t column) const {
    return channels_last() ? (row * width + column) * channels + channel : (channel * height + row) * width + column;
  }
};

// Joins what an `image` step says with what the model declares. `channels` is -1 if the step is silent on it.
// Throws if the two disagree, or leave the layout or the size open.
ImageLayout fit_image_layout(const Setting& setting, int64_t channels, const Port& port);

}  // namespace inferry::pipeline
