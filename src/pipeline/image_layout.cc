#include "pipeline/image_layout.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "base/errors.h"
#include "media/image.h"

namespace inferry::pipeline {
namespace {

std::optional<ImageLayout> fit(ImageLayout layout, const Port& port) {
  const auto agree = [](int64_t& size, int64_t declared) {
    if (size < 0) size = declared;
    return size != 0 && (declared < 0 || size == declared);
  };
  if (layout.axes.find('c') == std::string_view::npos && !agree(layout.channels, 1)) return std::nullopt;
  if (!port.shape) return layout;
  if (port.shape->rank() != std::ssize(layout.axes)) return std::nullopt;
  int64_t batch = 1;
  for (int axis = 0; const char letter : layout.axes) {
    int64_t* size = &batch;
    if (letter == 'c') size = &layout.channels;
    if (letter == 'h') size = &layout.height;
    if (letter == 'w') size = &layout.width;
    if (!agree(*size, (*port.shape)[axis++])) return std::nullopt;
  }
  if (layout.channels > 1 && layout.channels != 3) return std::nullopt;
  return layout;
}

// A declared size of 1 or 3 speaks for a channel axis most strongly, and an open size least.
int evidence_for(const ImageLayout& layout, const Port& port) {
  const size_t axis = layout.axes.find('c');
  if (axis == std::string_view::npos) return 1;
  return (*port.shape)[static_cast<int>(axis)] > 0 ? 2 : 0;
}

void read_size(const Setting& size, ImageLayout& layout) {
  if (!size.is_list() && !size.text().empty() && std::isalpha(static_cast<unsigned char>(size.text()[0])) != 0) {
    layout.free = size.choice({"free"}) == 0;
    return;
  }
  const auto sides = size.items();
  if (sides.empty() || sides.size() > 2) throw size.blame(invalid("'size' needs [height, width], or one number"));
  layout.height = sides.front().integer(1, media::kLongestSide);
  layout.width = sides.back().integer(1, media::kLongestSide);
}

}  // namespace

Shape ImageLayout::shape() const {
  Shape sizes;
  for (const char letter : axes) {
    switch (letter) {
      case 'c': sizes.push_back(channels); break;
      case 'h': sizes.push_back(height); break;
      case 'w': sizes.push_back(width); break;
      default: sizes.push_back(1);
    }
  }
  return sizes;
}

ImageLayout fit_image_layout(const Setting& setting, int64_t channels, const Port& port) {
  ImageLayout wanted{.channels = channels};
  if (const Setting* size = setting.find("size")) read_size(*size, wanted);
  std::vector<std::string_view> orders{"nchw", "nhwc", "chw", "hwc", "nhw", "hw"};
  if (const Setting* layout = setting.find("layout")) orders = {orders[layout->choice(orders)]};

  std::vector<ImageLayout> fitting;
  for (const std::string_view axes : orders) {
    wanted.axes = axes;
    if (const auto layout = fit(wanted, port)) fitting.push_back(*layout);
  }
  const std::string input =
      fmt::format("input '{}' of {}", port.name, port.shape ? "shape " + to_string(*port.shape) : "unknown rank");
  if (fitting.empty()) {
    throw setting.blame(invalid("one such picture does not fit {}", input)
                            .with_remedy("Check `size` (height first), `channels` and `layout`. The model must take a "
                                         "batch of one, with 1 or 3 channels."));
  }
  if (port.shape) {
    const auto evidence = [&](const ImageLayout& layout) { return evidence_for(layout, port); };
    const int best = evidence(std::ranges::max(fitting, {}, evidence));
    std::erase_if(fitting, [&](const ImageLayout& layout) { return evidence(layout) < best; });
  }
  if (fitting.size() > 1) {
    const std::string choices = quoted_names(fitting, [](const ImageLayout& layout) { return layout.axes; });
    throw setting.blame(invalid("{} does not show where its channels are", input)
                            .with_remedy(fmt::format("Set `layout` to one of {}.", choices)));
  }
  ImageLayout layout = fitting.front();
  if (layout.free && (layout.height > 0 || layout.width > 0)) {
    throw setting.blame(invalid("{} does not leave the picture's size free", input).with_remedy("Remove `size`."));
  }
  if (!layout.free && (layout.height < 0 || layout.width < 0)) {
    throw setting.blame(invalid("{} leaves the picture's size open", input)
                            .with_remedy("Set `size: [height, width]`, or `size: free`."));
  }
  if (layout.channels < 0) layout.channels = 3;
  return layout;
}

}  // namespace inferry::pipeline
