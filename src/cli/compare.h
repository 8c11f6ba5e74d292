#pragma once

#include <string>

#include "inferry/tensor.h"

namespace inferry::cli {

struct Comparison {
  bool agrees = false;
  std::string detail;  // How close they are, or where they differ.
};

// Types and shapes must be equal, and so must integers, strings, infinities and the places of NaNs. Other floats may
// differ by `tolerance` times the L2 norm of those expected.
Comparison compare(const Tensor& found, const Tensor& expected, double tolerance);

}  // namespace inferry::cli
