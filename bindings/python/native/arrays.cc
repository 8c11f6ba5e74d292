#include "arrays.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <string_view>

#include "inferry/error.h"

namespace inferry::python {
namespace {

namespace nb = nanobind;
using enum ElementType;

// From the struct module's codes.
std::optional<ElementType> element_type(const Py_buffer& view) {
  std::string_view code = view.format != nullptr ? view.format : "B";
  if (code.starts_with('@') || code.starts_with('=')) code.remove_prefix(1);
  if (code.size() != 1 || view.itemsize > 8) return std::nullopt;
  const int width = std::countr_zero(static_cast<size_t>(view.itemsize));
  if (std::string_view("bhilq").find(code) != std::string_view::npos) return std::array{i8, i16, i32, i64}[width];
  if (std::string_view("BHILQ").find(code) != std::string_view::npos) return std::array{u8, u16, u32, u64}[width];
  switch (code[0]) {
    case 'f': return f32;
    case 'd': return f64;
    case 'e': return f16;
    case '?': return boolean;
    default: return std::nullopt;
  }
}

nb::dlpack::dtype dtype_of(ElementType type) {
  using Code = nb::dlpack::dtype_code;
  Code code = type >= u8 ? Code::UInt : Code::Int;
  if (is_float(type)) code = Code::Float;
  if (type == boolean) code = Code::Bool;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(type)), 1};
}

struct Buffer {
  Py_buffer view{};
  ~Buffer() { PyBuffer_Release(&view); }
};

nb::object to_string_array(const Tensor& tensor) {
  nb::list items;
  for (const std::string& item : tensor.values<std::string>()) items.append(nb::bytes(item.data(), item.size()));
  const std::vector<int64_t> shape(tensor.shape().begin(), tensor.shape().end());
  return nb::module_::import_("numpy").attr("array")(items, "O").attr("reshape")(shape);
}

}  // namespace

std::optional<Tensor> borrow_buffer(nb::handle object) {
  if (PyObject_CheckBuffer(object.ptr()) == 0 || PyBytes_Check(object.ptr())) return std::nullopt;
  auto buffer = std::make_shared<Buffer>();
  const Py_buffer& view = buffer->view;
  if (PyObject_GetBuffer(object.ptr(), &buffer->view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const std::optional<ElementType> type = element_type(view);
  if (!type || reinterpret_cast<uintptr_t>(view.buf) % view.itemsize != 0) return std::nullopt;
  Shape shape;
  for (int axis = 0; axis < view.ndim; ++axis) shape.push_back(view.shape[axis]);
  return Tensor::borrow(*type, shape, view.buf, std::move(buffer));
}

Tensor to_tensor(nb::handle prepared) {
  if (std::optional<Tensor> borrowed = borrow_buffer(prepared)) return *borrowed;
  if (nb::isinstance<nb::list>(prepared)) {
    Tensor items(list, {static_cast<int64_t>(nb::len(prepared))});
    for (Tensor* item = items.data<Tensor>(); const nb::handle given : prepared) *item++ = to_tensor(given).clone();
    return items;
  }
  const auto parts = nb::cast<nb::tuple>(prepared);
  std::vector<std::string> strings;
  for (const nb::handle item : parts[1]) {
    const auto bytes = nb::cast<nb::bytes>(item);
    strings.emplace_back(bytes.c_str(), bytes.size());
  }
  return Tensor::of(nb::cast<std::vector<int64_t>>(parts[0]), strings);
}

nb::object to_array(Tensor tensor) {
  if (tensor.type() == string) return to_string_array(tensor);
  if (tensor.type() == list) {
    nb::list items;
    for (const Tensor& item : tensor.values<Tensor>()) items.append(to_array(item));
    return items;
  }
  if (tensor.type() == bf16) {
    Tensor wide(f32, tensor.shape());
    std::ranges::transform(tensor.values<BFloat16>(), wide.data<float>(),
                           [](BFloat16 x) { return static_cast<float>(x); });
    tensor = wide;
  }
  std::array<size_t, Shape::kMaxRank> shape{};
  std::ranges::copy(tensor.shape(), shape.begin());
  using Owner = std::shared_ptr<void>;
  tensor = tensor.owned();
  const nb::capsule owner(new Owner(tensor.owner()), [](void* held) noexcept { delete static_cast<Owner*>(held); });
  return nb::ndarray<nb::numpy>(tensor.raw(), tensor.rank(), shape.data(), owner, nullptr, dtype_of(tensor.type()))
      .cast();
}

}  // namespace inferry::python
