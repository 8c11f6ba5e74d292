#include "formats/keras/layers/preprocessing.h"

#include "ops/arrange.h"
#include "ops/formulas.h"

namespace inferry::keras {
namespace {

Value rescaling(Builder& b, LayerCall& n) {
  const Value x = n.real_input();
  return add(b, mul(b, x, n.tensor(n.require("scale"), x.element())), n.tensor(n.require("offset"), x.element()));
}

// A picture or a batch of them, and the size that the layer makes of it.
struct Picture {
  Picture(Builder& b, LayerCall& n, Value image, Integers sizes) : b(b), x(image), target(std::move(sizes)) {
    if (x.rank() != 3 && x.rank() != 4)
      throw invalid("its input must have rank 3 or 4, but has shape {}", to_string(x.dims()));
    rows = x.rank() - (n.channels_first() ? 2 : 3);
  }
  Picture(Builder& b, LayerCall& n) : Picture(b, n, n.real_input(), {n.count("height"), n.count("width")}) {}

  Value size(int side) const { return size_of(b, x, rows + side); }

  void crop_centre(const Values& sizes) {
    for (const int side : {0, 1}) {
      const Value start = div(b, sub(b, size(side), sizes[side]), 2);
      x = require_size(b, slice(b, x, rows + side, start, add(b, start, sizes[side])), rows + side, sizes[side]);
    }
  }

  // The largest size within the picture that has the target's proportions.
  Values proportional_sizes() const {
    Values sizes;
    for (const int side : {0, 1}) {
      const Value matching = div(b, mul(b, size(1 - side), integer(b, target[side])), integer(b, target[1 - side]));
      sizes.push_back(binary(b, BinaryKind::max, binary(b, BinaryKind::min, size(side), matching), 1));
    }
    return sizes;
  }

  Value resized(LayerCall& n) const {
    return b.emit(read_resize(n, {rows, rows + 1}, "bilinear"), {x, integers(b, target)});
  }

  Builder& b;
  Value x;
  Integers target;
  int rows = 0;  // The axis; the columns follow.
};

Value resize(LayerCall& n, Picture picture) {
  n.ignore("fill_mode fill_value");  // These go with pad_to_aspect_ratio, which is refused.
  if (n.flag("crop_to_aspect_ratio")) picture.crop_centre(picture.proportional_sizes());
  return picture.resized(n);
}

Value resize_op(Builder& b, LayerCall& n) {
  n.require("size");
  return resize(n, {b, n, cast(b, n.tensor(n.require({"images", 0})), ElementType::f32), n.repeated("size", 2, 1)});
}

// A picture that is too small is cropped to the target's proportions and enlarged.
Value centre_crop(Builder& b, LayerCall& n) {
  Picture picture(b, n);
  const Values target{integer(b, picture.target[0]), integer(b, picture.target[1])};
  const Value too_small =
      binary(b, BinaryKind::bit_or, less(b, picture.size(0), target[0]), less(b, picture.size(1), target[1]));
  Values sizes = picture.proportional_sizes();
  for (const int side : {0, 1}) sizes[side] = select(b, too_small, sizes[side], target[side]);
  picture.crop_centre(sizes);
  return too_small.constant() != nullptr && !*too_small.constant()->data<bool>() ? picture.x : picture.resized(n);
}

Value discretization(Builder& b, LayerCall& n) {
  n.ignore("num_bins epsilon");
  if (n.text("output_mode", "int") != "int") n.refuse("output_mode");
  const Value x = unsqueeze(b, cast(b, n.input(), ElementType::f32), {-1});
  const Value passed = binary(b, BinaryKind::less_equal, n.tensor(n.require("bin_boundaries"), ElementType::f32), x);
  const ElementType type = n.version().at_least(3) ? ElementType::i32 : ElementType::i64;
  return squeeze(b, reduce(b, ReduceKind::sum, cast(b, passed, type), {-1}), {-1});
}

Value augmentation(Builder& /*b*/, LayerCall& n) {
  n.require_inference();
  for (const Json& setting : n.layer().config.items) n.ignore(setting.key.c_str());
  return n.real_input();
}

constexpr auto kRules = std::to_array<Rule>({
    {"CenterCrop", centre_crop},
    {"Discretization", discretization},
    {"RandomBrightness RandomContrast RandomFlip RandomHeight RandomRotation RandomTranslation RandomWidth RandomZoom",
     augmentation},
    {"Rescaling", rescaling, Masks::kept_by_keras3},
    {"Resizing", [](Builder& b, LayerCall& n) { return resize(n, {b, n}); }},
    {"tf.image.resize keras.ops.Resize", resize_op},
});

}  // namespace

Resize read_resize(LayerCall& n, std::vector<int> axes, const char* usual_method) {
  const Key key = "interpolation method";
  const std::string method = n.text(key, usual_method);
  Resize op{.axes = std::move(axes), .rounding = NearestRounding::down, .cubic_coefficient = -0.5F, .by_steps = true};
  if (method == "nearest") {
    op.coordinates = ResizeCoordinates::tf_half_pixel;
    return op;
  }
  if (method != "bilinear" && method != "bicubic") n.refuse(key);
  op.exclude_outside = method == "bicubic";
  op.interpolation = method == "bicubic" ? Interpolation::cubic : Interpolation::linear;
  return op;
}

Rules preprocessing_rules() { return kRules; }

}  // namespace inferry::keras
