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

bool broadcasts_to(Value mask, Value x) {
  const auto fits = [](const Dim& size, const Dim& target) { return size == 1 || size == target; };
  return mask.rank() <= x.rank() && std::equal(mask.dims().rbegin(), mask.dims().rend(), x.dims().rbegin(), fits);
}

std::optional<Item> follow_mask(Builder& b, TfNode& n) {
  const std::string_view op = n.op();
  if (op != "Cast" && op != "Mul" && op != "SelectV2") return std::nullopt;
  const int side = op == "Mul" && item_input(n, 1).as<KeepsAll>() != nullptr ? 1 : 0;
  if (item_input(n, side).as<KeepsAll>() == nullptr) return std::nullopt;
  if (op == "Cast") return Item(KeepsAll{}, cast(b, n.input(0), n.type("DstT")));
  const Value x = n.input(1 - side);
  const bool keeps_shape = broadcasts_to(n.input(side), x) && (op == "Mul" || broadcasts_to(n.input(2), x));
  return keeps_shape ? std::optional<Item>(x) : std::nullopt;
}

// A dropout scales and shifts uniform numbers, and makes its mask with floor(keep + u) or u >= rate.
std::optional<Item> follow_noise(Builder& b, TfNode& n) {
  const std::string_view op = n.op();
  const bool adds = op == "Add" || op == "AddV2";
  if (!adds && op != "Mul" && op != "Floor" && op != "GreaterEqual") return std::nullopt;
  const int side = (adds || op == "Mul") && item_input(n, 1).as<Noise>() != nullptr ? 1 : 0;
  const Item input = item_input(n, side);
  if (input.as<Noise>() == nullptr) return std::nullopt;
  Noise noise = *input.as<Noise>();

  const auto mask = [&](bool keeps_all, ElementType type) {
    return keeps_all ? Item(KeepsAll{}, filled(b, type, 1, noise.sizes)) : Item(noise.failure);
  };
  if (op == "Floor") return mask(noise.low >= 1 && noise.high <= 2, noise.element);
  const double other = known_scalar(n, 1 - side);
  if (op == "GreaterEqual") return mask(noise.low >= other, ElementType::boolean);
  if (!std::isfinite(other) || (!adds && other <= 0)) return Item(noise.failure);
  for (double* bound : {&noise.low, &noise.high}) *bound = adds ? *bound + other : *bound * other;
  return Item(noise);
}

}  // namespace

std::optional<Item> follow_dropout(Builder& b, TfNode& n) {
  const std::optional<Item> item = follow_noise(b, n);
  return item ? item : follow_mask(b, n);
}

CoreRules random_rules() { return kRules; }

}  // namespace inferry::tensorflow
