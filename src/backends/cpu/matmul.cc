#include "backends/cpu/matmul.h"

#include <algorithm>

#include "backends/cpu/fast.h"
#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/parallel.h"
#include "base/view.h"
#include "ops/rows.h"

namespace inferry::cpu {

void parallel_gemm(Eval& io, const Gemm& product, const Epilogue& epilogue) {
  const ProductBlocks blocks(product.rows, product.depth, product.columns, io.threads());
  blocks.run(io, [&](int64_t /*product*/, const ProductBlocks::Block& block, int /*worker*/) {
    epilogue.multiply(product.part(block.row, block.rows, block.column, block.columns));
  });
}

void PackedMatMul::infer(Infer& in) const { epilogue.infer(in, MatMul{}, {depth, columns}); }

void PackedMatMul::evaluate(Eval& io) const {
  parallel_gemm(io,
                {io.output().size() / columns, depth, columns, io.input(kData).data<float>(), depth, io.input(kWeights),
                 io.output().data<float>(), columns, epilogue.finish(io)},
                epilogue);
}

// Each worker packs the columns of b that its block needs, and keeps them for the blocks below.
void evaluate_fast(const MatMul& op, Eval& io) {
  const Tensor& a = io.input(0);
  const Tensor& b = io.input(1);
  const Shape& shape = io.output().shape();
  const int rank = shape.rank();
  const int64_t rows = shape[rank - 2];
  const int64_t depth = a.shape().back();
  const int64_t columns = shape.back();
  const Shape a_strides = broadcast_strides(a.shape(), rank);
  const Shape b_strides = broadcast_strides(b.shape(), rank);

  const ProductBlocks blocks(rows, depth, columns, io.threads(), shape.count(0, rank - 2));
  const PerWorker<float> packs(io, packed_size(depth, blocks.max_columns()));
  const PerWorker<const float*> packed_from(io, 1);
  for (int worker = 0; worker < io.threads(); ++worker) *packed_from[worker] = nullptr;
  blocks.run(io, [&](int64_t product, const ProductBlocks::Block& block, int worker) {
    const Shape index = index_at(product, shape, rank - 2);
    MatrixSource source{b.data<float>(), block.columns, op.transpose_b ? depth : 1, depth,
                        op.transpose_b ? 1 : columns};
    source.data += offset_of(index, b_strides) + block.column * source.column_stride;
    if (std::exchange(*packed_from[worker], source.data) != source.data) pack(source, packs[worker]);
    gemm({block.rows, depth, block.columns, a.data<float>() + offset_of(index, a_strides) + block.row * depth, depth,
          packs[worker], io.output().data<float>() + (product * rows + block.row) * columns + block.column, columns});
  });
}

}  // namespace inferry::cpu
