#include "ops/fourier.h"

#include <complex>
#include <kissfft/kissfft.hh>

#include "base/errors.h"
#include "ops/rules.h"

namespace inferry {
namespace {

template <class T>
void transform_rows(Eval& io, bool inverse) {
  using Complex = std::complex<double>;
  const Tensor& x = io.input(0);
  const int64_t length = x.dim(x.rank() - 2);
  const int64_t parts = x.shape().back();
  auto* signal = io.scratch<Complex>(2 * length);
  Complex* spectrum = signal + length;
  // A real signal takes a transform of half its length.
  bool is_real = !inverse && length % 2 == 0;
  for (int64_t at = 1; at < x.size() && is_real && parts == 2; at += 2) is_real = x.data<T>()[at] == 0;
  const kissfft<double> plan(is_real ? length / 2 : length, inverse);
  const double scale = inverse ? 1 / static_cast<double>(length) : 1;
  for (int64_t first = 0; first < x.size() / parts; first += length) {
    const T* in = x.data<T>() + parts * first;
    T* out = io.output().data<T>() + 2 * first;
    if (is_real) {
      for (int64_t at = 0; at < length / 2; ++at) signal[at] = {in[2 * at * parts], in[(2 * at + 1) * parts]};
      plan.transform_real(reinterpret_cast<const double*>(signal), spectrum);
      spectrum[length / 2] = spectrum[0].imag();
      spectrum[0].imag(0);
      for (int64_t at = 1; at < length / 2; ++at) spectrum[length - at] = std::conj(spectrum[at]);
    } else {
      for (int64_t at = 0; at < length; ++at) signal[at] = {in[at * parts], parts == 2 ? in[2 * at + 1] : 0};
      plan.transform(signal, spectrum);
    }
    for (int64_t at = 0; at < length; ++at) {
      out[2 * at] = static_cast<T>(spectrum[at].real() * scale);
      out[2 * at + 1] = static_cast<T>(spectrum[at].imag() * scale);
    }
  }
}

}  // namespace

void Fourier::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_support(is_real(x.element), name, x.element);
  if (x.rank() < 2 || (x.dims.back() != 1 && differs(x.dims.back(), 2)))
    throw invalid("shape {} is not complex numbers", to_string(x.dims));
  Dims dims = x.dims;
  dims.back() = 2;
  in.output(x.element, std::move(dims));
}

void Fourier::evaluate(Eval& io) const {
  io.input(0).type() == ElementType::f32 ? transform_rows<float>(io, inverse) : transform_rows<double>(io, inverse);
}

}  // namespace inferry
