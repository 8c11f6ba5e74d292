#include "pipeline/detect_layouts.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.h"
#include "pipeline/numbers.h"
#include "pipeline/scores.h"

namespace inferry::pipeline {
namespace {

constexpr int64_t kCorners = 4;

// The last two axes of an output that has no others longer than 1.
struct Table {
  Tensor numbers;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_step = columns;
  int64_t column_step = 1;
  const float* data = numbers.data<float>();

  float at(int64_t row, int64_t column) const { return data[row * row_step + column * column_step]; }
  Table transposed() const { return {numbers, columns, rows, column_step, row_step}; }
  std::array<float, 4> box(int64_t row, int64_t column) const {
    return {at(row, column), at(row, column + 1), at(row, column + 2), at(row, column + 3)};
  }
};

Error misfit(const Shape& shape, std::string_view meaning) {
  return invalid("shape {} is not {}", to_string(shape), meaning)
      .with_remedy("Check `layout`, and the outputs' names.");
}

// An open size passes, as does any number of columns if `columns` is -1.
void check_rows(const Shape& shape, int64_t columns, std::string_view meaning) {
  const auto long_axes =
      std::count_if(shape.begin(), shape.end() - std::min(shape.rank(), 1), [](int64_t size) { return size > 1; });
  if (shape.rank() == 0 || long_axes > 1 || (columns > 0 && shape.back() >= 0 && shape.back() != columns)) {
    throw misfit(shape, meaning);
  }
}

Table rows_of(const Tensor& output, int64_t columns, std::string_view meaning) {
  check_rows(output.shape(), columns, meaning);
  return {as_type<float>(output), output.shape().count(0, output.rank() - 1), output.shape().back()};
}

void check_port(const Setting& setting, const Port& port, int64_t columns, std::string_view meaning) {
  require_numbers(setting, port);
  if (port.shape) setting.blaming([&] { check_rows(*port.shape, columns, meaning); });
}

bool passes(float score, float threshold) {
  if (std::isnan(score)) throw scores_are_nan();
  return score > threshold;
}

int64_t class_of(float number) {
  if (number >= 0 && number <= 0x1p24F && number == std::floor(number)) return static_cast<int64_t>(number);
  throw invalid("{:g} is not the number of a class", number).with_remedy("Check `layout`.");
}

// Rows that end in a class, a score and a box. A negative first column marks a row that holds nothing.
template <int64_t kColumns>
CandidateReader make_row_reader(const DetectorOutput& output, Scope& /*scope*/) {
  static constexpr bool kNumbersImages = kColumns == 7;
  static constexpr std::string_view kMeaning =
      kNumbersImages ? "rows of image, class, score and box" : "rows of class, score and box";
  check_port(output.setting, output.port, kColumns, kMeaning);
  return [name = output.port.name, threshold = output.threshold](const TensorMap& outputs) {
    const Table table = rows_of(outputs.at(name), kColumns, kMeaning);
    Candidates candidates;
    for (int64_t row = 0; row < table.rows; ++row) {
      if (kNumbersImages && table.at(row, 0) < 0) break;
      const float score = table.at(row, kColumns - 5);
      if (table.at(row, 0) < 0 || !passes(score, threshold)) continue;
      candidates.found.push_back({table.box(row, kColumns - kCorners), score, class_of(table.at(row, kColumns - 6))});
    }
    return candidates;
  };
}

// Boxes, with their scores and perhaps their classes in other outputs.
class BoxReader {
 public:
  BoxReader(const DetectorOutput& output, Scope& scope)
      : boxes_(output.port.name), threshold_(output.threshold), activation_(output.setting) {
    const Setting& setting = output.setting;
    check_port(setting, output.port, kCorners, kMeaning);
    scores_ = companion(output, scope, "scores", "detection_scores");
    classes_ = companion(output, scope, "classes", "detection_classes");
    count_ = companion(output, scope, "count", "num_detections");
    if (scores_.empty()) {
      throw setting.blame(invalid("the boxes need scores").with_remedy("Set `scores` to the output that has them."));
    }
    if (const Setting* background = setting.find("background")) {
      background_ = background->integer(0, std::numeric_limits<int32_t>::max());
    }
    const std::optional<Shape>& scores = std::ranges::find(scope.signature.outputs, scores_, &Port::name)->shape;
    const std::optional<Shape>& boxes = output.port.shape;
    if (classes_.empty() && scores && boxes && is_fixed(*scores) && is_fixed(*boxes)) {
      setting.blaming([&] { output.labels.check(classes_in(of_one(*scores), of_one(*boxes).count() / kCorners)); });
    }
  }

  Candidates operator()(const TensorMap& outputs) const {
    Table boxes = rows_of(outputs.at(boxes_), kCorners, kMeaning);
    if (boxes.rows == 0) return {};
    const Table scores = by_box(outputs.at(scores_), boxes.rows);
    std::optional<Table> classes;
    if (!classes_.empty()) classes = by_box(outputs.at(classes_), boxes.rows);
    if (classes && (classes->columns != 1 || scores.columns != 1)) {
      throw misfit(outputs.at(scores.columns != 1 ? scores_ : classes_).shape(), "one number for each box");
    }
    const float count = count_.empty() ? INFINITY : by_box(outputs.at(count_), 1).at(0, 0);

    Candidates candidates{.suppressed = classes.has_value()};
    if (!classes) candidates.classes = scores.columns;
    std::vector<double> row(static_cast<size_t>(scores.columns));
    for (int64_t box = 0; box < boxes.rows && static_cast<float>(box) < count; ++box) {
      for (int64_t column = 0; column < scores.columns; ++column) row[column] = scores.at(box, column);
      activation_.apply(row);
      for (int64_t column = 0; column < scores.columns; ++column) {
        const auto score = static_cast<float>(row[column]);
        if (score <= threshold_ || (classes && classes->at(box, 0) < 0)) continue;
        const int64_t index = classes ? class_of(classes->at(box, 0)) : column;
        if (index != background_) candidates.found.push_back({boxes.box(box, 0), score, index});
      }
    }
    return candidates;
  }

 private:
  static constexpr std::string_view kMeaning = "rows of four coordinates";

  // The output that `key` names, or else the one that goes with a `detection_boxes`. Empty if there is neither.
  static std::string companion(const DetectorOutput& output, Scope& scope, std::string_view key,
                               std::string_view usual) {
    const Port* port = nullptr;
    constexpr std::string_view kUsualBoxes = "detection_boxes";
    if (const Setting* name = output.setting.find(key)) {
      port = &scope.also_compute(*name);
    } else if (const size_t at = output.port.name.find(kUsualBoxes); at != std::string::npos) {
      port = scope.also_compute(std::string(output.port.name).replace(at, kUsualBoxes.size(), usual));
    }
    if (port == nullptr) return {};
    require_numbers(output.setting, *port);
    return port->name;
  }

  // All but the batch.
  static bool is_fixed(const Shape& shape) {
    return shape.rank() >= 3 && std::all_of(shape.begin() + 1, shape.end(), [](int64_t size) { return size > 0; });
  }

  static Shape of_one(Shape shape) {
    shape[0] = 1;
    return shape;
  }

  static int64_t classes_in(const Shape& shape, int64_t boxes) {
    if (shape.count() == boxes) return 1;
    check_rows(shape, -1, "a table of scores");
    const int64_t rows = shape.count(0, shape.rank() - 1);
    if (shape.count() == 0 || (rows != boxes && shape.back() != boxes)) {
      throw misfit(shape, fmt::format("a row or a column for each of {} boxes", boxes));
    }
    return shape.count() / boxes;
  }

  static Table by_box(const Tensor& output, int64_t boxes) {
    const int64_t classes = classes_in(output.shape(), boxes);
    if (classes == 1 || output.shape().back() == classes) return {as_type<float>(output), boxes, classes};
    return Table{as_type<float>(output), classes, boxes}.transposed();
  }

  std::string boxes_;
  std::string scores_;
  std::string classes_;
  std::string count_;
  float threshold_;
  Activation activation_;
  int64_t background_ = -1;
};

CandidateReader make_box_reader(const DetectorOutput& output, Scope& scope) { return BoxReader(output, scope); }

CandidateReader make_tensorflow_reader(const DetectorOutput& output, Scope& scope) {
  if (output.port.name.find("detection_boxes") == std::string::npos) output.setting.require("classes");
  return BoxReader(output, scope);
}

// v5 has a row for each box: centre, size, objectness, and a score for each class. v8 has a column for each, without
// objectness. v10 has chosen its boxes itself: rows of corners, score and class.
enum class Yolo { any, v5, v8, v10 };

struct YoloForm {
  Yolo version;
  bool transposed;  // A box is a column.
  std::optional<int64_t> classes;
};

YoloForm find_yolo_form(Yolo version, int64_t rows, int64_t columns, std::optional<int64_t> labels) {
  constexpr int64_t kChosenBoxes = 300;
  constexpr int64_t kChosenColumns = 6;
  if (version == Yolo::v10 || (version == Yolo::any && rows == kChosenBoxes && columns == kChosenColumns)) {
    if (columns != kChosenColumns) throw misfit({rows, columns}, "rows of box, score and class");
    return {Yolo::v10, false};
  }
  const auto fits = [&](Yolo other, int64_t size) {
    return (version == Yolo::any || version == other) && labels == size - kCorners - (other == Yolo::v5 ? 1 : 0);
  };
  if (fits(Yolo::v5, columns)) return {Yolo::v5, false, labels};
  if (fits(Yolo::v8, rows)) return {Yolo::v8, true, labels};
  if (fits(Yolo::v8, columns)) return {Yolo::v8, false, labels};
  // A detector has more boxes than classes.
  const bool transposed = rows < columns && version != Yolo::v5;
  if (version == Yolo::any) version = transposed ? Yolo::v8 : Yolo::v5;
  const int64_t classes = (transposed ? rows : columns) - kCorners - (version == Yolo::v5 ? 1 : 0);
  if (classes < 1) throw misfit({rows, columns}, "boxes with a score for each class");
  return {version, transposed, classes};
}

Candidates read_yolo(const Table& table, const YoloForm& form, float threshold) {
  Candidates candidates{.classes = form.classes, .centred = form.classes.has_value(), .suppressed = !form.classes};
  const int64_t first_score = form.version == Yolo::v5 ? kCorners + 1 : kCorners;
  for (int64_t row = 0; row < table.rows; ++row) {
    const float objectness = form.version == Yolo::v8 ? 1 : table.at(row, kCorners);
    if (form.version != Yolo::v8 && !passes(objectness, threshold)) continue;
    if (form.version == Yolo::v10) {
      candidates.found.push_back({table.box(row, 0), objectness, class_of(table.at(row, kCorners + 1))});
      continue;
    }
    int64_t best = first_score;
    float score = table.at(row, best);
    for (int64_t column = best + 1; column < table.columns; ++column) {
      if (table.at(row, column) > score) score = table.at(row, best = column);
    }
    if (passes(score * objectness, threshold)) {
      candidates.found.push_back({table.box(row, 0), score * objectness, best - first_score});
    }
  }
  return candidates;
}

template <Yolo kVersion>
CandidateReader make_yolo_reader(const DetectorOutput& output, Scope& /*scope*/) {
  static constexpr std::string_view kMeaning = "one table of boxes and scores";
  check_port(output.setting, output.port, -1, kMeaning);
  const std::optional<int64_t> labels = output.labels.count();
  if (const auto& shape = output.port.shape; shape && shape->rank() == 3 && (*shape)[1] > 0 && (*shape)[2] > 0) {
    output.setting.blaming([&] {
      const YoloForm form = find_yolo_form(kVersion, (*shape)[1], (*shape)[2], labels);
      if (form.classes) output.labels.check(*form.classes);
    });
  }
  return [name = output.port.name, threshold = output.threshold, labels](const TensorMap& outputs) {
    const Table table = rows_of(outputs.at(name), -1, kMeaning);
    if (table.numbers.size() == 0) return Candidates{};
    const YoloForm form = find_yolo_form(kVersion, table.rows, table.columns, labels);
    return read_yolo(form.transposed ? table.transposed() : table, form, threshold);
  };
}

}  // namespace

const DetectLayout& find_detect_layout(const Setting& name) {
  static constexpr auto kLayouts = std::to_array<DetectLayout>({
      {"ssd", make_row_reader<6>},
      {"detection-output", make_row_reader<7>},
      {.name = "tensorflow",
       .make = make_tensorflow_reader,
       .scores_apart = true,
       .rows_first = true,
       .first_class = 1},
      {.name = "yolo", .make = make_yolo_reader<Yolo::any>, .in_pixels = true},
      {.name = "yolov5", .make = make_yolo_reader<Yolo::v5>, .in_pixels = true},
      {.name = "yolov8", .make = make_yolo_reader<Yolo::v8>, .in_pixels = true},
      {.name = "yolov10", .make = make_yolo_reader<Yolo::v10>, .in_pixels = true},
      {.name = "boxes", .make = make_box_reader, .scores_apart = true},
  });
  std::vector<std::string_view> names;
  names.reserve(kLayouts.size());
  for (const DetectLayout& layout : kLayouts) names.push_back(layout.name);
  return kLayouts[name.choice(names)];
}

}  // namespace inferry::pipeline
