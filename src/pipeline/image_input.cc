#include "pipeline/image_input.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/errors.h"
#include "pipeline/image_fit.h"
#include "pipeline/numbers.h"

namespace inferry::pipeline {
namespace {

constexpr int64_t kLevels = 256;

enum class Channels { rgb, bgr, grey };

std::optional<Channels> read_channels(const Setting* setting) {
  if (setting == nullptr) return std::nullopt;
  return std::min(static_cast<Channels>(setting->choice({"rgb", "bgr", "grey", "gray"})), Channels::grey);
}

// -1 leaves it to the model.
int64_t count_of(std::optional<Channels> channels) {
  if (!channels) return -1;
  return channels == Channels::grey ? 1 : 3;
}

media::ResizeFilter read_filter(const Setting* setting) {
  using enum media::ResizeLibrary;
  using enum media::ResizeKernel;
  static constexpr auto kFilters = std::to_array<std::pair<std::string_view, media::ResizeFilter>>({
      {"opencv-nearest", {opencv, nearest}},
      {"opencv-linear", {opencv, linear}},
      {"opencv-cubic", {opencv, cubic}},
      {"opencv-area", {opencv, area}},
      {"opencv-lanczos", {opencv, lanczos}},
      {"pillow-nearest", {pillow, nearest}},
      {"pillow-bilinear", {pillow, linear}},
      {"pillow-bicubic", {pillow, cubic}},
      {"pillow-lanczos", {pillow, lanczos}},
      {"tensorflow-nearest", {tensorflow, nearest}},
      {"tensorflow-bilinear", {tensorflow, linear}},
      {"tensorflow-bicubic", {tensorflow, cubic}},
      {"tensorflow-area", {tensorflow, area}},
      {"tensorflow1-nearest", {tensorflow1, nearest}},
      {"tensorflow1-bilinear", {tensorflow1, linear}},
      {"tensorflow1-bicubic", {tensorflow1, cubic}},
      {"tensorflow1-aligned", {tensorflow1_aligned, linear}},
  });
  if (setting == nullptr) return {pillow, linear};
  std::vector<std::string_view> names;
  names.reserve(kFilters.size());
  for (const auto& [name, filter] : kFilters) names.push_back(name);
  return kFilters[setting->choice(names)].second;
}

// One number stands for every channel.
const Setting& item_for_channel(const Setting& setting, int64_t channel, int64_t channels) {
  const auto values = setting.items();
  if (values.size() != 1 && std::ssize(values) != channels) {
    throw setting.blame(invalid("'{}' has {} numbers for {} channel{}", setting.key(), values.size(), channels,
                                channels == 1 ? "" : "s")
                            .with_remedy("Give one number, or one for each channel."));
  }
  return values[values.size() == 1 ? 0 : static_cast<size_t>(channel)];
}

double read_for_channel(const Setting* setting, int64_t channel, int64_t channels, double fallback) {
  return setting != nullptr ? item_for_channel(*setting, channel, channels).number() : fallback;
}

// What the levels of one channel become.
struct Normalisation {
  double scale = 1;
  double mean = 0;
  double deviation = 1;

  double operator()(double level) const { return (level * scale - mean) / deviation; }
};

std::vector<Normalisation> read_normalisations(const Setting& setting, int64_t channels) {
  std::vector<Normalisation> all;
  for (int64_t channel = 0; channel < channels; ++channel) {
    all.push_back({read_for_channel(setting.find("scale"), channel, channels, 1),
                   read_for_channel(setting.find("mean"), channel, channels, 0),
                   read_for_channel(setting.find("std"), channel, channels, 1)});
    if (all.back().deviation == 0) throw setting.find("std")->blame(invalid("'std' is a divisor, and cannot be 0"));
  }
  return all;
}

// The value of each level of each channel, in the input's type.
Tensor make_value_table(const std::vector<Normalisation>& channels, const Port& port) {
  Tensor table(port.type, {std::ssize(channels), kLevels});
  for (int64_t at = 0; at < table.size(); ++at) {
    const double value = channels[at / kLevels](static_cast<double>(at % kLevels));
    if (!set_element(table, at, value)) {
      throw invalid("input '{}' is {}, which cannot hold {:g}, the value of level {}", port.name, to_string(port.type),
                    value, at % kLevels)
          .with_remedy("Change or remove `scale`, `mean` and `std`.");
    }
  }
  return table;
}

media::ResizeAxis visible_part(const Span& span) {
  return {span.scaled, std::max<int64_t>(-span.offset, 0), std::min(span.scaled, span.input)};
}

// One channel of one line, on its way into the input.
struct Run {
  const int32_t* samples;
  int64_t sample_step;
  int64_t count;
  int64_t target;
  int64_t target_step;
};

template <class Bits>
void look_up(const Run run, const void* values, void* tensor) {
  for (int64_t i = 0; i < run.count; ++i) {
    std::memcpy(static_cast<Bits*>(tensor) + run.target + i * run.target_step,
                static_cast<const Bits*>(values) + run.samples[i * run.sample_step], sizeof(Bits));
  }
}

class ImageStep {
 public:
  ImageStep(const Setting& setting, const Port& port)
      : filter_(read_filter(setting.find("resize"))),
        channels_(read_channels(setting.find("channels"))),
        layout_(fit_image_layout(setting, count_of(channels_), port)),
        fit_(setting, layout_, filter_.library),
        normalisations_(read_normalisations(setting, layout_.channels)),
        values_(setting.blaming([&] { return make_value_table(normalisations_, port); })),
        // TensorFlow resizes to floats.
        fine_(filter_.library >= media::ResizeLibrary::tensorflow && port.type == ElementType::f32),
        upright_(reads_exif(setting)),
        least_side_(setting.flag_or("draft", false) ? fit_.enough_side() : media::kLongestSide) {
    const Setting* const fill = setting.find("fill");
    if (fill != nullptr && !fit_.pads()) {
      throw fill->blame(invalid("'fill' needs a letterbox").with_remedy("Add `letterbox: center`."));
    }
    for (int64_t channel = 0; fill != nullptr && channel < layout_.channels; ++channel) {
      const int64_t level = item_for_channel(*fill, channel, layout_.channels).integer(0, kLevels - 1);
      fill_[channel] = static_cast<int32_t>(level << (fine_ ? media::kFineBits : 0));
    }
  }

  Input operator()(std::string_view item) const {
    const media::Picture picture = decode(item);
    const Placement placement = fit_.place(picture.height, picture.width);
    const auto& [rows, columns] = placement;
    ImageLayout layout = layout_;
    layout.height = rows.input;
    layout.width = columns.input;
    Tensor tensor(values_.type(), layout.shape());
    if (fit_.pads()) fill_margins(placement, layout, tensor);

    const int64_t stored = picture.pixels.dim(2);
    const int64_t top = std::max<int64_t>(rows.offset, 0);
    const int64_t left = std::max<int64_t>(columns.offset, 0);
    media::resize(
        picture, {filter_, visible_part(rows), visible_part(columns), fine_}, [&](const media::ResizedLine& line) {
          for (int64_t channel = 0; channel < layout.channels; ++channel) {
            // A grey picture serves for every channel.
            const int64_t source = (channels_ == Channels::bgr ? 2 - channel : channel) % stored;
            put({line.samples + source, stored, line.pixels, layout.offset(channel, top + line.row, left + line.column),
                 layout.offset(0, line.row_step, line.column_step)},
                channel, tensor);
          }
        });
    return {tensor, placement};
  }

 private:
  media::Picture decode(std::string_view item) const {
    media::Picture picture = media::decode_picture(item, least_side_);
    if (layout_.channels == 1) picture.pixels = media::to_grey(picture.pixels);
    if (!upright_ && std::exchange(picture.orientation, {}).transposed) std::swap(picture.height, picture.width);
    return picture;
  }

  void fill_margins(const Placement& placement, const ImageLayout& layout, Tensor& tensor) const {
    const auto& [rows, columns] = placement;
    for (int64_t channel = 0; channel < layout.channels; ++channel) {
      for (int64_t row = 0; row < rows.input; ++row) {
        const auto fill = [&](int64_t from, int64_t to) {
          put({&fill_[channel], 0, to - from, layout.offset(channel, row, from), layout.offset(0, 0, 1)}, channel,
              tensor);
        };
        const bool covered = row >= rows.offset && row < rows.offset + rows.scaled;
        fill(0, columns.offset);
        fill(columns.offset + (covered ? columns.scaled : 0), columns.input);
      }
    }
  }

  void put(const Run run, int64_t channel, Tensor& tensor) const {
    if (fine_) {
      const Normalisation& normalise = normalisations_[channel];
      const auto gain = static_cast<float>(normalise.scale / normalise.deviation / (1 << media::kFineBits));
      const auto bias = static_cast<float>(normalise(0));
      float* const target = tensor.data<float>() + run.target;
      for (int64_t i = 0; i < run.count; ++i) {
        target[i * run.target_step] = static_cast<float>(run.samples[i * run.sample_step]) * gain + bias;
      }
      return;
    }
    const auto bytes = static_cast<int64_t>(size_of(values_.type()));
    const void* const values = static_cast<const char*>(values_.raw()) + channel * kLevels * bytes;
    switch (bytes) {
      case 1: look_up<uint8_t>(run, values, tensor.raw()); break;
      case 2: look_up<uint16_t>(run, values, tensor.raw()); break;
      case 4: look_up<uint32_t>(run, values, tensor.raw()); break;
      default: look_up<uint64_t>(run, values, tensor.raw());
    }
  }

  media::ResizeFilter filter_;
  std::optional<Channels> channels_;
  ImageLayout layout_;
  ImageFit fit_;
  std::vector<Normalisation> normalisations_;
  Tensor values_;
  bool fine_;
  bool upright_;
  int64_t least_side_;
  std::array<int32_t, 3> fill_{};
};

// For a model that decodes the file itself.
ItemStep make_file_step(const Setting& setting, const Port& port) {
  if (const auto keys = setting.entries(); !keys.empty()) {
    throw keys.front().blame(invalid("input '{}' is string, so the model is given the file as it is", port.name)
                                 .with_remedy("Write `image: {}`."));
  }
  const Shape shape = Shape::filled(port.shape ? port.shape->rank() : 1, 1);
  if (port.shape && std::ranges::any_of(*port.shape, [](int64_t size) { return size == 0 || size > 1; })) {
    throw setting.blame(invalid("one file does not fit input '{}' of shape {}", port.name, to_string(*port.shape)));
  }
  return [shape](std::string_view item) { return Input{Tensor::scalar(std::string(item)).reshaped(shape)}; };
}

}  // namespace

bool reads_exif(const Setting& setting) { return setting.flag_or("exif", true); }

ItemStep make_image_step(const Setting& setting, const Port& port) {
  setting.allow_keys({"size", "resize", "crop", "letterbox", "fill", "short_side", "long_side", "channels", "layout",
                      "scale", "mean", "std", "exif", "draft"});
  if (port.type == ElementType::string) return make_file_step(setting, port);
  require_numbers(setting, port);
  return ImageStep(setting, port);
}

}  // namespace inferry::pipeline
