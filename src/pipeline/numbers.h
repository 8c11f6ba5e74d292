#pragma once

#include "base/setting.h"
#include "inferry/signature.h"
#include "inferry/tensor.h"

namespace inferry::pipeline {

// Throws, pointing at `step`, unless the port holds floats or integers.
void require_numbers(const Setting& step, const Port& port);

// For float and double. The tensor itself if it has that type.
template <class Real>
Tensor as_type(const Tensor& numbers);

// Sets one element. Returns false, and sets nothing, if the tensor's type cannot hold the value.
bool set_element(Tensor& tensor, int64_t position, double value);

}  // namespace inferry::pipeline
