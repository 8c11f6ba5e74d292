#include <cmath>

#include "formats/tensorflow/core_rules.h"

namespace inferry::tensorflow {
namespace {

Error randomness(const TfNode& n) {
  return unsupported("the answer would depend on random numbers")
      .about(to_string(origin_of(n.def())))
      .with_remedy(
          "Feed a keep probability of 1, a dropout rate of 0 or a false learning phase, or export the model "
          "for inference.");
}

Items uniform(Builder& /*b*/, TfNode& n) {
  return {Item(Noise{{std::make_exception_ptr(randomness(n))}, n.sizes_input(0), n.type("dtype", ElementType::f32)})};
}

Items refuse(Builder& /*b*/, TfNode& n) { throw randomness(n); }

constexpr auto kRules = std::to_array<CoreRule>({
    {"RandomStandardNormal", refuse},
    {"RandomUniform", uniform},
    {"StatelessRandomGetAlg", refuse},
    {"StatelessRandomGetKeyCounter", refuse},
    {"StatelessRandomUniform", uniform},
    {"StatelessRandomUniformV2", uniform},
    {"TruncatedNormal", refuse},
});

double known_scalar(TfNode& n, int index) {
  const std::vector<float> values = n.constant_reals(index, "a dropout's rate");
  return values.size() == 1 ? values.front() : NAN;
}

}  // namespace

// A dropout scales and shifts uniform numbers, and makes its mask with floor(keep + u) or u >= rate.
std::optional<Item> follow_noise(Builder& b, TfNode& n) {
  const std::string_view op = n.op();
  const bool adds = op == "Add" || op == "AddV2";
  if (!adds && op != "Mul" && op != "Floor" && op != "GreaterEqual") return std::nullopt;
  const int side = (adds || op == "Mul") && item_input(n, 1).as<Noise>() != nullptr ? 1 : 0;
  const Item input = item_input(n, side);
  if (input.as<Noise>() == nullptr) return std::nullopt;
  Noise noise = *input.as<Noise>();

  if (op == "Floor") {
    const double whole = std::floor(noise.low);
    return noise.high <= whole + 1 ? Item(filled(b, noise.element, whole, noise.sizes)) : Item(noise.failure);
  }
  const double other = known_scalar(n, 1 - side);
  if (op == "GreaterEqual") {
    return noise.low >= other ? Item(filled(b, ElementType::boolean, 1, noise.sizes)) : Item(noise.failure);
  }
  if (!std::isfinite(other) || (!adds && other <= 0)) return Item(noise.failure);
  for (double* bound : {&noise.low, &noise.high}) *bound = adds ? *bound + other : *bound * other;
  return Item(noise);
}

CoreRules random_rules() { return kRules; }

}  // namespace inferry::tensorflow
