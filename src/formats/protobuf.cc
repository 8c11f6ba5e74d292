#include "formats/protobuf.h"

#include <cstring>

#include "base/errors.h"

namespace inferry {
namespace {

using Wire = protozero::pbf_wire_type;

template <class Read>
auto guarded(const Read& read) try {
  return read();
} catch (const protozero::end_of_buffer_exception&) {
  throw damaged("it ends in the middle of a field");
} catch (const protozero::exception&) {
  throw damaged("a field is not valid protobuf");
}

}  // namespace

Error damaged(std::string_view detail) {
  return invalid("the file is cut short or damaged ({})", detail).with_remedy("Copy or export the model again.");
}

bool Fields::next() {
  unread_ = guarded([&] {
    if (unread_) reader_.skip();
    return reader_.next();
  });
  number_ = reader_.tag();
  return unread_;
}

void Fields::consume(Wire type) {
  if (!is(type)) throw damaged(fmt::format("field {} has the wrong type", number()));
  unread_ = false;
}

int64_t Fields::integer() {
  consume(Wire::varint);
  return guarded([&] { return reader_.get_int64(); });
}

uint32_t Fields::fixed32() {
  consume(Wire::fixed32);
  return guarded([&] { return reader_.get_fixed32(); });
}

std::string_view Fields::bytes() {
  consume(Wire::length_delimited);
  const protozero::data_view view = guarded([&] { return reader_.get_view(); });
  return {view.data(), view.size()};
}

void Fields::append_to(std::vector<int64_t>& values) {
  if (is(Wire::varint)) return values.push_back(integer());
  consume(Wire::length_delimited);
  guarded([&] {
    for (const int64_t value : reader_.get_packed_int64()) values.push_back(value);
  });
}

template <class T>
void Fields::append_packed(std::vector<T>& values) {
  const std::string_view packed = bytes();
  if (packed.size() % sizeof(T) != 0) throw damaged("a list of numbers ends in the middle of one");
  const size_t first = values.size();
  values.resize(first + packed.size() / sizeof(T));
  if (!packed.empty()) std::memcpy(&values[first], packed.data(), packed.size());
}

void Fields::append_to(std::vector<float>& values) {
  if (!is(Wire::fixed32)) return append_packed(values);
  consume(Wire::fixed32);
  values.push_back(guarded([&] { return reader_.get_float(); }));
}

void Fields::append_to(std::vector<double>& values) {
  if (!is(Wire::fixed64)) return append_packed(values);
  consume(Wire::fixed64);
  values.push_back(guarded([&] { return reader_.get_double(); }));
}

}  // namespace inferry
