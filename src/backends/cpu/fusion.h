#pragma once

#include "passes/rewrite.h"

namespace inferry::cpu {

// Takes a bias, a residual or a cheap activation into the epilogue of the packed op before it.
Values fuse_into_epilogue(const Patch& p);

// Takes a Chain of one input in as the tail of that epilogue.
Values fuse_as_tail(const Patch& p);

// Joins a Winograd convolution and the max pool that halves its output, and a picture's first layer before them.
Values fuse_pooling(const Patch& p);

// Joins a pointwise convolution and the depthwise one that reads it.
Values fuse_expansion(const Patch& p);

// A Concat of channels and the Winograd convolution after it become one op.
Values fuse_concat(const Patch& p);

}  // namespace inferry::cpu
