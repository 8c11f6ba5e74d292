#pragma once

#include <gmock/gmock.h>

#include "graph/builder.h"
#include "ops/compose.h"

namespace inferry {

inline Value floats(Builder& b, Dims dims) { return b.input({ElementType::f32, std::move(dims)}); }
inline Tensor reals(const std::vector<float>& values) { return Tensor::vector(values); }

// Matches a callable that throws an Error with this text in it.
inline auto fails_with(const std::string& text) { return testing::ThrowsMessage<Error>(testing::HasSubstr(text)); }

inline std::ostream& operator<<(std::ostream& stream, const Dim& dim) { return stream << to_string(dim); }

template <class T>
std::vector<T> elements(const Tensor& tensor) {
  return {tensor.values<T>().begin(), tensor.values<T>().end()};
}

// An Eval over its own slots, whose inputs can be taken and whose bodies are walked node by node.
class Interpreter final : public Eval {
 public:
  static std::vector<Tensor> run(const Graph& graph, std::span<Tensor> inputs);
  static std::vector<Tensor> run(const Op& op, std::vector<Tensor> inputs);

  Tensor take_input(int index) override { return std::exchange(slots_[index], {}); }
  void call(int body, std::span<Tensor> inputs, std::span<Tensor> outputs) override;

 private:
  Interpreter(const Op& op, Tensor* slots, std::span<const int> inputs, std::span<const int> outputs)
      : Eval(slots, inputs, outputs), op_(op), slots_(slots) {}
  void* scratch_bytes(int64_t count, size_t element_size, int /*worker*/) override;

  const Op& op_;
  Tensor* slots_;
  std::vector<Tensor> blocks_;
};

}  // namespace inferry
