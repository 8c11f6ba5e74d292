#include "ops/gather.h"

#include <algorithm>

#include "base/errors.h"
#include "base/with_room.h"
#include "ops/rules.h"

namespace inferry {

int64_t Gather::checked_row(int64_t index, int64_t position, int64_t rows) const {
  const int64_t lowest = negative_from_end ? -rows : 0;
  if (index < lowest || index >= rows) {
    throw invalid("index {} at position {} is outside [{}, {})", index, position, lowest, rows)
        .with_remedy("If these are token ids, encode the input with the vocabulary that the model was trained on.");
  }
  return index < 0 ? index + rows : index;
}

void Gather::infer(Infer& in) const {
  const Type& data = in.input(0);
  const Type& indices = in.input(1);
  require_axis(axis, data.rank());
  require_index(indices, "the indices");
  Type result = data.without_content();
  result.dims.insert(result.dims.erase(result.dims.begin() + axis), indices.dims.begin(), indices.dims.end());

  const std::optional<Dims> positions = data.symbols ? indices.integers() : std::nullopt;
  if (data.symbols && positions && std::ranges::all_of(*positions, &Dim::is_fixed)) {
    Dims symbols;
    for (const Dim& index : *positions) {
      symbols.push_back((*data.symbols)[checked_row(index.value(), std::ssize(symbols), std::ssize(*data.symbols))]);
    }
    set_symbols(result, std::move(symbols));
  }
  in.output(std::move(result));
}

void Gather::evaluate(Eval& io) const {
  const Tensor& data = io.input(0);
  const Tensor& indices = io.input(1);
  const int64_t blocks = data.shape().count(0, axis);
  const int64_t rows = data.dim(axis);
  const int64_t width = data.shape().count(axis + 1, data.rank());
  visit_type(data.type(), [&]<class T>() {
    const T* from = data.data<T>();
    T* to = io.output().data<T>();
    for (int64_t block = 0; block < blocks; ++block) {
      for (int64_t position = 0; position < indices.size(); ++position) {
        const int64_t row = checked_row(index_value(indices, position), position, rows);
        to = copy_with_room(from + (block * rows + row) * width, width, to);
      }
    }
  });
}

}  // namespace inferry
