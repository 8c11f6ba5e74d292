#include "pipeline/segment.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/errors.h"
#include "pipeline/labels.h"
#include "pipeline/numbers.h"
#include "pipeline/scores.h"

namespace inferry::pipeline {
namespace {

// The class of what was cropped away, which training sets use for "ignore".
constexpr uint8_t kUnseen = 255;

// An output's grid of cells, each with `depth` numbers.
struct Grid {
  int64_t height = 0;
  int64_t width = 0;
  int64_t depth = 1;
  bool depth_last = true;
};

// The two cells around a pixel's centre along one axis, and the weight of the second.
struct Between {
  int64_t pixel = 0;
  int64_t low = 0;
  int64_t high = 0;
  float fraction = 0;

  int64_t nearest() const { return fraction < 0.5F ? low : high; }
};

// For each pixel of the picture that the model saw.
std::vector<Between> locate(const Span& span, int64_t cells) {
  const auto real = [](int64_t size) { return static_cast<double>(size); };
  std::vector<Between> places;
  for (int64_t pixel = 0; pixel < span.original; ++pixel) {
    const double in_input = (real(pixel) + 0.5) * real(span.scaled) / real(span.original) + real(span.offset);
    if (in_input < 0 || in_input > real(span.input)) continue;
    const double place = std::clamp(in_input * real(cells) / real(span.input) - 0.5, 0.0, real(cells - 1));
    const auto low = static_cast<int64_t>(place);
    places.push_back({pixel, low, std::min(low + 1, cells - 1), static_cast<float>(place - real(low))});
  }
  return places;
}

// The class at any place of the grid. Scores are interpolated before one is chosen, which keeps outlines smooth.
class ClassField {
 public:
  ClassField(const Tensor& output, const Grid& grid, float threshold)
      : numbers_(as_type<float>(output)),
        grid_(grid),
        threshold_(threshold),
        has_scores_(is_float(output.type()) || grid.depth > 1),
        cell_step_(grid.depth_last ? grid.depth : 1),
        class_step_(grid.depth_last ? 1 : grid.height * grid.width),
        classes_(static_cast<size_t>(grid.height * grid.width)) {
    if (std::ranges::any_of(numbers_.values<float>(), [](float score) { return std::isnan(score); }))
      throw scores_are_nan();
    for (int64_t cell = 0; cell < std::ssize(classes_); ++cell) {
      const float* const numbers = data_ + cell * cell_step_;
      if (!has_scores_ && (*numbers < 0 || *numbers > kUnseen))
        throw invalid("a mask cannot hold class {:g}", *numbers);
      classes_[cell] = has_scores_ ? choose([&](int64_t at) { return numbers[at]; }) : static_cast<uint8_t>(*numbers);
    }
  }

  uint8_t at(const Between& y, const Between& x) const {
    if (!has_scores_) return classes_[y.nearest() * grid_.width + x.nearest()];
    const std::array cells{y.low * grid_.width + x.low, y.low * grid_.width + x.high, y.high * grid_.width + x.low,
                           y.high * grid_.width + x.high};
    // A class that wins at all four corners wins between them.
    const uint8_t first = classes_[cells[0]];
    if (first == classes_[cells[1]] && first == classes_[cells[2]] && first == classes_[cells[3]]) return first;
    return choose([&](int64_t at) {
      const auto score = [&](size_t corner) { return data_[cells[corner] * cell_step_ + at]; };
      const auto mix = [](float a, float b, float fraction) { return a + (b - a) * fraction; };
      return mix(mix(score(0), score(1), x.fraction), mix(score(2), score(3), x.fraction), y.fraction);
    });
  }

 private:
  template <class Score>
  uint8_t choose(const Score& score_at) const {
    float most = score_at(0);
    if (grid_.depth == 1) return most > threshold_ ? 1 : 0;
    int64_t best = 0;
    for (int64_t index = 1; index < grid_.depth; ++index) {
      if (const float score = score_at(index * class_step_); score > most)
        std::tie(best, most) = std::pair(index, score);
    }
    return static_cast<uint8_t>(best);
  }

  Tensor numbers_;
  const float* data_ = numbers_.data<float>();
  Grid grid_;
  float threshold_;
  bool has_scores_;
  int64_t cell_step_;
  int64_t class_step_;
  std::vector<uint8_t> classes_;
};

class SegmentStep {
 public:
  SegmentStep(const Setting& setting, const Port& port, const Scope& scope)
      : output_(port.name), picture_(scope.placed_picture(setting).name), labels_(setting) {
    if (const Setting* layout = setting.find("layout")) depth_last_ = layout->choice({"nchw", "nhwc"}) == 1;
    double threshold = 0.5;
    if (const Setting* given = setting.find("threshold")) threshold = given->number();
    if (setting.flag_or("sigmoid", false)) {
      if (threshold <= 0 || threshold >= 1)
        throw setting.blame(invalid("with `sigmoid`, 'threshold' lies between 0 and 1"));
      threshold = std::log(threshold / (1 - threshold));
    }
    threshold_ = static_cast<float>(threshold);
    if (!port.shape) return;
    Shape shape = *port.shape;
    if (shape.rank() >= 3 && shape[0] < 0) shape[0] = 1;
    if (shape.rank() < 2 || std::ranges::all_of(shape, [](int64_t size) { return size >= 0; })) {
      setting.blaming([&] { count_classes(grid_of(shape), port.type); });
    }
  }

  Answer operator()(const TensorMap& outputs, const Inputs& inputs) const {
    const Tensor& output = outputs.at(output_);
    const Grid grid = grid_of(output.shape());
    const std::optional<int64_t> classes = count_classes(grid, output.type());
    const ClassField field(output, grid, threshold_);
    const auto& [rows, columns] = std::get<Placement>(inputs.at(picture_).origin);
    Segmentation answer{Tensor(ElementType::u8, {rows.original, columns.original})};
    std::ranges::fill(answer.mask.values<uint8_t>(), kUnseen);
    std::array<int64_t, kUnseen + 1> areas{};
    const std::vector<Between> across = locate(columns, grid.width);
    for (const Between& y : locate(rows, grid.height)) {
      uint8_t* const row = answer.mask.data<uint8_t>() + y.pixel * columns.original;
      for (const Between& x : across) ++areas[row[x.pixel] = field.at(y, x)];
    }
    for (int64_t index = 0; index < kUnseen; ++index) {
      if (areas[index] > 0) answer.classes.push_back({index, labels_.name(index, classes), areas[index]});
    }
    std::ranges::stable_sort(answer.classes, std::greater(), &ClassArea::pixels);
    return answer;
  }

 private:
  Grid grid_of(const Shape& shape) const {
    const int rank = shape.rank();
    if (rank < 2 || shape.count() == 0 || shape.count(0, std::max(rank - 3, 0)) != 1) {
      throw invalid("shape {} is not classes or scores for each pixel", to_string(shape))
          .with_remedy("Segment another output.");
    }
    const int64_t first = rank > 2 ? shape[rank - 3] : 1;
    const int64_t last = shape.back();
    if (rank == 2 || (rank == 3 && first == 1)) return {shape[rank - 2], last};
    return is_depth_last(shape, first, last) ? Grid{first, shape[rank - 2], last}
                                             : Grid{shape[rank - 2], last, first, false};
  }

  bool is_depth_last(const Shape& shape, int64_t first, int64_t last) const {
    if (depth_last_) return *depth_last_;
    if (first == last) {
      throw invalid("shape {} does not show where its classes are", to_string(shape))
          .with_remedy("Set `layout` to 'nchw' or 'nhwc'.");
    }
    const std::optional<int64_t> labels = labels_.count();
    return labels == first || labels == last ? labels == last : last < first;
  }

  // Empty if the output has the classes' numbers. One score tells two classes apart.
  std::optional<int64_t> count_classes(const Grid& grid, ElementType type) const {
    if (grid.depth == 1 && !is_float(type)) return std::nullopt;
    if (grid.depth > kUnseen) throw unsupported("a mask holds {} classes, and the model has {}", kUnseen, grid.depth);
    const int64_t classes = std::max<int64_t>(grid.depth, 2);
    labels_.check(classes);
    return classes;
  }

  std::string output_;
  std::string picture_;
  Labels labels_;
  std::optional<bool> depth_last_;
  float threshold_ = 0;
};

}  // namespace

OutputStep make_segment_step(const Setting& setting, const Port& port, Scope& scope) {
  setting.allow_keys({"labels", "layout", "threshold", "sigmoid", "from"});
  if (port.type != ElementType::boolean) require_numbers(setting, port);
  return SegmentStep(setting, port, scope);
}

}  // namespace inferry::pipeline
