#include "ops/list.h"

#include <algorithm>
#include <ranges>

#include "base/errors.h"
#include "base/memory.h"
#include "base/view.h"
#include "ops/list_store.h"
#include "ops/rules.h"

namespace inferry {
namespace {

const Type& list_input(const Infer& in) {
  const Type& type = in.any_input(0);
  if (type.is_tensor()) throw invalid("input 0 is {}, where a list is needed", to_string(type));
  return type;
}

void require_position(const Type& type) {
  require_index(type, "the position");
  require_one_element(type, "the position");
}

// A position among `length` items. With `or_end`, the one after the last is allowed too.
int64_t checked_position(const Tensor& given, int64_t length, bool or_end = false) {
  const int64_t position = index_value(given);
  if (position < -length || position >= length + (or_end ? 1 : 0)) {
    throw invalid("position {} is outside a list of {} items", position, length);
  }
  return position < 0 ? position + length : position;
}

Type with_item(const Type& list, const Type& item) {
  std::optional<Type> joined = join(list, {item.element, item.dims, Type::Kind::list});
  if (!joined) {
    throw unsupported("{} cannot be added to a {}", to_string(item), to_string(list))
        .with_remedy("Give all the items of a list one element type and rank.");
  }
  return std::move(*joined);
}

// The sizes of whatever is read out of a list.
Dims item_dims(const Type& list) {
  Dims dims = list.dims;
  for (Dim& dim : dims) dim = dim.is_fixed() ? dim : Dim::unknown();
  return dims;
}

// No real item is a list.
const Tensor& unset_item() {
  static const Tensor unset(ElementType::list, {0});
  return unset;
}

bool is_set(const Tensor& item) { return item.type() != ElementType::list; }

Tensor resized(Tensor list, int64_t size, const Tensor& filler) {
  if (size < 0) throw invalid("a list cannot have {} items", size);
  checked_bytes(size, sizeof(Tensor));
  return edit_list(std::move(list), [&](std::vector<Tensor>& items) { items.resize(size, filler); });
}

Shape with_axis(const Shape& shape, int axis, int64_t size) {
  Shape result(std::span(shape.begin(), axis));
  result.push_back(size);
  for (int i = axis; i < shape.rank(); ++i) result.push_back(shape[i]);
  return result;
}

Shape without_axis(const Shape& shape, int axis) {
  Shape result;
  for (int i = 0; i < shape.rank(); ++i) {
    if (i != axis) result.push_back(shape[i]);
  }
  return result;
}

// What an empty list is joined into.
Shape empty_shape(const ListConcat& op) {
  require_axis(op.axis, Shape::kMaxRank);
  Shape shape = op.empty_item;
  while (shape.rank() < op.axis + (op.stack ? 0 : 1)) shape.push_back(0);
  return with_axis(op.stack ? shape : without_axis(shape, op.axis), op.axis, 0);
}

// The size of each item that an axis of `length` cells is cut into.
std::vector<int64_t> split_sizes(const Tensor& sizes, int64_t length) {
  std::vector<int64_t> parts = to_integers(sizes);
  int64_t left = length;
  for (const int64_t part : parts) left = part < 0 || part > left ? -1 : left - part;
  if (left != 0) throw invalid("the {} sizes do not add up to the axis's {} cells", parts.size(), length);
  return parts;
}

}  // namespace

void ListOf::infer(Infer& in) const {
  Type list{.element = element, .kind = Type::Kind::empty_list};
  for (int index = 0; index < in.input_count(); ++index) list = with_item(list, in.input(index));
  in.output(std::move(list));
}

void ListOf::evaluate(Eval& io) const {
  Tensor list(ElementType::list, {io.input_count()});
  for (int index = 0; Tensor & item : list.values<Tensor>()) item = io.input(index++).owned();
  io.output() = std::move(list);
}

void ListReserve::infer(Infer& in) const {
  require_position(in.input(0));
  Type list{.element = element, .kind = item ? Type::Kind::list : Type::Kind::empty_list};
  for (const int64_t size : item.value_or(Shape())) list.dims.push_back(size < 0 ? Dim::unknown() : Dim(size));
  in.output(std::move(list));
}

void ListReserve::evaluate(Eval& io) const {
  const bool is_sized = item && std::ranges::all_of(*item, [](int64_t size) { return size >= 0; });
  io.output() =
      resized(unset_item(), index_value(io.input(0)), is_sized ? Tensor::zeros(element, *item) : unset_item());
}

void ListResize::infer(Infer& in) const {
  require_position(in.input(1));
  in.output(list_input(in).without_content());
}

void ListResize::evaluate(Eval& io) const {
  io.output() = resized(io.take_input(0), index_value(io.input(1)), unset_item());
}

void ListLength::infer(Infer& in) const {
  list_input(in);
  in.output(ElementType::i64, {});
}

void ListLength::evaluate(Eval& io) const { *io.output().data<int64_t>() = io.input(0).size(); }

void ListGet::infer(Infer& in) const {
  const Type& list = list_input(in);
  require_position(in.input(1));
  if (list.kind == Type::Kind::empty_list) throw invalid("an item is read from an empty list");
  in.output(list.element, item_dims(list));
}

void ListGet::evaluate(Eval& io) const {
  const Tensor& list = io.input(0);
  const int64_t position = checked_position(io.input(1), list.size());
  const Tensor& item = list.data<Tensor>()[position];
  if (!is_set(item)) throw invalid("item {} of a list is read before it is written", position);
  io.output() = item.owned();
}

void ListSet::infer(Infer& in) const {
  require_position(in.input(1));
  in.output(with_item(list_input(in), in.input(2)));
}

void ListSet::evaluate(Eval& io) const {
  const int64_t position = index_value(io.input(1));
  Tensor list = io.take_input(0);
  if (grows && position >= list.size() && position < INT64_MAX)
    list = resized(std::move(list), position + 1, unset_item());
  if (position < 0 || position >= list.size())
    throw invalid("position {} is outside a list of {} items", position, list.size());
  io.output() = edit_list(std::move(list), [&](std::vector<Tensor>& items) { items[position] = io.input(2).owned(); });
}

void ListInsert::infer(Infer& in) const {
  if (in.input_count() > 2) require_position(in.input(2));
  in.output(with_item(list_input(in), in.input(1)));
}

void ListInsert::evaluate(Eval& io) const {
  const int64_t length = io.input(0).size();
  const int64_t position = io.input_count() > 2 ? checked_position(io.input(2), length, /*or_end=*/true) : length;
  io.output() = edit_list(io.take_input(0), [&](std::vector<Tensor>& items) {
    items.insert(items.begin() + position, io.input(1).owned());
  });
}

void ListErase::infer(Infer& in) const {
  require_position(in.input(1));
  in.output(list_input(in).without_content());
}

void ListErase::evaluate(Eval& io) const {
  const int64_t position = checked_position(io.input(1), io.input(0).size());
  io.output() = edit_list(io.take_input(0), [&](std::vector<Tensor>& items) { items.erase(items.begin() + position); });
}

void ListConcat::infer(Infer& in) const {
  const Type& list = list_input(in);
  if (list.kind == Type::Kind::empty_list) return in.output(element, to_dims(empty_shape(*this)));
  require_axis(axis, list.rank() + (stack ? 1 : 0));
  Dims dims = item_dims(list);
  // The list may yet turn out to be empty.
  for (int i = 0; empty_item.rank() == list.rank() && i < list.rank(); ++i) {
    if (differs(dims[i], empty_item[i])) dims[i] = Dim::unknown();
  }
  if (!stack) dims.erase(dims.begin() + axis);
  dims.insert(dims.begin() + axis, Dim::unknown());
  in.output(list.element, std::move(dims));
}

void ListConcat::evaluate(Eval& io) const {
  const std::span<const Tensor> items = io.input(0).values<Tensor>();
  if (items.empty()) {
    io.output() = Tensor(element, empty_shape(*this));
    return;
  }
  const auto first_set = std::ranges::find_if(items, is_set);
  if (first_set == items.end()) throw invalid("the {} items of a list are read before any is written", items.size());
  const Tensor& first = *first_set;
  const Tensor zeros = std::ranges::all_of(items, is_set) ? Tensor() : Tensor::zeros(first.type(), first.shape());
  const auto filled_in =
      items | std::views::transform([&](const Tensor& item) -> const Tensor& { return is_set(item) ? item : zeros; });
  require_axis(axis, first.rank() + (stack ? 1 : 0));
  const auto shared_sizes = [&](const Tensor& item) { return stack ? item.shape() : without_axis(item.shape(), axis); };
  const auto length_of = [&](const Tensor& item) { return stack ? 1 : item.dim(axis); };
  Dim length = 0;
  for (const Tensor& item : filled_in) {
    if (item.type() != first.type() || item.rank() != first.rank() || shared_sizes(item) != shared_sizes(first)) {
      throw invalid("items {} and {} cannot be joined on axis {}", to_string(Type::of_shape(first)),
                    to_string(Type::of_shape(item)), axis);
    }
    length += length_of(item);
  }
  const Shape shape = with_axis(shared_sizes(first), axis, length.value());
  if (items.size() == 1) {
    io.output() = first.owned().reshaped(shape);
    return;
  }
  Tensor joined(first.type(), shape);
  const View out(joined);
  for (int64_t at = 0; const Tensor& item : filled_in) {
    const View part = out.narrow(axis, at, length_of(item));
    copy(View(item.reshaped(part.shape)), part);
    at += length_of(item);
  }
  io.output() = std::move(joined);
}

void ListSplit::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_axis(axis, x.rank());
  Dims dims = x.dims;
  if (unstack) {
    dims.erase(dims.begin() + axis);
  } else {
    const Type& sizes = in.input(1);
    require_index(sizes, "the sizes");
    if (sizes.rank() > 1) throw invalid("the sizes must be a scalar or a vector, not shape {}", to_string(sizes.dims));
    dims[axis] = sizes.rank() == 0 && sizes.integers() == Dims{1} ? 1 : Dim::unknown();
  }
  in.output({x.element, std::move(dims), Type::Kind::list});
}

void ListSplit::evaluate(Eval& io) const {
  const View x(io.input(0));
  const int64_t length = x.shape[axis];
  const bool even = unstack || io.input(1).rank() == 0;
  const int64_t each = even && !unstack ? index_value(io.input(1)) : 1;
  if (each < 1) throw invalid("an axis cannot be cut into items of size {}", each);
  const std::vector<int64_t> sizes = even ? std::vector<int64_t>() : split_sizes(io.input(1), length);

  Tensor list(ElementType::list, {even ? length / each + (length % each != 0 ? 1 : 0) : std::ssize(sizes)});
  int64_t at = 0;
  for (size_t index = 0; Tensor & item : list.values<Tensor>()) {
    const View part = x.narrow(axis, at, even ? std::min(each, length - at) : sizes[index++]);
    item = Tensor(x.type, part.shape);
    copy(part, View(item));
    if (unstack) item = item.reshaped(without_axis(part.shape, axis));
    at += part.shape[axis];
  }
  io.output() = std::move(list);
}

}  // namespace inferry
