#include "engine/feeds.h"

#include <algorithm>

#include "base/errors.h"

namespace inferry {

namespace {

bool has_one_number_a_row(const Shape& shape) {
  return std::count(shape.begin() + 1, shape.end(), 1) == shape.rank() - 1;
}

}  // namespace

bool fits_shape(const Port& port, const Tensor& tensor) {
  const auto fits = [](int64_t declared, int64_t size) { return declared < 0 || declared == size; };
  return port.type == ElementType::list || !port.shape || std::ranges::equal(*port.shape, tensor.shape(), fits);
}

void check_feed(const Port& port, const Tensor& tensor) {
  const auto subject = [&] { return fmt::format("input '{}'", port.name); };
  if (tensor.type() != port.type) {
    throw invalid("it is {}, but the model takes {}", to_string(tensor.type()), to_string(port.type))
        .about(subject())
        .with_remedy(fmt::format("Convert it to {}.", to_string(port.type)));
  }
  if (!fits_shape(port, tensor)) {
    throw invalid("it has shape {}, but the model takes {}", to_string(tensor.shape()), to_string(*port.shape))
        .about(subject())
        .with_remedy("Give it that shape, where ? is any size.");
  }
  if (is_plain(tensor.type()) && reinterpret_cast<uintptr_t>(tensor.raw()) % size_of(tensor.type()) != 0) {
    throw invalid("its memory is not aligned for {}", to_string(tensor.type()))
        .about(subject())
        .with_remedy("Pass a clone of it.");
  }
}

bool limits_rows(const Port& port) {
  return port.shape && port.shape->rank() > 0 && ((*port.shape)[0] >= 0 || has_one_number_a_row(*port.shape));
}

Port with_any_rows(Port port, const Tensor& tensor) {
  if (!limits_rows(port)) return port;
  if (has_one_number_a_row(*port.shape)) port.shape = Shape::filled(tensor.rank(), 1);
  if (port.shape->rank() > 0) (*port.shape)[0] = -1;
  return port;
}

Error unknown_tensor(std::string_view name) {
  return not_found("the model has no input, output or node named '{}'", name)
      .with_remedy("`inferry inspect` lists its inputs and outputs.");
}

Type declared_type(ElementType element, const Shape& declared) {
  Type type{element};
  for (const int64_t size : declared) type.dims.push_back(size < 0 ? Dim::unknown() : Dim(size));
  return type;
}

}  // namespace inferry
