#include "formats/tensorflow/ops_common.h"
#include "ops/decode.h"
#include "ops/resample.h"
#include "ops/resize.h"

namespace inferry::tensorflow {
namespace {

using enum ElementType;

// Each of the decoding ops takes the others' formats too.
Value decode_picture(Builder& b, TfNode& n) {
  n.ignore("try_recover_truncated");  // A picture that is cut short is always refused.
  n.ignore("acceptable_fraction");
  n.ignore("expand_animations");
  const ElementType type = n.type("dtype", u8);
  const media::Decoding decoding{
      .channels = static_cast<int>(count_attribute(n, "channels", 0, 0)),
      .deep = type != u8,
      .reduction = static_cast<int>(count_attribute(n, "ratio", 1, 1)),
      .fast_dct = n.choice<bool>("dct_method", {{"", true}, {"INTEGER_FAST", true}, {"INTEGER_ACCURATE", false}}),
      .smooth_chroma = n.flag("fancy_upscaling", true)};
  const Value picture = b.emit(DecodePicture{decoding}, {n.input(0)});
  return type == f32 ? div(b, cast(b, picture, f32), UINT16_MAX) : picture;
}

// TensorFlow 1's decode_image has a branch for each format. The others work, and these two fail if they are taken.
Value refuse_picture(Builder& b, TfNode& n) {
  const media::Decoding decoding{.channels = static_cast<int>(count_attribute(n, "channels", 0, 0))};
  const Value file =
      unless(b, n.input(0), b.constant(Tensor::scalar(true)), "only JPEG and PNG pictures are supported");
  return b.emit(DecodePicture{decoding}, {file});
}

Value decode_and_crop(Builder& b, TfNode& n) {
  Value x = decode_picture(b, n);
  for (const int axis : {0, 1}) {
    const Value start = non_negative(b, element_at(b, n.input(1), axis));
    const Value size = element_at(b, n.input(1), axis + 2);
    x = require_size(b, slice(b, x, axis, start, add(b, start, size)), axis, size);
  }
  return x;
}

Value pixels_input(Builder& b, TfNode& n) { return cast(b, n.input_of_rank(0, 4, 4), f32); }

template <Interpolation kInterpolation>
Value resize(Builder& b, TfNode& n) {
  constexpr bool kNearest = kInterpolation == Interpolation::nearest;
  Resize op{.axes = {1, 2},
            .interpolation = kInterpolation,
            .coordinates = ResizeCoordinates::asymmetric,
            .rounding = NearestRounding::down,
            .by_steps = true};
  if (n.flag("align_corners")) {
    op.coordinates = ResizeCoordinates::align_corners;
    op.rounding = NearestRounding::half_up;
  }
  if (n.flag("half_pixel_centers")) {
    op.coordinates = kNearest ? ResizeCoordinates::tf_half_pixel : ResizeCoordinates::half_pixel;
    op.cubic_coefficient = -0.5F;
    op.exclude_outside = kInterpolation == Interpolation::cubic;
  }
  return b.emit(op, {kNearest ? n.input_of_rank(0, 4, 4) : pixels_input(b, n), as_int64(b, n.input(1))});
}

Value resize_by_area(Builder& b, TfNode& n) {
  Value x = pixels_input(b, n);
  for (const int axis : {1, 2}) {
    const Value size = element_at(b, n.input(1), axis - 1);
    const Value corner = n.flag("align_corners") ? clip(b, sub(b, size, 1), 0, 1) : integer(b, 0);
    const Value step = div(b, cast(b, sub(b, size_of(b, x, axis), corner), f32), cast(b, sub(b, size, corner), f32));
    x = b.emit(Resample{axis}, {x, size, step, zero(b, f32)});
  }
  return x;
}

Value scale_and_translate(Builder& b, TfNode& n) {
  const auto filter = n.choice<Filter>("kernel_type", {{"lanczos3", Filter::lanczos3},
                                                       {"lanczos1", Filter::lanczos1},
                                                       {"lanczos5", Filter::lanczos5},
                                                       {"gaussian", Filter::gaussian},
                                                       {"box", Filter::box},
                                                       {"triangle", Filter::triangle},
                                                       {"keyscubic", Filter::keys_cubic},
                                                       {"mitchellcubic", Filter::mitchell_cubic}});
  Value x = pixels_input(b, n);
  for (const int axis : {1, 2}) {
    const Value step = div(b, scalar(b, f32, 1), pick(b, n.input(2), 0, axis - 1));
    const Value offset = mul(b, mul(b, step, -1), pick(b, n.input(3), 0, axis - 1));
    x = b.emit(Resample{axis, filter, n.flag("antialias", true)},
               {x, element_at(b, n.input(1), axis - 1), step, offset});
  }
  return x;
}

Value crop_and_resize(Builder& b, TfNode& n) {
  const CropAndResize op{n.choice<bool>("method", {{"bilinear", false}, {"nearest", true}}),
                         n.real("extrapolation_value", 0)};
  return b.emit(op, {pixels_input(b, n), n.input(1), as_int64(b, n.input(2)), as_int64(b, n.input(3))});
}

Value adjust_contrast(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 3);
  const Value mean = reduce(b, ReduceKind::mean, x, {-3, -2});
  return add(b, mul(b, sub(b, x, mean), n.scalar_input(1)), mean);
}

Value channel(Builder& b, TfNode& n, int index) {
  const Value x = n.input_of_rank(0, 1);
  return slice(b, require_size(b, x, x.rank() - 1, integer(b, 3)), -1, index, index + 1);
}

Value to_hsv(Builder& b, TfNode& n) {
  const Value red = channel(b, n, 0);
  const Value green = channel(b, n, 1);
  const Value blue = channel(b, n, 2);
  const Value value = reduce(b, ReduceKind::max, n.input(0), {-1});
  const Value range = sub(b, value, reduce(b, ReduceKind::min, n.input(0), {-1}));
  const auto sixths = [&](Value ahead, Value behind, double start) {
    return add(b, div(b, sub(b, ahead, behind), range), start);
  };
  const Value hue = select(b, equal(b, red, value), sixths(green, blue, 0),
                           select(b, equal(b, green, value), sixths(blue, red, 2), sixths(red, green, 4)));
  const Value saturation = zero_with(b, maximum(b, value, 0), div(b, range, value));
  return concat(b, {zero_with(b, range, binary(b, BinaryKind::mod, div(b, hue, 6), 1)), saturation, value}, -1);
}

// Each primary is strong within a sixth of the circle from its own hue, and fades over the next.
Value from_hsv(Builder& b, TfNode& n) {
  const Value hue = channel(b, n, 0);
  const auto triple = [&](const Integers& values) { return cast(b, integers(b, values), hue.element()); };
  const Value distance = unary(b, UnaryKind::abs, sub(b, mul(b, hue, 6), triple({3, 2, 4})));
  const Value pure = clip(b, add(b, mul(b, distance, triple({1, -1, -1})), triple({-1, 2, 2})), 0, 1);
  return mul(b, add(b, mul(b, sub(b, pure, 1), channel(b, n, 1)), 1), channel(b, n, 2));
}

constexpr auto kRules = std::to_array<Rule>({
    {"AdjustContrastv2", adjust_contrast},
    {"CropAndResize", crop_and_resize, Halves::kept},
    {"DecodeAndCropJpeg", decode_and_crop},
    {"DecodeBmp", refuse_picture},
    {"DecodeGif", refuse_picture},
    {"DecodeImage", decode_picture},
    {"DecodeJpeg", decode_picture},
    {"DecodePng", decode_picture},
    {"HSVToRGB", from_hsv},
    {"RGBToHSV", to_hsv},
    {"ResizeArea", resize_by_area, Halves::kept},
    {"ResizeBicubic", resize<Interpolation::cubic>, Halves::kept},
    {"ResizeBilinear", resize<Interpolation::linear>, Halves::kept},
    {"ResizeNearestNeighbor", resize<Interpolation::nearest>, Halves::kept},
    {"ScaleAndTranslate", scale_and_translate, Halves::kept},
});

}  // namespace

Rules image_rules() { return kRules; }

}  // namespace inferry::tensorflow
