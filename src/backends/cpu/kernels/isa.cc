#include "backends/cpu/kernels/isa.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "base/ascii.h"
#include "base/errors.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/isa.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace inferry::cpu::HWY_NAMESPACE {
namespace {

Isa Sizes() { return {{}, kLanes, kPanelWidth, kHasNarrowProducts}; }

}  // namespace
}  // namespace inferry::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry::cpu {
namespace {

HWY_EXPORT(Sizes);

struct Target {
  std::string_view name;
  int64_t bit;
  bool pairs_products = false;
};

// Pairing gains only where additions do not hold up multiply-adds. That is so from Zen 5 on, which is also the first of
// AMD's cores to have VP2INTERSECT.
std::vector<Target> targets_best_first() {
  std::vector<Target> targets{{"avx512", HWY_AVX3},
                              {"avx2", HWY_AVX2},
                              {"sse4", HWY_SSE4},
                              {"neon", HWY_NEON},
                              {"baseline", HWY_STATIC_TARGET}};
#if HWY_ARCH_X86
  if (__builtin_cpu_supports("avx512vnni")) {
    const bool gains = __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512vp2intersect");
    targets.insert(targets.begin() + (gains ? 0 : 1), {"avx512-paired", HWY_AVX3, true});
  }
#endif
  const int64_t supported = HWY_SUPPORTED_TARGETS;
  std::erase_if(targets, [=](const Target& target) { return (supported & HWY_TARGETS & target.bit) == 0; });
  return targets;
}

Isa choose() {
  const std::vector<Target> targets = targets_best_first();
  auto chosen = targets.begin();
  if (const char* setting = std::getenv("INFERRY_ISA"); setting != nullptr && *setting != 0) {
    chosen = std::ranges::find(targets, lower_case(setting), &Target::name);
    if (chosen == targets.end()) {
      throw invalid("INFERRY_ISA is '{}', which is not an instruction set of this processor", setting)
          .with_remedy(fmt::format("Unset it, or use one of {}.",
                                   quoted_names(targets, [](const Target& t) { return t.name; })));
    }
    hwy::DisableTargets(chosen->bit - 1);  // Highway numbers better targets lower.
  }
  Isa sizes = HWY_DYNAMIC_DISPATCH(Sizes)();
  sizes.name = chosen->name;
  sizes.pairs_products = chosen->pairs_products;
  return sizes;
}

}  // namespace

const Isa& isa() {
  static const Isa chosen = choose();
  return chosen;
}

}  // namespace inferry::cpu
#endif
