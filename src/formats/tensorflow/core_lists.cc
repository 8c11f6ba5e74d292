#include "formats/tensorflow/core_rules.h"
#include "ops/arrange.h"
#include "ops/control_flow.h"
#include "ops/list.h"
#include "ops/shape.h"

namespace inferry::tensorflow {
namespace {

using enum ElementType;

Value list_input(TfNode& n, int index) {
  const Value list = item_input(n, index).require_value();
  if (list.type().is_tensor()) throw invalid("input {} is a tensor, where a list is needed", index);
  return list;
}

Value length_of(Builder& b, Value list) { return b.emit(ListLength{}, {list}); }
Value stack(Builder& b, Value list) { return list_concat(b, list, 0, /*stack=*/true); }
Value unstack(Builder& b, Value x) { return b.emit(ListSplit{.unstack = true}, {x}); }

// The one element of an integer tensor, as far as it is known.
Dim number_in(Value value) {
  const std::optional<Dims> known = value.type().integers();
  return known && known->size() == 1 ? known->front() : Dim::unknown();
}

// Whether the indices are 0, 1, 2 and so on.
bool counts_up(Value indices) {
  if (const Tensor* known = indices.constant()) {
    int64_t next = 0;
    return known->rank() == 1 && std::ranges::all_of(to_integers(*known), [&](int64_t at) { return at == next++; });
  }
  return indices.made_by<Range>() != nullptr && number_in(indices.operand(0)) == 0 &&
         number_in(indices.operand(2)) == 1;
}

bool counts_up_to(Value indices, Value size) {
  if (!counts_up(indices)) return false;
  return indices.dim(0) == number_in(size) || (indices.made_by<Range>() != nullptr && indices.operand(1) == size);
}

// Sets item indices[i] to row i.
Value scatter(Builder& b, Value list, Value indices, Value rows, bool grows) {
  const auto set_row = [&](Builder& body, Value turn, const Values& now) -> Values {
    const Value row = gather(body, rows, turn, 0);
    return {body.constant(Tensor::scalar(true)),
            body.emit(ListSet{grows}, {now.front(), gather(body, indices, turn, 0), row})};
  };
  return build_loop(b, size_of(b, indices, 0), b.constant(Tensor::scalar(true)), {list}, set_row).front();
}

// The items joined along their first axis, and the length of each.
Items concat_items(Builder& b, Value list) {
  const Value always = b.constant(Tensor::scalar(true));
  const Value joined = list_concat(b, list, 0, /*stack=*/false);
  if (list.type().kind == Type::Kind::empty_list) return {joined};
  const auto add_length = [&](Builder& body, Value turn, const Values& now) -> Values {
    return {always, body.emit(ListInsert{}, {now.front(), size_of(body, body.emit(ListGet{}, {list, turn}), 0)})};
  };
  return {joined, stack(b, build_loop(b, length_of(b, list), always, {b.emit(ListOf{i64}, {})}, add_length).front())};
}

// TensorArray, of TensorFlow 1. Its ops take the handle first and the flow last.

ArrayHandle handle_input(TfNode& n) {
  const Item handle = item_input(n, 0);
  if (const auto* array = handle.as<ArrayHandle>()) return *array;
  handle.require_value();
  throw invalid("input 0 is not a TensorArray");
}

Value flow_input(TfNode& n) { return list_input(n, std::max(n.input_count() - 1, 1)); }

Items new_array(Builder& b, TfNode& n) {
  const Value size = n.scalar_input(0);
  return {Item(ArrayHandle{size, n.flag("dynamic_size")}),
          b.emit(ListReserve{n.type("dtype"), n.shape("element_shape")}, {size})};
}

Value array_size(Builder& b, TfNode& n) {
  const ArrayHandle handle = handle_input(n);
  return handle.grows ? cast(b, length_of(b, flow_input(n)), i32) : handle.size;
}

Value array_read(Builder& b, TfNode& n) { return b.emit(ListGet{}, {flow_input(n), n.input(1)}); }

Value array_write(Builder& b, TfNode& n) {
  return b.emit(ListSet{handle_input(n).grows}, {flow_input(n), n.input(1), n.input(2)});
}

Value array_gather(Builder& b, TfNode& n) {
  const Value all = stack(b, flow_input(n));
  return counts_up_to(n.input(1), array_size(b, n)) ? all : gather(b, all, n.input(1), 0);
}

Value array_scatter(Builder& b, TfNode& n) {
  const auto [size, grows] = handle_input(n);
  const Value list = flow_input(n);
  const Value rows = n.input_of_rank(2, 1);
  if (list.made_by<ListReserve>() == nullptr || !counts_up(n.input(1)))
    return scatter(b, list, n.input(1), rows, grows);
  if (number_in(size) == rows.dim(0)) return unstack(b, rows);
  const Value length = binary(b, BinaryKind::max, cast(b, size, i64), size_of(b, rows, 0));
  return b.emit(ListResize{}, {unstack(b, rows), length});
}

Value array_split(Builder& b, TfNode& n) { return b.emit(ListSplit{}, {n.input(1), n.input_of_rank(2, 1, 1)}); }

Items array_concat(Builder& b, TfNode& n) { return concat_items(b, flow_input(n)); }

Items close_array(Builder& /*b*/, TfNode& /*n*/) { return {}; }

// TensorList, of TensorFlow 2.

// A scalar says that even the rank is open.
std::optional<Shape> item_shape(TfNode& n, int index) {
  const Value sizes = n.input(index);
  if (sizes.rank() != 1 || !sizes.dim(0).is_fixed() || sizes.dim(0).value() > Shape::kMaxRank) return std::nullopt;
  Shape shape;
  for (const Dim& size : sizes.type().integers().value_or(unknown_dims(static_cast<int>(sizes.dim(0).value())))) {
    shape.push_back(size.fixed().value_or(-1));
  }
  return shape;
}

Value reserved(Builder& b, TfNode& n, int shape_index, Value size) {
  return b.emit(ListReserve{n.type("element_dtype"), item_shape(n, shape_index)}, {size});
}

Value reserve(Builder& b, TfNode& n) { return reserved(b, n, 0, n.input(1)); }
Value empty(Builder& b, TfNode& n) { return reserved(b, n, 0, integer(b, 0)); }
Value from_tensor(Builder& b, TfNode& n) { return unstack(b, n.input(0)); }
Value to_tensor(Builder& b, TfNode& n) { return stack(b, list_input(n, 0)); }
Value length(Builder& b, TfNode& n) { return cast(b, length_of(b, list_input(n, 0)), i32); }
Value get_item(Builder& b, TfNode& n) { return b.emit(ListGet{}, {list_input(n, 0), n.input(1)}); }
Value push_back(Builder& b, TfNode& n) { return b.emit(ListInsert{}, {list_input(n, 0), n.input(1)}); }
Value resize(Builder& b, TfNode& n) { return b.emit(ListResize{}, {list_input(n, 0), n.input(1)}); }
Value split_rows(Builder& b, TfNode& n) { return b.emit(ListSplit{}, {n.input(0), n.input_of_rank(2, 1, 1)}); }
Value gather_items(Builder& b, TfNode& n) { return gather(b, to_tensor(b, n), n.input(1), 0); }
Items concat_list(Builder& b, TfNode& n) { return concat_items(b, list_input(n, 0)); }

Value set_item(Builder& b, TfNode& n) {
  return b.emit(ListSet{n.flag("resize_if_index_out_of_bounds")}, {list_input(n, 0), n.input(1), n.input(2)});
}

Items pop_back(Builder& b, TfNode& n) {
  const Values last{list_input(n, 0), integer(b, -1)};
  return {b.emit(ListErase{}, last), b.emit(ListGet{}, last)};
}

Value scatter_to_new(Builder& b, TfNode& n) {
  const Value size = n.input_count() > 3 ? binary(b, BinaryKind::max, n.input(3), 0.0) : integer(b, 0);
  return scatter(b, reserved(b, n, 2, size), n.input(1), n.input(0), /*grows=*/true);
}

Value scatter_to_old(Builder& b, TfNode& n) {
  return scatter(b, list_input(n, 0), n.input(2), n.input(1), /*grows=*/true);
}

template <Value (*Import)(Builder&, TfNode&)>
Items one(Builder& b, TfNode& n) {
  return {Import(b, n)};
}

constexpr auto kRules = std::to_array<CoreRule>({
    {"EmptyTensorList", one<empty>},
    {"TensorArrayCloseV3", close_array},
    {"TensorArrayConcatV3", array_concat},
    {"TensorArrayGatherV3", one<array_gather>},
    {"TensorArrayReadV3", one<array_read>},
    {"TensorArrayScatterV3", one<array_scatter>},
    {"TensorArraySizeV3", one<array_size>},
    {"TensorArraySplitV3", one<array_split>},
    {"TensorArrayV3", new_array},
    {"TensorArrayWriteV3", one<array_write>},
    {"TensorListConcat", concat_list},
    {"TensorListConcatV2", concat_list},
    {"TensorListFromTensor", one<from_tensor>},
    {"TensorListGather", one<gather_items>},
    {"TensorListGetItem", one<get_item>},
    {"TensorListLength", one<length>},
    {"TensorListPopBack", pop_back},
    {"TensorListPushBack", one<push_back>},
    {"TensorListReserve", one<reserve>},
    {"TensorListResize", one<resize>},
    {"TensorListScatter", one<scatter_to_new>},
    {"TensorListScatterIntoExistingList", one<scatter_to_old>},
    {"TensorListScatterV2", one<scatter_to_new>},
    {"TensorListSetItem", one<set_item>},
    {"TensorListSplit", one<split_rows>},
    {"TensorListStack", one<to_tensor>},
});

}  // namespace

CoreRules list_rules() { return kRules; }

}  // namespace inferry::tensorflow
