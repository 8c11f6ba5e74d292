#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backends/gpu/array.h"

// Kernels are written once, in the C that OpenCL and CUDA share. A driver defines
//   GROUP                  how many threads a group has
//   LANE, GROUP_INDEX      the thread's position in its group, and the group's
//   KERNEL, FUNCTION       what starts a kernel, and a function
//   GLOBAL, LOCAL          the device's memory, and the group's
//   BARRIER()              waits for the group's threads, and for what they wrote to either
//   i64, u64, as_float(), load_f16(), store_f16()
// Products and sums are never fused, unless by fma().
//
// Sizes and scalars are arguments and not text, so that one compiled kernel serves every shape.
namespace inferry::gpu {

// The types and functions that come before every kernel.
std::string_view shared_definitions();

// "f32", "i64", "u8" and so on, for the types that a device holds.
std::string_view type_name(ElementType type);
bool is_device_type(ElementType type);
// Exact, and good for NaN and the infinities too.
std::string literal(float value);

// One launch. In the body, `x(i)` reads element i of the buffer x and `set_x(i, value)` writes it. Words are ints.
struct Kernel {
  std::string name;  // For profiles.
  std::string definitions;
  std::string body;
  std::vector<std::pair<std::string, Array>> buffers;
  std::vector<std::pair<std::string, int64_t>> words;
  // Gives it a last word, `turn`, which counts the turns of the loop that it is in.
  bool counts_turns = false;

  std::string source() const;
};

}  // namespace inferry::gpu
