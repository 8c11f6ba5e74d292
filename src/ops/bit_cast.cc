#include "ops/bit_cast.h"

#include <cstring>

#include "base/errors.h"

namespace inferry {

void BitCast::infer(Infer& in) const {
  const ElementType from = in.input(0).element;
  if (!is_plain(from) || !(is_float(to) || is_integer(to))) {
    throw unsupported("the bits of {} cannot be read as {}", to_string(from), to_string(to));
  }
  Dims dims = in.input(0).dims;
  if (size_of(to) < size_of(from)) dims.emplace_back(size_of(from) / size_of(to));
  if (size_of(to) > size_of(from)) {
    if (dims.empty() || differs(dims.back(), static_cast<int64_t>(size_of(to) / size_of(from)))) {
      throw invalid("the last axis of {} does not make one {}", to_string(in.input(0)), to_string(to));
    }
    dims.pop_back();
  }
  in.output(to, std::move(dims));
}

void BitCast::evaluate(Eval& io) const { std::memcpy(io.output().raw(), io.input(0).raw(), io.output().byte_size()); }

}  // namespace inferry
