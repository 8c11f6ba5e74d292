#pragma once

#include "formats/tensorflow/ops_common.h"
#include "ops/ragged.h"

namespace inferry::tensorflow {

// TensorFlow's sparse tensor, which ops pass as three in a row.
struct Sparse {
  Value indices;  // [count, rank]
  Value values;   // [count]
  Value shape;    // [rank]

  Values all() const { return {indices, values, shape}; }
};

// Rows of rows, outermost splits first, as a sparse tensor that is just large enough.
Sparse sparse_from_ragged(Builder& b, Value values, const Values& nested_splits);

// The outputs of an op that gives several sparse tensors: all the indices, all the values, and all the shapes.
Values by_part(const std::vector<Sparse>& tensors);

// The splits that make rows of `axis` when the axes up to it are flattened.
Value even_splits(Builder& b, Value x, int axis);

// The int64 remainder of uint64 hashes.
Value bucket_of(Builder& b, Value hashes, int64_t buckets);

// A vector input of row splits, as int64.
Value splits_input(Builder& b, TfNode& n, int index);

}  // namespace inferry::tensorflow
