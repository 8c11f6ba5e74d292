#include "pipeline/detect.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.h"
#include "ops/detection.h"
#include "pipeline/detect_layouts.h"

namespace inferry::pipeline {
namespace {

constexpr float kDefaultThreshold = 0.5F;
constexpr float kDefaultOverlap = 0.45F;
constexpr int64_t kDefaultTop = 300;
constexpr int64_t kMostClasses = std::numeric_limits<int32_t>::max();
// A box may reach past the edge of the input, but not by many times its size.
constexpr float kLargestFraction = 16;

enum class BoxForm { xyxy, yxyx, xywh, cxcywh };

std::array<float, 4> corners_of(const std::array<float, 4>& box, BoxForm form) {
  if (!std::ranges::all_of(box, [](float number) { return std::isfinite(number); })) {
    throw invalid("a box has a coordinate that is not finite").with_remedy("Check the model and its input.");
  }
  const auto [a, b, c, d] = box;
  switch (form) {
    case BoxForm::xyxy: return box;
    case BoxForm::yxyx: return {b, a, d, c};
    case BoxForm::xywh: return {a, b, a + c, b + d};
    default: return {a - c / 2, b - d / 2, a + c / 2, b + d / 2};
  }
}

// Each class apart.
std::vector<Candidate> without_overlaps(const std::vector<Candidate>& all, float overlap, int64_t most) {
  std::vector<float> boxes;
  std::vector<float> scores;
  std::map<int64_t, std::vector<int64_t>> by_class;
  for (const Candidate& candidate : all) {
    by_class[candidate.index].push_back(std::ssize(scores));
    boxes.insert(boxes.end(), candidate.box.begin(), candidate.box.end());
    scores.push_back(candidate.score);
  }
  std::vector<Candidate> kept;
  for (auto& [index, members] : by_class) {
    suppress_overlaps(boxes.data(), scores.data(), overlap, most, members);
    for (const int64_t member : members) kept.push_back(all[member]);
  }
  return kept;
}

int64_t read_first_class(const Setting& setting, const DetectLayout& layout) {
  const Setting* const first = setting.find("first_class");
  return first != nullptr ? first->integer(0, kMostClasses) : layout.first_class;
}

class DetectStep {
 public:
  DetectStep(const Setting& setting, const DetectLayout& layout, const Port& port, Scope& scope)
      : picture_(scope.placed_picture(setting).name),
        labels_(setting, read_first_class(setting, layout)),
        in_pixels_(layout.in_pixels) {
    const Setting* const threshold = setting.find("threshold");
    read_ = layout.make(
        {setting, port, labels_, threshold != nullptr ? static_cast<float>(threshold->number()) : kDefaultThreshold},
        scope);
    if (layout.rows_first) form_ = BoxForm::yxyx;
    if (const Setting* box = setting.find("box"))
      form_ = static_cast<BoxForm>(box->choice({"xyxy", "yxyx", "xywh", "cxcywh"}));
    if (const Setting* units = setting.find("units")) in_pixels_ = units->choice({"fractions", "pixels"}) == 1;
    if (const Setting* top = setting.find("top")) top_ = top->integer(1, kMostClasses);
    if (const Setting* overlap = setting.find("overlap")) {
      overlap_ = static_cast<float>(overlap->number());
      if (*overlap_ < 0 || *overlap_ > 1) throw overlap->blame(invalid("'overlap' needs a number from 0 to 1"));
    }
  }

  Answer operator()(const TensorMap& outputs, const Inputs& inputs) const {
    auto [found, classes, centred, suppressed] = read_(outputs);
    if (classes) labels_.check(*classes);
    const BoxForm form = form_.value_or(centred ? BoxForm::cxcywh : BoxForm::xyxy);
    for (Candidate& candidate : found) candidate.box = corners_of(candidate.box, form);
    if (overlap_ || !suppressed) found = without_overlaps(found, overlap_.value_or(kDefaultOverlap), top_);
    std::ranges::stable_sort(found, std::greater(), &Candidate::score);
    found.resize(static_cast<size_t>(std::min<int64_t>(top_, std::ssize(found))));
    check_units(found);

    const auto& [rows, columns] = std::get<Placement>(inputs.at(picture_).origin);
    Detections detections;
    for (const auto& [box, score, index] : found) {
      const auto [left, right] = std::minmax({in_picture(box[0], columns), in_picture(box[2], columns)});
      const auto [top, bottom] = std::minmax({in_picture(box[1], rows), in_picture(box[3], rows)});
      detections.push_back({{index, labels_.name(index, classes), score}, {left, top, right, bottom}});
    }
    return detections;
  }

 private:
  // Pixels that were taken for fractions would all be clipped to the picture's last corner.
  void check_units(const std::vector<Candidate>& found) const {
    const auto far = [](const Candidate& candidate) { return std::ranges::max(candidate.box) > kLargestFraction; };
    if (in_pixels_ || found.empty() || !std::ranges::all_of(found, far)) return;
    throw invalid("a box reaches {:g}, which is no fraction of the input's size", std::ranges::max(found.front().box))
        .with_remedy("Set `units: pixels`.");
  }

  float in_picture(double coordinate, const Span& span) const {
    const double place =
        coordinate * (in_pixels_ ? 1 : static_cast<double>(span.input)) - static_cast<double>(span.offset);
    const double fraction = std::clamp(place / static_cast<double>(span.scaled), 0.0, 1.0);
    return static_cast<float>(fraction * static_cast<double>(span.original));
  }

  std::string picture_;
  Labels labels_;
  CandidateReader read_;
  std::optional<BoxForm> form_;
  bool in_pixels_;
  std::optional<float> overlap_;
  int64_t top_ = kDefaultTop;
};

}  // namespace

OutputStep make_detect_step(const Setting& setting, const Port& port, Scope& scope) {
  std::vector<std::string_view> keys{"layout", "labels", "first_class", "threshold", "overlap",
                                     "top",    "box",    "units",       "from"};
  const Setting* const name = setting.find("layout");
  if (name == nullptr || find_detect_layout(*name).scores_apart) {
    keys.insert(keys.end(), {"scores", "classes", "count", "background", "softmax", "sigmoid"});
  }
  setting.allow_keys(keys);
  return DetectStep(setting, find_detect_layout(setting.require("layout")), port, scope);
}

}  // namespace inferry::pipeline
