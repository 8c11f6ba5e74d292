#include "backends/cpu/kernels/elementwise.h"

#include "base/errors.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/elementwise.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace inferry::cpu::HWY_NAMESPACE {
namespace {

template <class Function>
HWY_NOINLINE void map(const float* x, float* out, int64_t count, Function function) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const Some io(i, count);
    io.store(function(io.load(x)), out);
  }
}

void ApplyUnary(const Unary& op, const float* in, float* out, int64_t count) {
  const float alpha = op.alpha;
  const float beta = op.beta;
#define INFERRY_MAP(result) map(in, out, count, [=](Vector x) INFERRY_INLINE_LAMBDA { return result; })
  switch (op.kind) {
    case UnaryKind::abs: return INFERRY_MAP(hn::Abs(x));
    case UnaryKind::neg: return INFERRY_MAP(hn::Neg(x));
    case UnaryKind::floor: return INFERRY_MAP(floor(x));
    case UnaryKind::ceil: return INFERRY_MAP(ceil(x));
    case UnaryKind::round: return INFERRY_MAP(round(x));
    case UnaryKind::sqrt: return INFERRY_MAP(sqrt(x));
    case UnaryKind::reciprocal: return INFERRY_MAP(quotient(splat(1), x));
    case UnaryKind::exp: return INFERRY_MAP(exp(x));
    case UnaryKind::log: return INFERRY_MAP(log(x));
    case UnaryKind::erf: return INFERRY_MAP(erf(x));
    case UnaryKind::tanh: return INFERRY_MAP(tanh(x));
    case UnaryKind::relu: return INFERRY_MAP(at_least(splat(0), x));
    case UnaryKind::leaky_relu: return INFERRY_MAP(prelu(x, splat(alpha)));
    case UnaryKind::elu: return INFERRY_MAP(elu(x, alpha, beta));
    case UnaryKind::sigmoid: return INFERRY_MAP(times_sigmoid(splat(1), x));
    case UnaryKind::hard_sigmoid: return INFERRY_MAP(clamp(hn::MulAdd(x, splat(alpha), splat(beta)), 0, 1));
    case UnaryKind::hard_swish: return INFERRY_MAP(hard_swish(x));
    case UnaryKind::silu: return INFERRY_MAP(times_sigmoid(x, x));
    case UnaryKind::softplus: return INFERRY_MAP(softplus(x));
    case UnaryKind::gelu: return INFERRY_MAP(gelu(x));
    case UnaryKind::gelu_tanh: return INFERRY_MAP(gelu_tanh(x));
    default: throw internal_error("there is no kernel for {}", to_string(op.kind));
  }
#undef INFERRY_MAP
}

void ApplySnap(const Snap& op, const float* in, float* out, int64_t count) {
  map(in, out, count, [op](Vector x) INFERRY_INLINE_LAMBDA {
    return (clamp(round(x), op.low, op.high) + splat(op.shift)) * splat(op.step);
  });
}

template <class Function>
HWY_NOINLINE void zip(Operand a, Operand b, float* out, int64_t count, Function function) {
  const Vector scalar = splat(a.values == nullptr ? a.scalar : b.scalar);
  if (a.values == nullptr) {
    for_vectors(0, count, [=](auto io, int64_t i) INFERRY_INLINE_LAMBDA {
      io.store(function(scalar, io.load(b.values + i)), out + i);
    });
  } else if (b.values == nullptr) {
    for_vectors(0, count, [=](auto io, int64_t i) INFERRY_INLINE_LAMBDA {
      io.store(function(io.load(a.values + i), scalar), out + i);
    });
  } else {
    for_vectors(0, count, [=](auto io, int64_t i) INFERRY_INLINE_LAMBDA {
      io.store(function(io.load(a.values + i), io.load(b.values + i)), out + i);
    });
  }
}

void ApplyBinary(BinaryKind kind, Operand first, Operand second, float* out, int64_t count) {
#define INFERRY_ZIP(result) \
  zip(first, second, out, count, [](Vector a, Vector b) INFERRY_INLINE_LAMBDA { return result; })
  switch (kind) {
    case BinaryKind::add: return INFERRY_ZIP(hn::Add(a, b));
    case BinaryKind::sub: return INFERRY_ZIP(hn::Sub(a, b));
    case BinaryKind::mul: return INFERRY_ZIP(hn::Mul(a, b));
    case BinaryKind::div: return INFERRY_ZIP(quotient(a, b));
    case BinaryKind::min: return INFERRY_ZIP(smaller(a, b));
    case BinaryKind::max: return INFERRY_ZIP(larger(a, b));
    case BinaryKind::prelu: return INFERRY_ZIP(prelu(a, b));
    default: throw internal_error("there is no kernel for {}", to_string(kind));
  }
#undef INFERRY_ZIP
}

}  // namespace
}  // namespace inferry::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry::cpu {

HWY_EXPORT(ApplyUnary);
HWY_EXPORT(ApplySnap);
HWY_EXPORT(ApplyBinary);

void apply(const Unary& op, const float* x, float* out, int64_t count) {
  HWY_DYNAMIC_DISPATCH(ApplyUnary)(op, x, out, count);
}
void apply(const Snap& op, const float* x, float* out, int64_t count) {
  HWY_DYNAMIC_DISPATCH(ApplySnap)(op, x, out, count);
}
void apply(BinaryKind kind, Operand a, Operand b, float* out, int64_t count) {
  HWY_DYNAMIC_DISPATCH(ApplyBinary)(kind, a, b, out, count);
}

}  // namespace inferry::cpu
#endif
