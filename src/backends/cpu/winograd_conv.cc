#include "backends/cpu/winograd_conv.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/kernels/narrow.h"
#include "backends/cpu/kernels/pairing.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/kernels/winograd.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/patches.h"
#include "base/memory.h"
#include "ops/movement.h"

namespace inferry::cpu {
namespace {

constexpr int64_t kSlab = kWinogradSlab;

// A stride of an odd number of cache lines, so that the positions do not all compete for one set of the cache.
int64_t staggered(int64_t floats) { return (ceil_div<int64_t>(floats, 16) | 1) * 16; }

// The tiles along one axis. A dilated filter is a plain one on every so many cells, so each such phase is tiled apart.
struct TileAxis {
  TileAxis(const Window& window, int axis, const Shape& out, int tile)
      : cells(out[axis + 1]),
        step(window.axes[axis].dilation),
        m(tile),
        per_phase(ceil_div(ceil_div(cells, step), m)),
        count(std::min(step, cells) * per_phase) {}

  int64_t first_cell(int64_t tile) const { return tile / per_phase + tile % per_phase * m * step; }
  // The last tile of a phase may have none.
  int cells_from(int64_t first) const { return static_cast<int>(std::min(m, (cells - first + step - 1) / step)); }

  int64_t cells;
  int64_t step;
  int64_t m;
  int64_t per_phase;
  int64_t count;
};

int64_t tile_count(const Window& window, const Shape& out, int m) {
  return out[0] * TileAxis(window, 0, out, m).count * TileAxis(window, 1, out, m).count;
}

// The tile size that is cheapest for this output, or 0 for the direct way. Costs are in multiply-adds.
int best_tile(const Window& window, const Shape& out, int64_t channels, bool are_weights_kept) {
  // Fetching a weight from memory takes about as long as multiplying by it this many times, but goes on meanwhile.
  constexpr double kFetchCost = 12;
  constexpr double kMakingCost = 6;
  constexpr double kTransformCost = 14;
  const auto weights = static_cast<double>(channels * round_up(out[3], isa().lanes));
  int best = 0;
  double lowest = 9 * weights * std::max(static_cast<double>(out.count(0, 3)), kFetchCost);
  for (const int m : {2, 4}) {
    const auto tiles = static_cast<double>(tile_count(window, out, m));
    const double per_weight = std::max(are_weights_kept ? tiles : tiles + kMakingCost, kFetchCost);
    const double cost = static_cast<double>(positions_of(m)) *
                        (weights * per_weight + tiles * kTransformCost * static_cast<double>(channels + out[3] + 32));
    if (cost < lowest) {
      lowest = cost;
      best = m;
    }
  }
  return best;
}

// The tensors whose channels, side by side, are the image.
using Images = std::span<const Tensor* const>;

class Convolution {
 public:
  // `out` is the convolution's own shape. Null `weights` are transformed as they are needed.
  Convolution(const PackedConv& conv, Eval& io, Images images, const Shape& out, int m, Packed weights, bool pools)
      : conv_(conv),
        io_(io),
        images_(images),
        m_(m),
        positions_(positions_of(m)),
        weights_(weights),
        pools_(pools),
        in_(io.input(kData).shape()),
        out_(out),
        channels_(conv.weights[1]),
        outputs_(out_[3]),
        top_(conv.op.window.resolve(0, in_[1]).before),
        left_(conv.op.window.resolve(1, in_[2]).before),
        down_(conv.op.window, 0, out_, m),
        across_(conv.op.window, 1, out_, m),
        tiles_(out_[0] * down_.count * across_.count),
        finish_(conv.epilogue.finish(io)),
        zeros_(io.scratch<float>(channels_)),
        is_uneven_(io.scratch<bool>(tiles_)) {
    std::fill_n(zeros_, channels_, 0.0F);
  }

  void run() {
    const int64_t slabs = ceil_div(outputs_, kSlab);
    // Each block of tiles reads or makes all the weights. The more that costs, the larger blocks have to be.
    const bool are_large = channels_ * outputs_ > int64_t{128} * 128;
    const int64_t wanted = (are_large ? 2 : 1) * (weights_.data == nullptr ? 11 : 4) * kGemmRows;
    const bool shares_tiles = tiles_ < wanted * io_.threads() && slabs >= io_.threads() && io_.threads() > 1;
    int64_t blocks = std::max<int64_t>((tiles_ + wanted / 2) / wanted, 1);
    if (!shares_tiles) blocks = round_up<int64_t>(blocks, io_.threads());
    const RowBlocks cuts(tiles_, blocks, shares_tiles ? 1 : io_.threads());
    position_stride_ = weights_.form == Form::balanced ? round_up(channels_ + kTrailerWords, isa().lanes) : channels_;
    tile_stride_ = staggered(positions_ * position_stride_);
    product_stride_ = staggered(cuts.max_rows() * kSlab);
    const int64_t input_size = cuts.max_rows() * tile_stride_;
    made_stride_ = weights_.data == nullptr ? staggered(packed_size(stored_depth(weights_.form, channels_), kSlab)) : 0;
    const PerWorker<float> products(io_, positions_ * product_stride_ + (m_ + 2) * made_stride_);

    if (shares_tiles) {
      // Too few tiles to go round: the threads transform them together, and each takes its own part of the weights.
      float* const inputs = io_.scratch<float>(input_size);
      for (int64_t block = 0; block < cuts.count(); ++block) {
        const int64_t first = cuts.first_row(block);
        const int64_t count = cuts.rows(block);
        parallel_ranges(io_, count, 2 * positions_ * channels_, [&](int64_t begin, int64_t end, int /*worker*/) {
          transform_inputs(first + begin, end - begin, inputs + begin * tile_stride_);
        });
        io_.parallel_for(slabs,
                         [&](int64_t slab, int worker) { compute_slab(first, count, slab, inputs, products[worker]); });
      }
    } else {
      const PerWorker<float> inputs(io_, input_size);
      io_.parallel_for(cuts.count(), [&](int64_t block, int worker) {
        const int64_t first = cuts.first_row(block);
        const int64_t count = cuts.rows(block);
        transform_inputs(first, count, inputs[worker]);
        for (int64_t slab = 0; slab < slabs; ++slab) compute_slab(first, count, slab, inputs[worker], products[worker]);
      });
    }
    compute_uneven_tiles();
  }

 private:
  struct Tile {
    int64_t item;
    int64_t y;
    int64_t x;
    int rows;
    int columns;
    int64_t first_cell;
  };

  Tile tile_at(int64_t index) const {
    const int64_t item = index / (down_.count * across_.count);
    const int64_t y = down_.first_cell(index / across_.count % down_.count);
    const int64_t x = across_.first_cell(index % across_.count);
    return {item, y, x, down_.cells_from(y), across_.cells_from(x), (item * out_[1] + y) * out_[2] + x};
  }

  void find_pixels(const Tile& tile, const float* image, PatchPart& part) const {
    const int64_t channels = part.channels;
    const float** pixel = part.pixels.data();
    for (int64_t row = 0, y = tile.y - top_; row < m_ + 2; ++row, y += down_.step) {
      const int64_t width = y >= 0 && y < in_[1] ? in_[2] : 0;
      const int64_t line = (tile.item * in_[1] + y) * in_[2];
      for (int64_t column = 0, x = tile.x - left_; column < m_ + 2; ++column, x += across_.step) {
        *pixel++ = x >= 0 && x < width ? image + (line + x) * channels : zeros_;
      }
    }
  }

  void transform_inputs(int64_t first, int64_t count, float* inputs) const {
    std::array<PatchPart, ConcatConv::kMaxParts> parts;
    for (int64_t i = 0, channel = 0; const Tensor* image : images_) {
      parts[i].first_channel = channel;
      channel += parts[i++].channels = image->dim(3);
    }
    WinogradPatch patch{std::span(parts).first(images_.size())};
    for (int64_t i = 0; i < count; ++i) {
      const Tile tile = tile_at(first + i);
      for (size_t part = 0; part < images_.size(); ++part) find_pixels(tile, images_[part]->data<float>(), parts[part]);
      patch.rows = tile.rows;
      patch.columns = tile.columns;
      patch.follows_last = i > 0 && tile.x >= across_.step;
      float* const out = inputs + i * tile_stride_;
      is_uneven_[first + i] = !winograd_input(m_, patch, conv_.winograd->sensitivity(), out, position_stride_);
      const RowsToPrepare rows{out, position_stride_, out, position_stride_, positions_, channels_};
      if (weights_.form == Form::narrow) narrow_rows(rows, 0);
      if (weights_.form == Form::balanced) balance_rows(rows, conv_.winograd->balance());
    }
  }

  void compute_slab(int64_t first, int64_t count, int64_t slab, const float* inputs, float* products) const {
    const int64_t column = slab * kSlab;
    const int64_t columns = std::min(kSlab, outputs_ - column);
    float* const made = products + positions_ * product_stride_;
    for (int64_t position = 0; position < positions_; ++position) {
      const int row = static_cast<int>(position / (m_ + 2));
      const int64_t along = position % (m_ + 2);
      if (weights_.data == nullptr && along == 0)
        conv_.winograd->make_slab(m_, row, io_, column, weights_.form, made, made_stride_);
      const Packed weights = weights_.data == nullptr
                                 ? Packed(made + along * made_stride_, weights_.form)
                                 : weights_.after(channels_, column, positions_).after(channels_, columns, position);
      gemm({count, channels_, columns, inputs + position * position_stride_, tile_stride_, weights,
            products + position * product_stride_, kSlab, Finish(), true, true});
    }

    alignas(kAlignment) std::array<float, 16 * kSlab> unpooled;
    for (int64_t i = 0; i < count; ++i) {
      const Tile tile = tile_at(first + i);
      if (is_uneven_[first + i] || tile.rows == 0 || tile.columns == 0) continue;
      const int64_t offset = tile.first_cell * outputs_ + column;
      float* const out = pools_ ? unpooled.data() : io_.output().data<float>() + offset;
      const int64_t pixel_stride = pools_ ? columns : across_.step * outputs_;
      const int64_t row_stride = pools_ ? tile.columns * columns : down_.step * out_[2] * outputs_;
      winograd_output(m_, {products + i * kSlab, product_stride_, columns, out, row_stride, pixel_stride, tile.rows,
                           tile.columns, finish_.at(offset, column)});
      for (int y = 0; y < tile.rows && conv_.epilogue.tail; ++y) {
        conv_.epilogue.apply_tail(out + y * row_stride, tile.columns, columns, pixel_stride);
      }
      if (pools_) pool_tile(tile, out, column, columns);
    }
  }

  // `pixels` are the tile's, in order, with just the channels from `column` on. Windows at its edge may be short.
  void pool_tile(const Tile& tile, const float* pixels, int64_t column, int64_t columns) const {
    const Shape& pooled = io_.output().shape();
    for (int y = 0; y < tile.rows && (tile.y + y) / 2 < pooled[1]; y += 2) {
      for (int x = 0; x < tile.columns && (tile.x + x) / 2 < pooled[2]; x += 2) {
        const float* const first = pixels + (y * tile.columns + x) * columns;
        const int64_t right = x + 1 < tile.columns ? columns : 0;
        const int64_t below = y + 1 < tile.rows ? tile.columns * columns : 0;
        const std::array window{first, first + right, first + below, first + below + right};
        const int64_t cell = (tile.item * pooled[1] + (tile.y + y) / 2) * pooled[2] + (tile.x + x) / 2;
        combine_rows(Combine::max, window, columns, 1, io_.output().data<float>() + cell * outputs_ + column);
      }
    }
  }

  // Computes the tiles that winograd_input refused the direct way, several to a product.
  void compute_uneven_tiles() const {
    const int64_t count = std::count(is_uneven_, is_uneven_ + tiles_, true);
    if (count == 0) return;
    auto* const uneven = io_.scratch<int64_t>(count);
    for (int64_t index = 0, found = 0; found < count; ++index) {
      if (is_uneven_[index]) uneven[found++] = index;
    }

    constexpr int64_t kRows = 8 * kGemmRows;
    const int64_t batch = kRows / (int64_t{m_} * m_);
    const int64_t depth = 9 * channels_;
    std::vector<Patches> parts;
    for (const Tensor* image : images_) parts.emplace_back(conv_.op.window, *image, out_, image->dim(3));
    const PerWorker<float> copies(io_, (kRows + m_) * depth);   // And one part's copies after them.
    const PerWorker<float> results(io_, 2 * kRows * outputs_);  // And the residuals after them.
    io_.parallel_for(ceil_div(count, batch), [&](int64_t task, int worker) {
      // Calls visit(row of the product, first cell, cells) for each run of neighbours in each tile, and counts the
      // product's rows.
      const auto for_each_run = [&](auto visit) {
        int64_t row = 0;
        for (int64_t i = task * batch; i < std::min(count, (task + 1) * batch); ++i) {
          const Tile tile = tile_at(uneven[i]);
          const int run = across_.step == 1 ? tile.columns : 1;
          for (int y = 0; y < tile.rows; ++y) {
            for (int x = 0; x < tile.columns; x += run, row += run)
              visit(row, tile.first_cell + y * down_.step * out_[2] + x * across_.step, run);
          }
        }
        return row;
      };
      float* const result = results[worker];
      const int64_t rows = for_each_run([&](int64_t row, int64_t cell, int64_t cells) {
        float* to = copies[worker] + row * depth;
        if (parts.size() == 1) return parts.front().copy(cell, cells, 0, to);
        float* const spare = copies[worker] + kRows * depth;
        for (const Patches& part : parts) {
          const int64_t channels = part.depth() / 9;
          part.copy(cell, cells, 0, spare);
          copy_rows({spare, channels, std::exchange(to, to + channels), channels_, 9 * cells, channels});
        }
      });
      Finish finish = finish_;
      if (finish.residual != nullptr) {
        float* const residuals = result + kRows * outputs_;
        for_each_run([&](int64_t row, int64_t cell, int64_t cells) {
          std::copy_n(finish_.residual + cell * outputs_, cells * outputs_, residuals + row * outputs_);
        });
        finish.residual = residuals;
      }
      conv_.epilogue.multiply(
          {rows, depth, outputs_, copies[worker], depth, io_.input(kWeights).data<float>(), result, outputs_, finish});
      if (!pools_) {
        for_each_run([&](int64_t row, int64_t cell, int64_t cells) {
          std::copy_n(result + row * outputs_, cells * outputs_, io_.output().data<float>() + cell * outputs_);
        });
      }
      for (int64_t i = task * batch, row = 0; pools_ && i < std::min(count, (task + 1) * batch); ++i) {
        const Tile tile = tile_at(uneven[i]);
        pool_tile(tile, result + row * outputs_, 0, outputs_);
        row += int64_t{tile.rows} * tile.columns;
      }
    });
  }

  const PackedConv& conv_;
  Eval& io_;
  Images images_;
  int m_;
  int64_t positions_;
  Packed weights_;
  bool pools_;
  Shape in_;
  Shape out_;
  int64_t channels_;
  int64_t outputs_;
  int64_t top_;
  int64_t left_;
  TileAxis down_;
  TileAxis across_;
  int64_t tiles_;
  Finish finish_;
  float* zeros_;
  bool* is_uneven_;
  int64_t position_stride_ = 0;
  int64_t tile_stride_ = 0;     // Transformed inputs lie by tile, then position.
  int64_t made_stride_ = 0;     // A row of positions' weights, where they are not kept, follows the products.
  int64_t product_stride_ = 0;  // Products lie by position, then tile.
};

// One that pools, or reads several images, has no direct way.
bool convolve(const PackedConv& conv, Eval& io, Images images, const Shape& out, bool pools) {
  const int smallest = pools || images.size() > 1 ? 2 : 0;
  const auto tile_for = [&](bool are_weights_kept) {
    return std::max(best_tile(conv.op.window, out, conv.weights[1], are_weights_kept), smallest);
  };
  int m = tile_for(true);
  const Packed kept = m == 0 ? Packed(nullptr) : conv.winograd->kept_for(m, tile_count(conv.op.window, out, m), io);
  if (kept.data == nullptr) m = tile_for(false);
  if (m != 0) Convolution(conv, io, images, out, m, kept, pools).run();
  return m != 0;
}

bool needs_no_direct_way(const PackedConv& conv) {
  constexpr int64_t kFewestChannels = 32;  // With fewer, the direct way may be the faster.
  const auto is_dense = [](const WindowAxis& axis) { return axis.dilation == 1; };
  return conv.winograd && !conv.epilogue.has_residual &&
         std::min(conv.weights[0], conv.weights[1]) >= kFewestChannels &&
         std::ranges::all_of(conv.op.window.axes, is_dense);
}

}  // namespace

bool convolve_by_winograd(const PackedConv& conv, Eval& io) {
  return convolve(conv, io, std::array{&io.input(kData)}, io.output().shape(), false);
}

bool PooledConv::can_join(const PackedConv& conv, const Pool& pool) {
  const bool halves = pool.window.padding != Padding::same_lower &&
                      pool.window.axes == std::vector<WindowAxis>(2, {.size = 2, .stride = 2});
  return pool.kind == PoolKind::max && halves && needs_no_direct_way(conv);
}

void PooledConv::infer(Infer& in) const { infer_in_turn(in, conv, pool); }

void PooledConv::evaluate(Eval& io) const {
  Shape whole = io.output().shape();
  for (int axis = 0; axis < 2; ++axis)
    whole[axis + 1] = conv.op.window.output_size(axis, io.input(kData).dim(axis + 1)).value();
  convolve(conv, io, std::array{&io.input(kData)}, whole, true);
}

bool ConcatConv::can_join(size_t parts, const PackedConv& conv) {
  return parts > 1 && parts <= kMaxParts && needs_no_direct_way(conv);
}

void ConcatConv::infer(Infer& in) const {
  std::vector parts{&in.input(kData)};
  for (int i = kBias + 1; i < in.input_count(); ++i) parts.push_back(&in.input(i));
  const Type image = std::move(Op(Concat{3}).infer(parts).front());
  in.output(std::move(Op(conv).infer(std::array{&image, &in.input(kWeights), &in.input(kBias)}).front()));
}

void ConcatConv::evaluate(Eval& io) const {
  std::array<const Tensor*, kMaxParts> parts{&io.input(kData)};
  for (int i = kBias + 1; i < io.input_count(); ++i) parts[i - kBias] = &io.input(i);
  convolve(conv, io, std::span(parts).first(io.input_count() - kBias), io.output().shape(), false);
}

}  // namespace inferry::cpu
