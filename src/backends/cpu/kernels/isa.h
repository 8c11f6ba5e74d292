#pragma once

#include <cstdint>
#include <string_view>

namespace inferry::cpu {

// The kernels in this folder are written once, compiled for each instruction set, and run on one thread.
struct Isa {
  std::string_view name;
  int64_t lanes;        // Floats in a vector.
  int64_t panel_width;  // Columns in a panel of a packed matrix.
  bool has_narrow_products;
  bool pairs_products = false;  // See pairing.h.
};

// The instruction set in use: the best there is, or the one that INFERRY_ISA names. The first call settles it, and
// comes before any kernel's. Throws if the processor lacks the one named.
const Isa& isa();

}  // namespace inferry::cpu
