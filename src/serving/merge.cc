#include "serving/merge.h"

#include <algorithm>
#include <cstring>

#include "base/errors.h"

namespace inferry::serving {
namespace {

bool fit_together(const Tensor& a, const Tensor& b) {
  if (a.type() != b.type() || a.rank() != b.rank()) return false;
  if (a.rank() > 0) return std::equal(a.shape().begin() + 1, a.shape().end(), b.shape().begin() + 1);
  if (a.type() == ElementType::string) return *a.data<std::string>() == *b.data<std::string>();
  return std::memcmp(a.raw(), b.raw(), a.byte_size()) == 0;
}

int64_t total_rows(std::span<const Inference* const> parts) {
  int64_t rows = 0;
  for (const Inference* part : parts) rows += count_rows(*part);
  return rows;
}

Shape with_rows(Shape shape, int64_t rows) {
  shape[0] = rows;
  return shape;
}

Tensor rows_of(Tensor whole, int64_t first, int64_t count) {
  const size_t offset = whole.byte_size() / static_cast<size_t>(whole.dim(0)) * static_cast<size_t>(first);
  return Tensor::borrow(whole.type(), with_rows(whole.shape(), count), static_cast<std::byte*>(whole.raw()) + offset,
                        whole.owner());
}

}  // namespace

int64_t count_rows(const Inference& inference) {
  if (inference.signature == nullptr) return 0;
  for (const auto& [name, tensor] : inference.signature->defaults) {
    if (tensor.rank() > 0 && !inference.inputs.contains(name)) return 0;
  }
  int64_t rows = 0;
  for (const auto& [name, tensor] : inference.inputs) {
    if (tensor.type() == ElementType::list || tensor.size() == 0) return 0;
    if (tensor.rank() == 0) continue;
    if (rows != 0 && tensor.dim(0) != rows) return 0;
    rows = tensor.dim(0);
  }
  return rows;
}

bool can_merge(const Inference& a, const Inference& b) {
  return a.signature == b.signature && a.outputs == b.outputs &&
         std::ranges::equal(a.inputs, b.inputs, [](const auto& x, const auto& y) {
           return x.first == y.first && fit_together(x.second, y.second);
         });
}

Inference merge(std::span<const Inference* const> parts) {
  const int64_t rows = total_rows(parts);
  Inference merged = *parts.front();
  for (auto& [name, whole] : merged.inputs) {
    if (whole.rank() == 0) continue;
    whole = Tensor(whole.type(), with_rows(whole.shape(), rows));
    auto* next = static_cast<std::byte*>(whole.raw());
    for (const Inference* part : parts) {
      const Tensor& piece = part->inputs.at(name);
      if (piece.type() == ElementType::string) {
        std::ranges::copy(piece.values<std::string>(), reinterpret_cast<std::string*>(next));
      } else {
        std::memcpy(next, piece.raw(), piece.byte_size());
      }
      next += piece.byte_size();
    }
  }
  return merged;
}

std::vector<TensorMap> split(const TensorMap& outputs, std::span<const Inference* const> parts) {
  const int64_t rows = total_rows(parts);
  std::vector<TensorMap> pieces(parts.size());
  for (const auto& [name, output] : outputs) {
    if (output.rank() == 0 || output.dim(0) != rows) throw internal_error("output '{}' has lost its rows", name);
    const Tensor whole = output.owned();
    int64_t first = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      const int64_t count = count_rows(*parts[i]);
      pieces[i].emplace(name, rows_of(whole, first, count));
      first += count;
    }
  }
  return pieces;
}

}  // namespace inferry::serving
