#pragma once

#include "convert/target.h"
#include "ops/resize.h"
#include "ops/window.h"

namespace inferry::conversion {

// A channels-last op whose first input and output are [batch, channels, spatial...] instead.
struct ChannelsFirst {
  static constexpr std::string_view name = "Spatial";
  static constexpr OpTraits traits = kNeverEvaluated;
  Op op;

  void infer(Infer& in) const;
  std::string describe() const { return op.describe(); }
  bool operator==(const ChannelsFirst&) const = default;
};

// Wraps every op on images in ChannelsFirst, and cancels the Transposes between them. What is wrapped is plain:
// - Windows round down. `same` padding stays only where it hangs on an open size, and a pool's is less than its window.
// - A ConvTranspose's padding is negative only at the end, and by less than its stride.
// - A Resize is of rank 4, on its spatial axes, in a mode that both formats have.
Graph with_channels_first(Graph graph);

// For the rules that do so.
Value emit_channels_first(Builder& b, const Op& op, Values inputs);
Values plain_window(const Patch& p);
Values plain_resize(const Patch& p);

// The names that both formats have for these.
std::string name_of(ResizeCoordinates coordinates);
std::string name_of(NearestRounding rounding);

// One field of each of a window's axes.
Integers window_list(const Window& window, int64_t WindowAxis::* field);
// What a ConvTranspose's negative padding adds to the end of each axis.
Integers output_padding(const Window& window);
bool is_dilated(const Window& window);

}  // namespace inferry::conversion
