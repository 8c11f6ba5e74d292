#include "base/batch.h"

#include "base/view.h"

namespace inferry {

Tensor join_rows(std::span<const Tensor> parts) {
  Shape shape = parts.front().shape();
  shape[0] = 0;
  for (const Tensor& part : parts) shape[0] += part.dim(0);
  Tensor joined(parts.front().type(), shape);
  for (int64_t row = 0; const Tensor& part : parts) {
    copy(View(part), View(joined).narrow(0, row, part.dim(0)));
    row += part.dim(0);
  }
  return joined;
}

Tensor copy_rows(const Tensor& tensor, int64_t first, int64_t count) {
  const View rows = View(tensor).narrow(0, first, count);
  Tensor taken(tensor.type(), rows.shape);
  copy(rows, View(taken));
  return taken;
}

}  // namespace inferry
