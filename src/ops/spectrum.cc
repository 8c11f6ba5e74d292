#include "ops/spectrum.h"

#include "base/errors.h"
#include "ops/arrange.h"
#include "ops/fourier.h"

namespace inferry {

Value half_spectrum_length(Builder& b, Value length) { return add(b, div(b, length, 2), 1); }

Value with_length(Builder& b, Value x, int axis, Value length) {
  return pad(b, x, axis, integer(b, 0), sub(b, length, size_of(b, x, axis)), zero(b, x.element()));
}

Value as_complex(Builder& b, Value x) { return with_length(b, x, x.rank() - 1, integer(b, 2)); }

Value fourier_transform(Builder& b, Value signal, bool inverse, bool one_sided) {
  const int axis = signal.rank() - 2;
  if (signal.dims().back().fixed().value_or(1) > 2) throw invalid("the signal's last axis must have size 1 or 2");
  const Value spectrum = b.emit(Fourier{inverse}, {signal.dims().back() == 1 ? signal : as_complex(b, signal)});
  return one_sided ? slice(b, spectrum, axis, integer(b, 0), half_spectrum_length(b, size_of(b, signal, axis)))
                   : spectrum;
}

// The missing half of a real signal's spectrum is the conjugate of the other, backwards.
Value real_signal(Builder& b, Value half, Value length) {
  const int axis = half.rank() - 2;
  half = with_length(b, half, axis, half_spectrum_length(b, length));
  const Value mirrored = reverse(b, slice(b, half, axis, integer(b, 1), div(b, add(b, length, 1), 2)), axis);
  const Value conjugate = mul(b, mirrored, cast(b, integers(b, {1, -1}), half.element()));
  return slice(b, fourier_transform(b, concat(b, {half, conjugate}, axis), true, false), -1, 0, 1);
}

}  // namespace inferry
