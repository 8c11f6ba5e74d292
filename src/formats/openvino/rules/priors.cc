#include <algorithm>
#include <cmath>

#include "formats/openvino/rules.h"
#include "ops/boxes.h"
#include "ops/subscript.h"

namespace inferry::openvino {
namespace {

using enum ElementType;

constexpr size_t kMaxPriors = 4096;  // In one cell.

// A cell's boxes, as corners in pixels about its centre.
class CellBoxes {
 public:
  void add(float width, float height, float x = 0, float y = 0) {
    if (count() == kMaxPriors) throw over_limit("a cell cannot have more than {} priors", kMaxPriors);
    corners_.insert(corners_.end(), {x - width / 2, y - height / 2, x + width / 2, y + height / 2});
  }
  // `ratio` is the width over the height.
  void add_stretched(float side, float ratio, float x = 0, float y = 0) {
    add(side * std::sqrt(ratio), side / std::sqrt(ratio), x, y);
  }
  size_t count() const { return corners_.size() / 4; }
  Value corners(Builder& b) const { return b.constant(Tensor::of({static_cast<int64_t>(count()), 4}, corners_)); }

 private:
  std::vector<float> corners_;
};

// The two inputs of a prior layer.
struct Grid {
  Value rows;
  Value columns;
  Value picture;  // Its float32 width and height.
  Value even_step;

  Grid(Builder& b, IrNode& n) {
    const auto sizes = [&](int index) { return require_size(b, n.sizes_input(index), 0, integer(b, 2)); };
    rows = element_at(b, sizes(0), 0);
    columns = element_at(b, sizes(0), 1);
    picture = cast(b, reverse(b, sizes(1), 0), f32);
    even_step = div(b, picture, cast(b, join_sizes(b, {columns, rows}), f32));
  }

  // Corners [rows * columns * k, 4], as shares of the picture.
  Value place(Builder& b, Value shapes, Value step, float offset) const {
    return div(b, anchor_grid(b, shapes, rows, columns, step, {offset, offset}), concat(b, {picture, picture}, 0));
  }
};

// The output: one row of every corner, and one of every variance.
Value with_variances(Builder& b, IrNode& n, Value corners) {
  std::vector<float> variances = n.reals("variance");
  if (variances.empty()) variances = {0.1F};
  if (variances.size() != 1 && variances.size() != 4)
    throw invalid("it needs 1 or 4 variances, not {}", variances.size());
  if (n.flag("clip")) corners = clip(b, corners, 0, 1);
  const Value spread = expand(b, b.constant(Tensor::vector(variances)), shape_of(b, corners));
  return concat(b, {reshape(b, corners, {1, -1}), reshape(b, spread, {1, -1})}, 0);
}

// Each once, and without 1.
std::vector<float> other_ratios(IrNode& n) {
  const bool flips = n.flag("flip");
  std::vector<float> ratios{1};
  for (const float ratio : n.reals("aspect_ratio")) {
    if (!(ratio > 0) || ratios.size() > kMaxPriors) throw invalid("its aspect ratios are not valid");
    if (std::ranges::any_of(ratios, [&](float other) { return std::abs(ratio - other) < 1e-6F; })) continue;
    ratios.push_back(ratio);
    if (flips) ratios.push_back(1 / ratio);
  }
  ratios.erase(ratios.begin());
  return ratios;
}

// Each fixed size is repeated on a small grid within the cell, a whole number of pixels apart.
void add_dense_boxes(IrNode& n, const std::vector<float>& other_ratios, CellBoxes& boxes) {
  const std::vector<float> sizes = n.reals("fixed_size");
  const std::vector<float> densities = n.reals("density");
  std::vector<float> ratios = n.reals("fixed_ratio");
  if (ratios.empty()) {
    ratios = other_ratios;
    ratios.insert(ratios.begin(), 1);
  }
  for (size_t index = 0; index < sizes.size(); ++index) {
    if (index >= densities.size() || !(densities[index] >= 1 && densities[index] <= kMaxPriors)) {
      throw invalid("each fixed size needs a density from 1 to {}", kMaxPriors);
    }
    const auto density = static_cast<int>(densities[index]);
    const float shift = std::trunc(sizes[index] / static_cast<float>(density));
    const auto moved = [&](int place) { return (static_cast<float>(place) + 0.5F) * shift - sizes[index] / 2; };
    for (const float ratio : ratios) {
      for (int place = 0; place < density * density; ++place) {
        boxes.add_stretched(sizes[index], ratio, moved(place % density), moved(place / density));
      }
    }
  }
}

// Caffe stretches every size by every ratio, and MXNet only the first.
void add_sized_boxes(IrNode& n, const std::vector<float>& ratios, bool stretches_all, CellBoxes& boxes) {
  const std::vector<float> smallest = n.reals("min_size");
  const std::vector<float> largest = n.reals("max_size");
  const bool larger_first = n.flag("min_max_aspect_ratios_order", true);
  for (size_t index = 0; index < smallest.size(); ++index) {
    const auto add_larger = [&] {
      if (index < largest.size()) boxes.add_stretched(std::sqrt(smallest[index] * largest[index]), 1);
    };
    boxes.add_stretched(smallest[index], 1);
    if (larger_first) add_larger();
    if (stretches_all || index + 1 == smallest.size()) {
      for (const float ratio : ratios) boxes.add_stretched(smallest[stretches_all ? index : 0], ratio);
    }
    if (!larger_first) add_larger();
  }
}

// Boxes of fixed sizes are kept from reaching out of the picture.
Value clip_dense_boxes(Builder& b, Value corners, int64_t dense, int64_t count) {
  const Value is_dense = less(b, positions(b, integer(b, count), 0, 2), integer(b, dense));
  const auto bound = [&](const std::vector<float>& sides, double open) {
    return select(b, is_dense, b.constant(Tensor::vector(sides)), scalar(b, f32, open));
  };
  const Value cells = clip(b, reshape(b, corners, {-1, count, 4}), bound({0, 0, -INFINITY, -INFINITY}, -INFINITY),
                           bound({INFINITY, INFINITY, 1, 1}, INFINITY));
  return merge_axes(b, cells, 0, 2);
}

// In MXNet's form, sizes and the step are shares of the picture's height.
Value prior_box(Builder& b, IrNode& n) {
  const Grid grid(b, n);
  const bool in_pixels = n.flag("scale_all_sizes", true);
  const std::vector<float> ratios = other_ratios(n);
  CellBoxes boxes;
  add_dense_boxes(n, ratios, boxes);
  const auto dense = static_cast<int64_t>(boxes.count());
  add_sized_boxes(n, ratios, in_pixels, boxes);
  if (dense > 0 && !in_pixels) throw unsupported("fixed sizes are not supported without scale_all_sizes");

  const Value unit = in_pixels ? scalar(b, f32, 1) : pick(b, grid.picture, 0, 1);
  const float given_step = n.real("step", 0);
  const float offset = n.real("offset", 0);
  Value step = given_step == -1 && !in_pixels ? pick(b, grid.even_step, 0, 1) : mul(b, unit, given_step);
  step = given_step == 0 ? grid.even_step : expand(b, step, integers(b, {2}));
  Value corners = grid.place(b, mul(b, boxes.corners(b), unit), step, given_step == 0 ? 0.5F : offset);
  if (dense > 0) corners = clip_dense_boxes(b, corners, dense, static_cast<int64_t>(boxes.count()));
  return with_variances(b, n, corners);
}

Value prior_box_clustered(Builder& b, IrNode& n) {
  const Grid grid(b, n);
  const std::vector<float> widths = n.reals("width");
  const std::vector<float> heights = n.reals("height");
  if (widths.size() != heights.size()) throw invalid("it has {} widths, but {} heights", widths.size(), heights.size());
  CellBoxes boxes;
  for (size_t index = 0; index < widths.size(); ++index) boxes.add(widths[index], heights[index]);
  std::vector<float> steps{n.real("step_w", 0), n.real("step_h", 0)};
  std::ranges::replace(steps, 0.0F, n.real("step", 0));
  const Value step = steps == std::vector<float>{0, 0} ? grid.even_step : b.constant(Tensor::vector(steps));
  return with_variances(b, n, grid.place(b, boxes.corners(b), step, n.real("offset", 0)));
}

constexpr auto kRules = std::to_array<Rule>({
    {"PriorBox", prior_box},
    {"PriorBoxClustered", prior_box_clustered},
});

}  // namespace

Rules prior_rules() { return kRules; }

}  // namespace inferry::openvino
