#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.h"
#include "base/json_writer.h"
#include "cli/call.h"
#include "cli/npz.h"

namespace inferry::cli {
namespace {

constexpr int64_t kValuesShown = 10;

template <class T>
void print_statistics(std::span<const T> values) {
  double least = std::numeric_limits<double>::infinity();
  double most = -least;
  double sum = 0;
  size_t numbers = 0;
  for (const T element : values) {
    const auto value = static_cast<std::conditional_t<std::is_class_v<T>, float, double>>(element);
    if (std::isnan(value)) continue;
    least = std::min<double>(least, value);
    most = std::max<double>(most, value);
    sum += value;
    ++numbers;
  }
  if (numbers > 0) fmt::print("  min {:g}, max {:g}, mean {:g}\n", least, most, sum / static_cast<double>(numbers));
  if (numbers < values.size()) fmt::print("  {} of {} values are NaN\n", values.size() - numbers, values.size());
}

void print_summary(const std::string& name, const Tensor& tensor) {
  fmt::print("{}: {} {}\n", name, to_string(tensor.type()), to_string(tensor.shape()));
  if (tensor.size() == 0 || tensor.type() == ElementType::list) return;
  fmt::print(" ");
  for (int64_t i = 0; i < std::min(tensor.size(), kValuesShown); ++i) {
    fmt::print(" {}", JsonWriter().element(tensor, i).take());
  }
  fmt::print("{}\n", tensor.size() > kValuesShown ? " ..." : "");
  if (tensor.size() <= kValuesShown) return;
  visit_type(tensor.type(), [&]<class T>() {
    if constexpr (!std::is_same_v<T, std::string>) print_statistics(tensor.values<T>());
  });
}

}  // namespace

void run_tensors(const CallArguments& call, const std::string& save_path) {
  const TensorMap inputs = read_inputs(call);
  InferRequest request = make_request(load_model(call, inputs), call, inputs);
  const TensorMap& outputs = request.infer();
  if (save_path.empty()) {
    for (const std::string& name : request.output_names()) print_summary(name, request.output(name));
  } else {
    write_npz(save_path, outputs);
  }
}

}  // namespace inferry::cli
