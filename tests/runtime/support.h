#pragma once

#include <functional>

#include "engine/session.h"
#include "ops/support.h"

namespace inferry {

// A model whose graph is built by a function. Its inputs declare nothing, not even a rank.
class HandBuilt final : public Source {
 public:
  using Recipe = std::function<Values(Builder&, const NamedValues&)>;
  explicit HandBuilt(Recipe recipe) : recipe_(std::move(recipe)) {}

  std::string format() const override { return "hand-built"; }
  const std::vector<Signature>& signatures() const override { return signatures_; }
  std::vector<UnsupportedOp> unsupported_ops() const override { return {}; }
  size_t weight_bytes() const override { return 0; }
  bool has_tensor(std::string_view /*tensor*/) const override { return true; }
  std::optional<Port> declared_input(std::string_view /*tensor*/) const override { return std::nullopt; }
  Values import(Builder& builder, const NamedValues& feeds,
                const std::vector<std::string>& /*fetches*/) const override {
    ++imports;
    return recipe_(builder, feeds);
  }

  mutable std::atomic<int> imports{0};

 private:
  Recipe recipe_;
  std::vector<Signature> signatures_;
};

inline Tensor filled_tensor(const Shape& shape, float value) {
  Tensor tensor(ElementType::f32, shape);
  std::ranges::fill(tensor.values<float>(), value);
  return tensor;
}

}  // namespace inferry
