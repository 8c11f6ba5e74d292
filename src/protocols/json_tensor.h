#pragma once

#include <string>

#include "inferry/tensor.h"
#include "protocols/json_reader.h"
#include "protocols/tensor_budget.h"

namespace inferry::protocols {

// One value, read as a tensor's are.
float read_json_float(JsonValue& value);
int64_t read_json_integer(JsonValue& value);
std::string read_json_bytes(JsonValue& value);

// Gathers nested JSON lists straight into a tensor, whose shape it learns from them. Floats may be bare NaN, Infinity
// and -Infinity, and strings may be {"b64": "..."}.
class JsonTensor {
 public:
  // `input` is the name that errors carry. It and the budget must outlive this.
  JsonTensor(std::string_view input, ElementType type, TensorBudget& budget);

  // Adds one row. All rows must have the same shape.
  void add_row(JsonValue value);
  // Adds a row that is one string, given the text of its "b64" key.
  void add_base64_row(JsonValue text);
  int64_t rows() const { return shape_[0]; }

  // The rows along a first axis.
  Tensor stacked() const;
  // The only row.
  Tensor single() const;

 private:
  template <class T>
  void read(JsonValue value, int axis);
  bool scan_floats(const char* text);
  template <class T>
  T& append(int rank);
  void settle_rank(int rank);
  void grow();
  Error ragged() const;
  Error named(const Error& error) const;

  std::string_view input_;
  ElementType type_;
  TensorBudget& budget_;
  Tensor storage_;
  int64_t count_ = 0;
  Shape shape_{0};  // A size is -1 until the first list on its axis has ended.
  int rank_ = -1;   // Known from the first element or empty list.
};

}  // namespace inferry::protocols
