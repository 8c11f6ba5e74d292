#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "inferry/error.h"

namespace inferry {

// What to throw for a file whose bytes make no sense.
Error damaged(std::string_view detail);

// Reads the fields of one protobuf message in turn. Throws an Error if the bytes end early or a field has the wrong
// wire type.
class Fields {
 public:
  explicit Fields(std::string_view message) : reader_(message.data(), message.size()) {}

  // Moves to the next field, past the current one if it was not read. False at the end.
  bool next();
  uint32_t number() const { return number_; }

  int64_t integer();
  uint32_t fixed32();
  std::string_view bytes();
  std::string text() { return std::string(bytes()); }
  // For repeated fields, packed or not.
  void append_to(std::vector<int64_t>& values);
  void append_to(std::vector<float>& values);
  void append_to(std::vector<double>& values);

 private:
  bool is(protozero::pbf_wire_type type) const { return reader_.wire_type() == type; }
  void consume(protozero::pbf_wire_type type);
  template <class T>
  void append_packed(std::vector<T>& values);

  protozero::pbf_reader reader_;
  uint32_t number_ = 0;  // Without NDEBUG, the reader forgets it once the field has been read.
  bool unread_ = false;
};

}  // namespace inferry
