#include "ops/rules.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/errors.h"

namespace inferry {

void require_support(bool supported, std::string_view op, ElementType type) {
  if (supported) return;
  throw unsupported("{} is not implemented for {}", op, to_string(type))
      .with_remedy("Cast the values to a type that it takes, such as float32.");
}

void require_element(const Type& type, ElementType element, std::string_view what) {
  if (type.element != element) throw invalid("{} must be {}, not {}", what, to_string(element), to_string(type));
}

void require_same_element(const Type& a, const Type& b) {
  if (a.element != b.element) throw invalid("{} and {} must have one element type", to_string(a), to_string(b));
}

void require_index(const Type& type, std::string_view what) {
  if (!is_index(type.element)) throw invalid("{} must be int32 or int64, not {}", what, to_string(type));
}

void require_rank(const Type& type, int rank, std::string_view what) {
  if (type.rank() != rank) throw invalid("{} must have rank {}, not shape {}", what, rank, to_string(type.dims));
}

void require_dims(const Type& type, const Dims& dims, std::string_view what) {
  if (!std::ranges::equal(type.dims, dims, std::not_fn(differs))) {
    throw invalid("{} must have shape {}, not {}", what, to_string(dims), to_string(type.dims));
  }
}

void require_one_element(const Type& type, std::string_view what) {
  if (std::ranges::any_of(type.dims, [](const Dim& dim) { return differs(dim, 1); })) {
    throw invalid("{} must have one element, not shape {}", what, to_string(type.dims));
  }
}

void require_axis(int axis, int rank) {
  if (axis < 0 || axis >= rank) throw invalid("axis {} is outside rank {}", axis, rank);
}

void require_axes(std::span<const int> axes, int rank) {
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    require_axis(*axis, rank);
    if (std::find(axes.begin(), axis, *axis) != axis) throw invalid("axis {} is named twice", *axis);
  }
}

void require_ascending_axes(std::span<const int> axes, int rank) {
  require_axes(axes, rank);
  if (!std::ranges::is_sorted(axes)) throw invalid("axes {} must ascend", to_string(Dims(axes.begin(), axes.end())));
}

int rank_from(const Type& sizes) {
  require_index(sizes, "the sizes");
  require_rank(sizes, 1, "the sizes");
  const std::optional<int64_t> length = sizes.dims[0].fixed();
  if (!length) {
    throw unsupported("the number of sizes must be known before the model runs")
        .with_remedy("Export the model with the rank of this output fixed.");
  }
  if (*length > Shape::kMaxRank) throw over_limit("a tensor has more than {} dimensions", Shape::kMaxRank);
  return static_cast<int>(*length);
}

std::optional<Dims> index_vector(const Type& type, size_t count, std::string_view what) {
  require_index(type, what);
  if (type.rank() > 1 || differs(product(type.dims), static_cast<int64_t>(count))) {
    throw invalid("{} must be a vector of {}, not shape {}", what, count, to_string(type.dims));
  }
  return count == 0 ? Dims() : type.integers();
}

bool has_symbols(const Infer& in) {
  for (int index = 0; index < in.input_count(); ++index) {
    if (in.any_input(index).symbols) return true;
  }
  return false;
}

void set_symbols(Type& type, Dims symbols) {
  const auto fits = [&](const Dim& dim) {
    return type.element != ElementType::i32 || std::in_range<int32_t>(dim.fixed().value_or(0));
  };
  const bool followed = (is_index(type.element) || type.element == ElementType::boolean) && type.rank() <= 1;
  const int64_t count = std::ssize(symbols);
  if (followed && count <= kMaxTrackedElements && product(type.dims) == count && std::ranges::all_of(symbols, fits)) {
    type.symbols = std::move(symbols);
  }
}

}  // namespace inferry
