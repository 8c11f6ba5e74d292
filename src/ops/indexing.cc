#include "ops/indexing.h"

#include <cmath>
#include <cstring>
#include <utility>

#include "base/errors.h"
#include "base/view.h"
#include "base/with_room.h"
#include "ops/rules.h"

namespace inferry {
namespace {

using enum ElementType;

// The places that indices select in the data: runs of `length` elements.
struct Places {
  std::span<int64_t> offsets;
  int64_t length = 1;
};

int64_t checked_index(const Tensor& indices, int64_t position, int64_t size) {
  const int64_t index = index_value(indices, position);
  if (index < -size || index >= size) {
    throw invalid("index {} at position {} is outside [{}, {})", index, position, -size, size)
        .with_remedy("Check the input that the indices come from.");
  }
  return index < 0 ? index + size : index;
}

void check_element_indices(const Type& data, const Type& indices, int axis) {
  require_axis(axis, data.rank());
  require_index(indices, "the indices");
  require_rank(indices, data.rank(), "the indices");
  for (int other = 0; other < data.rank(); ++other) {
    if (other != axis && (indices.dims[other] - data.dims[other]).fixed().value_or(0) > 0) {
      throw invalid("indices of shape {} reach beyond data of shape {}", to_string(indices.dims), to_string(data.dims));
    }
  }
}

Places element_places(Eval& io, int axis) {
  const Tensor& data = io.input(0);
  const Tensor& indices = io.input(1);
  Shape strides = dense_strides(data.shape());
  const int64_t stride = std::exchange(strides[axis], 0);
  const std::span offsets(io.scratch<int64_t>(indices.size()), static_cast<size_t>(indices.size()));
  Shape index = Shape::filled(indices.rank(), 0);
  for (int64_t position = 0; position < indices.size(); ++position) {
    offsets[position] = offset_of(index, strides) + checked_index(indices, position, data.dim(axis)) * stride;
    next_index(index, indices.shape());
  }
  return {offsets};
}

Dims sliced_dims(const Type& data, const Type& indices, int batch_axes) {
  require_index(indices, "the indices");
  require_axis(batch_axes, indices.rank());
  const int64_t depth = indices.dims.back().value();
  if (depth > data.rank() - batch_axes ||
      !std::equal(data.dims.begin(), data.dims.begin() + batch_axes, indices.dims.begin(),
                  [](const Dim& a, const Dim& b) { return !differs(a, b); })) {
    throw invalid("indices of shape {} do not fit data of shape {}", to_string(indices.dims), to_string(data.dims));
  }
  Dims dims(indices.dims.begin(), indices.dims.end() - 1);
  dims.insert(dims.end(), data.dims.begin() + batch_axes + depth, data.dims.end());
  return dims;
}

Places slice_places(Eval& io, int batch_axes) {
  const Shape& shape = io.input(0).shape();
  const Tensor& indices = io.input(1);
  const auto depth = static_cast<int>(indices.shape().back());
  const int64_t rows = indices.shape().count(0, indices.rank() - 1);
  const int64_t rows_per_batch = indices.shape().count(batch_axes, indices.rank() - 1);
  const int64_t length = shape.count(batch_axes + depth, shape.rank());
  const std::span offsets(io.scratch<int64_t>(rows), static_cast<size_t>(rows));
  for (int64_t row = 0; row < rows; ++row) {
    int64_t slice = row / rows_per_batch;
    for (int step = 0; step < depth; ++step) {
      const int64_t size = shape[batch_axes + step];
      slice = slice * size + checked_index(indices, row * depth + step, size);
    }
    offsets[row] = slice * length;
  }
  return {offsets, length};
}

void copy_run(const Tensor& from, int64_t source, Tensor& to, int64_t target, int64_t length) {
  if (from.type() == string) {
    copy_with_room(from.data<std::string>() + source, length, to.data<std::string>() + target);
  } else if (length > 0) {
    const size_t size = size_of(from.type());
    std::memcpy(static_cast<std::byte*>(to.raw()) + target * size,
                static_cast<const std::byte*>(from.raw()) + source * size, length * size);
  }
}

void gather_places(Eval& io, const Places& places) {
  for (int64_t target = 0; const int64_t offset : places.offsets) {
    copy_run(io.input(0), offset, io.output(), target, places.length);
    target += places.length;
  }
}

void infer_scatter(Infer& in, const Dims& update_dims, ScatterKind kind) {
  const Type& data = in.input(0);
  require_element(in.input(2), data.element, "the updates");
  require_dims(in.input(2), update_dims, "the updates");
  if (kind != ScatterKind::replace && (data.element == string || data.element == f16 || data.element == bf16)) {
    throw unsupported("updates of type {} cannot be combined", to_string(data.element));
  }
  in.output(data.element, data.dims);
}

template <class T>
T combine(ScatterKind kind, T old, T update) {
  // Integers wrap around.
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  if (kind == ScatterKind::add) return static_cast<T>(static_cast<Wide>(old) + static_cast<Wide>(update));
  if (kind == ScatterKind::mul) {
    const Wide product = static_cast<Wide>(old) * static_cast<Wide>(update);
    return static_cast<T>(product);
  }
  if (std::isnan(update)) return update;
  return kind == ScatterKind::min ? std::min(old, update) : std::max(old, update);
}

void scatter_places(Eval& io, const Places& places, ScatterKind kind) {
  const Tensor& updates = io.input(2);
  Tensor& out = io.output();
  copy_run(io.input(0), 0, out, 0, out.size());
  if (kind == ScatterKind::replace) {
    for (int64_t source = 0; const int64_t offset : places.offsets) {
      copy_run(updates, source, out, offset, places.length);
      source += places.length;
    }
    return;
  }
  visit_type(out.type(), [&]<class T>() {
    if constexpr (std::is_arithmetic_v<T>) {
      const T* update = updates.data<T>();
      for (const int64_t offset : places.offsets) {
        for (T& value : out.values<T>().subspan(offset, places.length)) value = combine(kind, value, *update++);
      }
    }
  });
}

}  // namespace

void GatherElements::infer(Infer& in) const {
  check_element_indices(in.input(0), in.input(1), axis);
  in.output(in.input(0).element, in.input(1).dims);
}

void GatherElements::evaluate(Eval& io) const { gather_places(io, element_places(io, axis)); }

void GatherND::infer(Infer& in) const {
  in.output(in.input(0).element, sliced_dims(in.input(0), in.input(1), batch_axes));
}

void GatherND::evaluate(Eval& io) const { gather_places(io, slice_places(io, batch_axes)); }

void ScatterElements::infer(Infer& in) const {
  check_element_indices(in.input(0), in.input(1), axis);
  infer_scatter(in, in.input(1).dims, kind);
}

void ScatterElements::evaluate(Eval& io) const { scatter_places(io, element_places(io, axis), kind); }

void ScatterND::infer(Infer& in) const { infer_scatter(in, sliced_dims(in.input(0), in.input(1), 0), kind); }

void ScatterND::evaluate(Eval& io) const { scatter_places(io, slice_places(io, 0), kind); }

}  // namespace inferry
