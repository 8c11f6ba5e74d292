#include "serving/merge.h"

#include <algorithm>
#include <cstring>

#include "base/batch.h"
#include "base/errors.h"

namespace inferry::serving {
namespace {

bool fit_together(const Tensor& a, const Tensor& b) {
  if (a.type() != b.type() || a.rank() != b.rank()) return false;
  if (a.rank() > 0) return std::equal(a.shape().begin() + 1, a.shape().end(), b.shape().begin() + 1);
  if (a.type() == ElementType::string) return *a.data<std::string>() == *b.data<std::string>();
  return std::memcmp(a.raw(), b.raw(), a.byte_size()) == 0;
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
  Inference merged = *parts.front();
  for (auto& [name, whole] : merged.inputs) {
    if (whole.rank() == 0) continue;
    std::vector<Tensor> pieces;
    pieces.reserve(parts.size());
    for (const Inference* part : parts) pieces.push_back(part->inputs.at(name));
    whole = join_rows(pieces);
  }
  return merged;
}

std::vector<TensorMap> split(const TensorMap& outputs, std::span<const Inference* const> parts) {
  int64_t rows = 0;
  for (const Inference* part : parts) rows += count_rows(*part);
  std::vector<TensorMap> pieces(parts.size());
  for (const auto& [name, output] : outputs) {
    if (output.rank() == 0 || output.dim(0) != rows) throw internal_error("output '{}' has lost its rows", name);
    int64_t first = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      const int64_t count = count_rows(*parts[i]);
      pieces[i].emplace(name, copy_rows(output, first, count));
      first += count;
    }
  }
  return pieces;
}

}  // namespace inferry::serving
