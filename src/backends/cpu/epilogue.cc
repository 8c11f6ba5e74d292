#include "backends/cpu/epilogue.h"

#include <array>

#include "ops/rules.h"

namespace inferry::cpu {

void Epilogue::infer(Infer& in, const Op& original, const Shape& weights) const {
  const Type weights_type{ElementType::f32, to_dims(weights)};
  Type output = std::move(original.infer(std::array{&in.input(kData), &weights_type, &in.input(kBias)}).front());
  if (has_residual) require_dims(in.input(kResidual), output.dims, "the tensor added to the output");
  in.output(std::move(output));
}

Finish Epilogue::finish(const Eval& io) const {
  return {io.input(kBias).data<float>(), has_residual ? io.input(kResidual).data<float>() : nullptr, activation};
}

void Epilogue::apply_tail(float* out, int64_t rows, int64_t columns, int64_t stride) const {
  if (!tail) return;
  if (columns == stride) return tail->run_in_place(out, rows * columns);
  for (int64_t row = 0; row < rows; ++row) tail->run_in_place(out + row * stride, columns);
}

void Epilogue::multiply(Gemm product) const {
  product.a_step = input_step;
  gemm(product);
  apply_tail(product.c, product.rows, product.columns, product.c_stride);
}

std::string Epilogue::describe() const {
  std::string text = input_step != 0 ? " of whole numbers" : "";
  if (has_residual) text += " + residual";
  if (activation.kind == Activation::Kind::clamp) text += " + clamp";
  if (activation.kind == Activation::Kind::hard_swish) text += " + hard_swish";
  if (activation.kind == Activation::Kind::prelu) text += " + prelu";
  return tail ? text + " + " + tail->chain().describe() : text;
}

}  // namespace inferry::cpu
