#include "formats/keras/layers/preprocessing.h"
#include "ops/arrange.h"

namespace inferry::keras {
namespace {

std::vector<int> spatial_axes(LayerCall& n) {
  const int rank = n.input().rank();
  const std::string& type = n.layer().type;
  const int count = type[type.size() - 2] - '0';
  if (rank != count + 2)
    throw invalid("its input must have rank {}, but has shape {}", count + 2, to_string(n.input().dims()));
  const Integers axes = n.channels_first() ? axes_from(2, rank) : axes_from(1, rank - 1);
  return {axes.begin(), axes.end()};
}

// Pads by `sign` times the setting's amounts.
Value pad_by(Builder& b, LayerCall& n, Key key, int64_t sign) {
  const Pad op{.axes = spatial_axes(n)};
  n.require(key);
  const Integers amounts = n.repeated(key, 2 * op.axes.size(), 0);
  Integers before;
  Integers after;
  for (size_t axis = 0; axis < op.axes.size(); ++axis) {
    before.push_back(sign * amounts[2 * axis]);
    after.push_back(sign * amounts[2 * axis + 1]);
  }
  return b.emit(op, {n.input(), integers(b, before), integers(b, after), zero(b, n.input().element())});
}

Value up_sampling(Builder& b, LayerCall& n) {
  const std::vector<int> axes = spatial_axes(n);
  const Value sizes =
      mul(b, sizes_of(b, n.input(), axes.front(), axes.back() + 1), integers(b, n.repeated("size", axes.size(), 1)));
  Resize op = read_resize(n, axes, "nearest");
  if (op.interpolation == Interpolation::nearest) return b.emit(op, {n.input(), sizes});
  if (!n.version().in_tensorflow) {
    op.coordinates = ResizeCoordinates::asymmetric;
  } else if (!n.version().at_least(2, 3)) {
    throw unsupported("TensorFlow 1.13 to 2.1 differ in their bilinear upsampling, and write the same version")
        .with_remedy(kSavedModelRemedy);
  }
  return b.emit(op, {n.input(), sizes});
}

Value flatten(Builder& b, LayerCall& n) {
  const Value x = n.channels_first() && n.input().rank() > 1 ? to_channels_last(b, n.input()) : n.input();
  return merge_axes(b, x, 1, x.rank());
}

Value reshape_rows(Builder& b, LayerCall& n) {
  const Value x = n.input();
  n.require("target_shape");
  const Integers target = n.integers("target_shape");
  // The open size follows from one row, so that it is known where the batch is not, or is empty.
  Dim known = 1;
  for (const int64_t size : target) known *= size == -1 ? 1 : size;
  if (known.value() <= 0) n.refuse("target_shape");
  const Value open =
      div(b, reduce(b, ReduceKind::product, sizes_of(b, x, 1, x.rank()), {0}), integer(b, known.value()));
  Values sizes{size_of(b, x, 0)};
  for (const int64_t size : target) sizes.push_back(size == -1 ? open : integer(b, size));
  return reshape(b, x, join_sizes(b, sizes));
}

Value permute(Builder& b, LayerCall& n) {
  std::vector<int> order{0};
  for (const int64_t axis : n.integers("dims")) order.push_back(normalize_axis(axis, n.input().rank()));
  return transpose(b, n.input(), order);
}

constexpr auto kRules = std::to_array<Rule>({
    {"Cropping1D Cropping2D Cropping3D", [](Builder& b, LayerCall& n) { return pad_by(b, n, "cropping", -1); }},
    {"Flatten", flatten},
    {"Permute", permute},
    {"RepeatVector",
     [](Builder& b, LayerCall& n) { return tile(b, unsqueeze(b, n.input(), {1}), 1, integer(b, n.count("n"))); }},
    {"Reshape", reshape_rows},
    {"UpSampling1D UpSampling2D UpSampling3D", up_sampling},
    {"ZeroPadding1D ZeroPadding2D ZeroPadding3D", [](Builder& b, LayerCall& n) { return pad_by(b, n, "padding", 1); }},
});

}  // namespace

Rules reshaping_rules() { return kRules; }

}  // namespace inferry::keras
