#include "backends/cpu/banded_convs.h"

#include <algorithm>
#include <array>

#include "base/memory.h"

namespace inferry::cpu {
namespace {

constexpr int kSecondWeights = kBias + 1;

struct BandSlots {
  std::array<Tensor, 4> slots;
};

// Runs one convolution on band after band, and hands each the scratch memory of the one before.
class BandEval final : private BandSlots, public Eval {
 public:
  BandEval(Eval& whole, int weights) : Eval(slots.data(), kInputs, kOutputs), whole_(whole) {
    slots[kWeights] = whole.input(weights);
    slots[kBias] = whole.input(weights + 1);
  }

  template <class Convolution>
  void run(const Convolution& op, Tensor x, Tensor y) {
    slots[kData] = std::move(x);
    slots.back() = std::move(y);
    taken_ = 0;
    op.evaluate(*this);
  }

  int threads() const override { return whole_.threads(); }
  void parallel_for(int64_t count, FunctionRef<void(int64_t, int)> task) override { whole_.parallel_for(count, task); }

 private:
  static constexpr std::array<int, 3> kInputs{kData, kWeights, kBias};
  static constexpr std::array<int, 1> kOutputs{3};

  void* scratch_bytes(int64_t count, size_t element_size, int worker) override {
    const size_t bytes = checked_bytes(count, element_size);
    if (taken_ == blocks_.size()) blocks_.emplace_back();
    std::span<std::byte>& block = blocks_[taken_++];
    if (block.size() < bytes) block = {whole_.scratch<std::byte>(static_cast<int64_t>(bytes), worker), bytes};
    return block.data();
  }

  Eval& whole_;
  std::vector<std::span<std::byte>> blocks_;
  size_t taken_ = 0;
};

struct Rows {
  int64_t first;
  int64_t last;
};

// The rows of an image that some rows of outputs read. `band` gets the padding that stands for the rest.
Rows narrow_to(Rows outputs, const Window& whole, const Shape& image, Window& band) {
  const WindowAxis down = whole.resolve(0, image[1]);
  const Rows wanted{down.origin(outputs.first), down.origin(outputs.last - 1) + down.extent()};
  const Rows read{std::max<int64_t>(wanted.first, 0), std::min(wanted.last, image[1])};
  band.padding = Padding::given;
  band.axes[0] = {down.size, down.stride, down.dilation, read.first - wanted.first, wanted.last - read.last};
  band.axes[1] = whole.resolve(1, image[2]);
  return read;
}

Tensor rows_of(const Tensor& images, int64_t item, Rows rows) {
  const int64_t row_size = images.dim(2) * images.dim(3);
  const float* const first = images.data<float>() + (item * images.dim(1) + rows.first) * row_size;
  return Tensor::borrow(ElementType::f32, {1, rows.last - rows.first, images.dim(2), images.dim(3)},
                        const_cast<float*>(first));
}

}  // namespace

bool BandedConvs::can_join(const PackedConv& first, const PooledConv& second) {
  const auto reads_image = [](const WindowAxis& axis) { return std::max(axis.before, axis.after) < axis.extent(); };
  const auto is_plain = [&](const Window& window) {
    return window.rounding == WindowRounding::down && std::ranges::all_of(window.axes, reads_image);
  };
  return first.op.groups == 1 && first.weights[1] <= 4 && !first.epilogue.has_residual && is_plain(first.op.window) &&
         is_plain(second.conv.op.window);
}

void BandedConvs::infer(Infer& in) const { infer_in_turn(in, first, second); }

void BandedConvs::evaluate(Eval& io) const {
  const Tensor& x = io.input(kData);
  const Window& window = first.op.window;
  const Shape between{1, window.output_size(0, x.dim(1)).value(), window.output_size(1, x.dim(2)).value(),
                      first.weights[0]};
  const int64_t height = second.conv.op.window.output_size(0, between[1]).value();
  const int64_t pooled_height = io.output().dim(1);

  // Neighbouring bands both compute the two rows that they share.
  constexpr int64_t kBandFloats = int64_t{1} << 20;
  const int64_t band = std::max<int64_t>(kBandFloats / (between.count(2, 4) + 1) / 4, 8) * 2;  // In pooled rows.
  float* const buffer = io.scratch<float>(std::min(2 * band + 2, between[1]) * between.count(2, 4));
  BandedConvs part = *this;
  BandEval first_io(io, kWeights);
  BandEval second_io(io, kSecondWeights);
  for (int64_t item = 0; item < x.dim(0); ++item) {
    for (int64_t row = 0; row < pooled_height; row += band) {
      const Rows pooled{row, std::min(row + band, pooled_height)};
      const Rows convolved{2 * pooled.first, std::min(2 * pooled.last, height)};
      const Rows middle = narrow_to(convolved, second.conv.op.window, between, part.second.conv.op.window);
      const Rows read = narrow_to(middle, window, x.shape(), part.first.op.window);
      const Tensor rows =
          Tensor::borrow(ElementType::f32, {1, middle.last - middle.first, between[2], between[3]}, buffer);
      first_io.run(part.first, rows_of(x, item, read), rows);
      second_io.run(part.second, rows, rows_of(io.output(), item, pooled));
    }
  }
}

}  // namespace inferry::cpu
