#include <algorithm>
#include <cmath>

#include "cpu/trial.h"
#include "ops/gather.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/resize.h"

namespace inferry {
namespace {

Trial::Recipe just(const Op& op) {
  return [op](Builder& b, const Values& in) { return b.emit_all(op, in); };
}

// Up to four axes, now and then with a long one or an empty batch.
Shape any_shape(Trial& t) {
  Shape shape = t.shape(static_cast<int>(t.between(1, 4)), 12);
  if (t.one_in(2))
    shape[static_cast<int>(t.between(0, shape.rank() - 1))] = t.between(30, shape.rank() < 3 ? 9000 : 300);
  if (t.one_in(15)) shape[0] = 0;
  return shape;
}

std::vector<int> some_axes(Trial& t, int rank) {
  std::vector<int> axes = t.permutation(rank);
  axes.resize(t.between(1, rank));
  std::ranges::sort(axes);
  return axes;
}

TEST(Pool, AnyWindow) {
  for_trials(200, [](Trial& t) {
    const int rank = static_cast<int>(t.between(1, 3));
    Pool op{t.pick({PoolKind::max, PoolKind::average, PoolKind::average_padded}), t.window(rank, 4)};
    if (op.window.padding == Padding::given) {
      op.window.rounding = t.pick({WindowRounding::down, WindowRounding::up, WindowRounding::up_inside});
    }
    t.data(t.image(op.window, rank == 3 ? 4 : 15, t.between(1, rank == 3 ? 20 : 80)));
    op.kind == PoolKind::max ? t.expect_close(just(op), 0) : t.expect_sums_close(just(op), just(op), 1e-6);
  });
}

TEST(Resize, EveryMode) {
  using enum ResizeCoordinates;
  for_trials(200, [](Trial& t) {
    const Shape shape{t.batch(), t.between(1, 14), t.between(1, 14), t.between(1, 40)};
    Resize op{
        t.pick<std::vector<int>>({{1, 2}, {2, 3}, {3}, {1, 2, 3}}),
        t.pick({Interpolation::nearest, Interpolation::linear, Interpolation::cubic}),
        t.pick({half_pixel, half_pixel_symmetric, pytorch_half_pixel, align_corners, asymmetric, crop}),
        t.pick({NearestRounding::half_down, NearestRounding::half_up, NearestRounding::down, NearestRounding::up})};
    op.antialias = op.interpolation != Interpolation::nearest && t.one_in(3);
    op.exclude_outside = t.one_in(3);
    std::vector<int64_t> sizes;
    for (const int axis : op.axes) {
      sizes.push_back(t.one_in(4) ? shape[axis] : t.between(1, 25));
      op.region.insert(op.region.end(), {-0.1F, 0.9F});
    }
    t.data(shape);
    const auto recipe = [&](Builder& b, const Values& in) { return Values{b.emit(op, {in[0], integers(b, sizes)})}; };
    // Cubic weights have both signs. Where they cancel, those of the opposite coefficient add up.
    const auto sums = [&](Builder& b, const Values& in) {
      Resize positive = op;
      positive.cubic_coefficient = 0.75F;
      const auto size = [&](const Resize& filter) {
        return unary(b, UnaryKind::abs, b.emit(filter, {in[0], integers(b, sizes)}));
      };
      return Values{binary(b, BinaryKind::max, size(op), size(positive))};
    };
    t.expect_sums_close(recipe, sums, 4e-6);
  });
}

TEST(Reduce, AnyAxes) {
  for_trials(200, [](Trial& t) {
    const Shape shape = any_shape(t);
    const Reduce op{t.pick({ReduceKind::sum, ReduceKind::mean, ReduceKind::min, ReduceKind::max}),
                    some_axes(t, shape.rank())};
    t.data(shape);
    // Picking an element is exact, but for a denormal, which a run flushes.
    const bool selects = op.kind == ReduceKind::min || op.kind == ReduceKind::max;
    selects ? t.expect_close(just(op), 0, std::numeric_limits<float>::min())
            : t.expect_sums_close(just(op), just(op), 4e-6);
  });
}

TEST(Reduce, LongSumsStayAccurate) {
  for (const int axis : {0, 1}) {
    Trial t(0);
    std::ranges::fill(t.data(axis == 0 ? Shape{1 << 20, 2} : Shape{2, 1 << 20}).values<float>(), 0.1F);
    t.expect_close(just(Reduce{ReduceKind::sum, {axis}}), 2e-6);
  }
}

TEST(Softmax, AnyAxisWithMaskedRows) {
  for_trials(200, [](Trial& t) {
    const Shape shape = any_shape(t);
    const std::span<float> values = t.data(shape).values<float>();
    const float masked = t.pick({-INFINITY, -3.4e38F, -1e4F});
    for (size_t i = 0; i < values.size(); ++i) {
      if (std::cmp_less(i, shape.back()) || t.one_in(5)) values[i] = masked;
    }
    const Softmax op{static_cast<int>(t.between(0, shape.rank() - 1)), t.one_in(3)};
    t.expect_close(just(op), 3e-6, op.logarithm ? 1e-6 : 1e-37);
  });
}

TEST(Normalize, AnyAxes) {
  for_trials(200, [](Trial& t) {
    const Shape shape = any_shape(t);
    t.data(shape);
    // A small variance magnifies the rounding of the mean by up to 1 / sqrt(epsilon).
    t.expect_close(just(Normalize{some_axes(t, shape.rank()), 1e-3F, !t.one_in(3)}), 4e-6, 4e-6);
  });
}

TEST(Transpose, AnyOrder) {
  for_trials(200, [](Trial& t) {
    const Shape shape = t.one_in(10) ? Shape{1, 3, t.between(1, 50), t.between(1, 50)} : any_shape(t);
    const std::vector<int> order =
        shape.rank() == 4 && t.one_in(2) ? std::vector{0, 2, 3, 1} : t.permutation(shape.rank());
    t.data(shape);
    t.expect_close([&](Builder& b, const Values& in) { return Values{transpose(b, in[0], order)}; }, 0);
  });
}

TEST(Slice, AnyAxis) {
  for_trials(100, [](Trial& t) {
    const Shape shape = t.one_in(5) ? Shape{2, 300, 90} : any_shape(t);
    const int axis = static_cast<int>(t.between(0, shape.rank() - 1));
    const int64_t first = t.between(0, shape[axis]);
    const int64_t last = t.between(first, shape[axis]);
    const int64_t step = t.pick<int64_t>({1, 1, 2, -1});
    t.data(shape);
    const auto recipe = [&](Builder& b, const Values& in) {
      const Values bounds{integers(b, {step > 0 ? first : last}), integers(b, {step > 0 ? last : first})};
      return Values{b.emit(Slice{{axis}, {step}}, {in[0], bounds[0], bounds[1]})};
    };
    t.expect_close(recipe, 0);
  });
}

TEST(Concat, AnyAxis) {
  for_trials(100, [](Trial& t) {
    Shape shape = any_shape(t);
    const int axis = static_cast<int>(t.between(0, shape.rank() - 1));
    for (int64_t parts = t.between(1, 4); parts > 0; --parts) {
      shape[axis] = t.between(0, 20);
      t.data(shape);
    }
    t.expect_close([&](Builder& b, const Values& in) { return Values{concat(b, in, axis)}; }, 0);
  });
}

TEST(Gather, AnyAxis) {
  for_trials(100, [](Trial& t) {
    const Shape shape = t.shape(static_cast<int>(t.between(1, 3)), 40);
    const int axis = static_cast<int>(t.between(0, shape.rank() - 1));
    Tensor indices(ElementType::i64, t.shape(static_cast<int>(t.between(0, 2)), 12));
    for (int64_t& index : indices.values<int64_t>()) index = t.between(-shape[axis], shape[axis] - 1);
    t.data(shape);
    t.given(indices);
    t.expect_close(just(Gather{axis}), 0);
  });
}

}  // namespace
}  // namespace inferry
