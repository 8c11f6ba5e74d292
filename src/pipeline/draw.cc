#include "pipeline/draw.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/errors.h"
#include "media/canvas.h"

namespace inferry::pipeline {
namespace {

using media::Canvas;

// Light enough for black writing.
constexpr auto kColours = std::to_array<media::Colour>({{255, 214, 10},
                                                        {60, 230, 90},
                                                        {255, 110, 110},
                                                        {70, 200, 255},
                                                        {255, 130, 240},
                                                        {255, 160, 50},
                                                        {80, 255, 225},
                                                        {180, 160, 255},
                                                        {200, 255, 80},
                                                        {240, 240, 240}});
// Lines and letters grow by one pixel for each stretch of the picture that is this long.
constexpr int64_t kPixelsPerStep = 600;

media::Colour colour_of(int64_t index) { return kColours[static_cast<uint64_t>(index) % kColours.size()]; }

// A label that the font cannot show gives way to the class's number.
std::string printable(const std::string& label, int64_t index) {
  const bool ascii = std::ranges::all_of(label, [](char letter) { return static_cast<uint8_t>(letter) < 0x80; });
  return ascii ? label : fmt::format("#{}", index);
}

class Painter {
 public:
  explicit Painter(const media::Picture& picture)
      : canvas_(picture), scale_(1 + std::min(canvas_.height(), canvas_.width()) / kPixelsPerStep) {}

  void paint(const Segmentation& answer) {
    if (answer.mask.shape() != Shape{canvas_.height(), canvas_.width()}) {
      throw invalid("a mask of shape {} is not of this picture", to_string(answer.mask.shape()));
    }
    std::array<bool, 256> shown{};
    for (const ClassArea& area : answer.classes) shown.at(area.index) = area.index != 0;
    const auto* index = answer.mask.data<uint8_t>();
    for (int64_t row = 0; row < canvas_.height(); ++row) {
      for (int64_t column = 0; column < canvas_.width(); ++column, ++index) {
        if (shown[*index]) canvas_.tint(row, column, colour_of(*index));
      }
    }
    for (const ClassArea& area : answer.classes) {
      if (area.index != 0) add_to_legend(printable(area.label, area.index), area.index);
    }
  }

  // The likeliest is drawn last, on top.
  void paint(const Detections& answer) {
    for (const Detection& detection : std::views::reverse(answer)) {
      const int64_t left = std::llrint(detection.box.left);
      const int64_t top = std::llrint(detection.box.top);
      const int64_t right = std::llrint(detection.box.right);
      const int64_t bottom = std::llrint(detection.box.bottom);
      const media::Colour colour = colour_of(detection.index);
      canvas_.fill(top, left, top + scale_, right, colour);
      canvas_.fill(bottom - scale_, left, bottom, right, colour);
      canvas_.fill(top, left, bottom, left + scale_, colour);
      canvas_.fill(top, right - scale_, bottom, right, colour);
      // Small boxes tend to crowd, so theirs are small captions.
      const std::string text = describe(detection);
      const int64_t scale =
          std::clamp<int64_t>((right - left) / (std::ssize(text) * Canvas::kLetterWidth), (scale_ + 1) / 2, scale_ + 1);
      caption(top - Canvas::kLetterHeight * scale, left, text, scale, colour);
    }
  }

  void paint(const Classification& answer) {
    if (!answer.empty()) add_to_legend(describe(answer.front()), answer.front().index);
  }

  std::string png() const { return media::encode_png(canvas_.pixels()); }

 private:
  static std::string describe(const ClassScore& entry) {
    return fmt::format("{} {:.2f}", printable(entry.label, entry.index), entry.score);
  }

  void caption(int64_t top, int64_t left, std::string_view text, int64_t scale, media::Colour colour) {
    const int64_t width = (std::ssize(text) * Canvas::kLetterWidth + 1) * scale;
    top = std::max<int64_t>(top, 0);
    left = std::max<int64_t>(std::min(left, canvas_.width() - width), 0);
    canvas_.fill(top, left, top + Canvas::kLetterHeight * scale, left + width, colour);
    canvas_.write(top, left, text, scale, {0, 0, 0});
  }

  void add_to_legend(std::string_view text, int64_t index) {
    caption(legend_lines_++ * Canvas::kLetterHeight * (scale_ + 1), 0, text, scale_ + 1, colour_of(index));
  }

  Canvas canvas_;
  int64_t scale_;
  int64_t legend_lines_ = 0;
};

template <class Kind>
void paint_all(Painter& painter, const Answers& answers) {
  for (const auto& [name, answer] : answers) {
    if (const auto* content = std::get_if<Kind>(&answer)) painter.paint(*content);
  }
}

}  // namespace

std::string draw(std::string_view picture, const Answers& answers, bool upright) {
  const media::Picture decoded = media::decode_picture(picture);
  Painter painter(upright ? decoded : media::Picture{decoded.pixels});
  paint_all<Segmentation>(painter, answers);
  paint_all<Detections>(painter, answers);
  paint_all<Classification>(painter, answers);
  return painter.png();
}

}  // namespace inferry::pipeline
