#include "ops/bit_cast.h"

#include <cstring>

#include "base/errors.h"

namespace inferry {

void BitCast::infer(Infer& in) const {
  const ElementType from = in.input(0).element;
  if (!is_plain(from) || !(is_float(to) || is_integer(to)) || size_of(from) != size_of(to)) {
    throw unsupported("the bits of {} cannot be read as {}", to_string(from), to_string(to));
  }
  in.output(to, in.input(0).dims);
}

void BitCast::evaluate(Eval& io) const { std::memcpy(io.output().raw(), io.input(0).raw(), io.output().byte_size()); }

}  // namespace inferry
