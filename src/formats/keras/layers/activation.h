#pragma once

#include "formats/keras/rules.h"

namespace inferry::keras {

// The activation function that a setting names. An absent one changes nothing.
Value activate(Builder& b, LayerCall& n, Value x, Key key = "activation");
// The same as one op, if it is one.
std::optional<Unary> activation_as_unary(LayerCall& n, Key key);

// With `zeroes`, as in newer Keras, the result is zero where the mask is false. Otherwise those inputs are only
// lowered, so a row that is all masked comes out even. The mask may be absent.
Value masked_softmax(Builder& b, Value x, Value mask, const Integers& axes, bool zeroes);
// x over its length along `axes`, whose square is at least `epsilon`.
Value unit_length(Builder& b, Value x, const Integers& axes, double epsilon);

}  // namespace inferry::keras
