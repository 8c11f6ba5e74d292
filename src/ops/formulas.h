#pragma once

#include "ops/compose.h"

namespace inferry {

// Arithmetic composed from common ops.

Value activation(Builder& b, UnaryKind kind, Value x, float alpha, float beta = 0);
// Either bound may be absent.
Value clip(Builder& b, Value x, Value low, Value high);
Value clip(Builder& b, Value x, double low, double high);
// x * factor, or x itself for a factor of 1.
Value scaled(Builder& b, Value x, double factor);
Value less(Builder& b, Value x, Value y);
Value is_finite(Builder& b, Value x);
// x * sigmoid(alpha * x)
Value swish(Builder& b, Value x, float alpha);
Value expm1(Builder& b, Value x);
Value log1p(Builder& b, Value x);

// These keep the reduced axes, with size 1.
Value lp_norm(Builder& b, Value x, int64_t p, const std::vector<int64_t>& axes);
Value log_sum_exp(Builder& b, Value x, const std::vector<int64_t>& axes);

// The parameters broadcast against x. With constant ones this is one multiplication and one addition.
Value batch_normalization(Builder& b, Value x, Value scale, Value bias, Value mean, Value variance, float epsilon);
// x / (bias + alpha * the mean of x^2 over `size` neighbouring channels)^beta, for [batch, channels, ...].
Value local_response_normalization(Builder& b, Value x, int64_t size, float alpha, float beta, float bias);

// Booleans [steps, rows], true below each row's length.
Value step_mask(Builder& b, Value steps, Value lengths);

}  // namespace inferry
