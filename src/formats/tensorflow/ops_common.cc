#include "formats/tensorflow/ops_common.h"

#include "ops/cumulate.h"

namespace inferry::tensorflow {

std::string text_input(Builder& b, TfNode& n, int index, std::string_view what) {
  return *b.require_constant(n.scalar_input(index), what).data<std::string>();
}

int64_t count_attribute(TfNode& n, std::string_view name, int64_t least, std::optional<int64_t> fallback) {
  const int64_t count = n.integer(name, fallback);
  if (count < least || count > INT32_MAX) throw invalid("attribute '{}' cannot be {}", name, count);
  return count;
}

int64_t output_count_attribute(TfNode& n, std::string_view name) {
  constexpr int64_t kMostOutputs = 1 << 16;
  const int64_t count = count_attribute(n, name, 0);
  if (count > kMostOutputs) throw over_limit("it has {} outputs, and the limit is {}", count, kMostOutputs);
  return count;
}

Value stack(Builder& b, const Values& parts, int64_t axis) {
  Values slices;
  for (const Value part : parts) slices.push_back(unsqueeze(b, part, {axis}));
  return concat(b, slices, axis);
}

Value without_reduced(Builder& b, TfNode& n, Value x, const Integers& axes) {
  return n.flag("keep_dims") ? x : squeeze(b, x, axes);
}

Value non_negative(Builder& b, Value indices) {
  indices = as_int64(b, indices);
  return unless(b, indices, is_negative(b, indices), "an index is negative");
}

Value strides_of(Builder& b, Value sizes) {
  return b.emit(Cumulate{.kind = CumulateKind::product, .exclusive = true, .backwards = true}, {sizes});
}

bool has_channels_first(TfNode& n) {
  return n.choice<bool>("data_format", {{"NHWC", false},
                                        {"NDHWC", false},
                                        {"CHANNELS_LAST", false},
                                        {"NCHW", true},
                                        {"NCDHW", true},
                                        {"CHANNELS_FIRST", true}});
}

}  // namespace inferry::tensorflow
