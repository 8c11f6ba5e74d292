#pragma once

#include "graph/builder.h"

// Fourier transforms as formats have them. A last axis of size 2 holds real and imaginary parts.
namespace inferry {

// The number of frequencies in the one-sided spectrum of a signal this long.
Value half_spectrum_length(Builder& b, Value length);
// Pads with zeros, or crops.
Value with_length(Builder& b, Value x, int axis, Value length);
// Gives [..., 1] its imaginary parts.
Value as_complex(Builder& b, Value x);
// The signal is [..., n, 1 or 2].
Value fourier_transform(Builder& b, Value signal, bool inverse, bool one_sided);
// The signal [..., length, 1] that has this one-sided spectrum.
Value real_signal(Builder& b, Value half, Value length);

}  // namespace inferry
