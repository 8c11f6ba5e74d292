#include "pipeline/image_input.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/errors.h"
#include "media/image.h"
#include "media/resize.h"
#include "pipeline/image_layout.h"
#include "pipeline/numbers.h"

namespace inferry::pipeline {
namespace {

constexpr int64_t kLevels = 256;

enum class Channels { rgb, bgr, grey };

std::optional<Channels> read_channels(const Setting* setting) {
  if (setting == nullptr) return std::nullopt;
  return std::min(static_cast<Channels>(setting->choice({"rgb", "bgr", "grey", "gray"})), Channels::grey);
}

media::ResizeFilter read_filter(const Setting* setting) {
  if (setting == nullptr) return media::ResizeFilter::pillow_bilinear;
  return static_cast<media::ResizeFilter>(
      setting->choice({"opencv-nearest", "opencv-linear", "opencv-cubic", "pillow-bilinear", "pillow-bicubic"}));
}

// One number stands for every channel.
double read_for_channel(const Setting* setting, int64_t channel, int64_t channels, double fallback) {
  if (setting == nullptr) return fallback;
  const auto values = setting->items();
  if (values.size() != 1 && std::ssize(values) != channels) {
    throw setting->blame(invalid("'{}' has {} numbers for {} channel{}", setting->key(), values.size(), channels,
                                 channels == 1 ? "" : "s")
                             .with_remedy("Give one number, or one for each channel."));
  }
  return values[values.size() == 1 ? 0 : static_cast<size_t>(channel)].number();
}

// What each level of each channel becomes: (level * scale - mean) / std, in the input's type.
Tensor make_value_table(const Setting& setting, int64_t channels, const Port& port) {
  Tensor table(port.type, {channels, kLevels});
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double scale = read_for_channel(setting.find("scale"), channel, channels, 1);
    const double mean = read_for_channel(setting.find("mean"), channel, channels, 0);
    const double deviation = read_for_channel(setting.find("std"), channel, channels, 1);
    if (deviation == 0) throw setting.find("std")->blame(invalid("'std' is a divisor, and cannot be 0"));
    for (int64_t level = 0; level < kLevels; ++level) {
      const double value = (static_cast<double>(level) * scale - mean) / deviation;
      if (!set_element(table, channel * kLevels + level, value)) {
        throw setting.blame(invalid("input '{}' is {}, which cannot hold {:g}, the value of level {}", port.name,
                                    to_string(port.type), value, level)
                                .with_remedy("Change or remove `scale`, `mean` and `std`."));
      }
    }
  }
  return table;
}

// A half rounds to even, as in torchvision's CenterCrop.
media::ResizeAxis middle_of(int64_t scaled, int64_t count) {
  return {scaled, std::llrint(static_cast<double>(scaled - count) / 2), count};
}

class ImageStep {
 public:
  ImageStep(const Setting& setting, const Port& port) : filter_(read_filter(setting.find("resize"))) {
    const std::optional<Channels> channels = read_channels(setting.find("channels"));
    const int64_t count = channels == Channels::grey ? 1 : 3;
    reversed_ = channels == Channels::bgr;
    layout_ = fit_image_layout(setting, channels ? count : -1, port);
    values_ = make_value_table(setting, layout_.channels, port);
    if (const Setting* crop = setting.find("crop")) cropped_ = crop->choice({"none", "center", "centre"}) != 0;
    if (const Setting* side = setting.find("short_side")) {
      if (!cropped_) throw side->blame(invalid("'short_side' needs a crop").with_remedy("Add `crop: center`."));
      short_side_ = side->integer(std::max(layout_.height, layout_.width), media::kLongestSide);
    }
  }

  Input operator()(std::string_view item) const {
    const Tensor decoded = media::decode_image(item);
    const Tensor picture = resize(layout_.channels == 1 ? media::to_grey(decoded) : decoded);
    Tensor tensor(values_.type(), layout_.shape());
    switch (size_of(values_.type())) {
      case 1: look_up<1>(picture, tensor); break;
      case 2: look_up<2>(picture, tensor); break;
      case 4: look_up<4>(picture, tensor); break;
      default: look_up<8>(picture, tensor);
    }
    return {tensor};
  }

 private:
  Tensor resize(const Tensor& picture) const {
    int64_t height = short_side_.value_or(layout_.height);
    int64_t width = short_side_.value_or(layout_.width);
    if (cropped_) {
      // The picture keeps its proportions, and just covers that area.
      const int64_t height_at_width = picture.dim(0) * width / picture.dim(1);
      width = std::max(width, picture.dim(1) * height / picture.dim(0));
      height = std::max(height, height_at_width);
    }
    return media::resize(picture, filter_, middle_of(height, layout_.height), middle_of(width, layout_.width));
  }

  // Normalises and lays out in one pass. A grey picture serves for every channel.
  template <int64_t kBytes>
  void look_up(const Tensor& picture, Tensor& tensor) const {
    const int64_t pixels = layout_.height * layout_.width;
    const int64_t source_step = picture.dim(2);
    const int64_t target_step = (layout_.channels_last() ? layout_.channels : 1) * kBytes;
    for (int64_t channel = 0; channel < layout_.channels; ++channel) {
      const uint8_t* const levels = picture.data<uint8_t>() + (reversed_ ? 2 - channel : channel) % source_step;
      const auto* const values = static_cast<const char*>(values_.raw()) + channel * kLevels * kBytes;
      auto* const target = static_cast<char*>(tensor.raw()) + channel * (layout_.channels_last() ? 1 : pixels) * kBytes;
      for (int64_t i = 0; i < pixels; ++i) {
        std::memcpy(target + i * target_step, values + levels[i * source_step] * kBytes, kBytes);
      }
    }
  }

  media::ResizeFilter filter_;
  ImageLayout layout_;
  Tensor values_;
  bool reversed_ = false;
  bool cropped_ = false;
  std::optional<int64_t> short_side_;
};

}  // namespace

ItemStep make_image_step(const Setting& setting, const Port& port) {
  setting.allow_keys({"size", "resize", "crop", "short_side", "channels", "layout", "scale", "mean", "std"});
  require_numbers(setting, port);
  return ImageStep(setting, port);
}

}  // namespace inferry::pipeline
