#include "pipeline/classify.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/errors.h"
#include "pipeline/labels.h"
#include "pipeline/numbers.h"
#include "pipeline/scores.h"

namespace inferry::pipeline {
namespace {

constexpr int64_t kDefaultTop = 5;

// The size of the one axis that is longer than 1. Empty if only a run can tell.
std::optional<int64_t> count_scores(const Shape& shape) {
  const auto long_axes = std::ranges::count_if(shape, [](int64_t size) { return size > 1; });
  if (long_axes > 1 || std::ranges::count(shape, 0) > 0) {
    throw invalid("shape {} is not one score for each class", to_string(shape))
        .with_remedy("Classify another output, or remove `classify` to get the tensor.");
  }
  if (long_axes == 1) return std::ranges::max(shape);
  return std::ranges::count(shape, 1) == shape.rank() ? std::optional<int64_t>(1) : std::nullopt;
}

class ClassifyStep {
 public:
  ClassifyStep(const Setting& setting, const Port& port) : output_(port.name), labels_(setting), activation_(setting) {
    if (const Setting* top = setting.find("top")) top_ = top->integer(1, std::numeric_limits<int32_t>::max());
    if (port.shape) setting.blaming([&] { check(*port.shape); });
  }

  Answer operator()(const TensorMap& outputs, const Inputs& /*inputs*/) const {
    const Tensor& output = outputs.at(output_);
    check(output.shape());
    const Tensor converted = as_type<double>(output);
    std::vector<double> scores(converted.data<double>(), converted.data<double>() + output.size());
    activation_.apply(scores);
    if (is_binary(output.size())) {
      if (scores[0] < 0 || scores[0] > 1) {
        throw invalid("the score {:g} is not a probability", scores[0]).with_remedy("Set `sigmoid: true`.");
      }
      scores = {1 - scores[0], scores[0]};
    }
    std::vector<int64_t> order(scores.size());
    std::iota(order.begin(), order.end(), 0);
    const auto end = order.begin() + static_cast<ptrdiff_t>(std::min<int64_t>(top_, std::ssize(scores)));
    std::ranges::partial_sort(order, end, {}, [&](int64_t index) { return std::pair(-scores[index], index); });

    Classification classes;
    for (const int64_t index : std::span(order.begin(), end)) {
      classes.push_back({index, labels_.name(index, std::ssize(scores)), static_cast<float>(scores[index])});
    }
    return classes;
  }

 private:
  // One score with two labels is the probability of the second.
  bool is_binary(int64_t scores) const { return scores == 1 && labels_.count() == 2 && !activation_.is_softmax(); }

  void check(const Shape& shape) const {
    const std::optional<int64_t> scores = count_scores(shape);
    if (scores && !is_binary(*scores)) labels_.check(*scores);
  }

  std::string output_;
  Labels labels_;
  Activation activation_;
  int64_t top_ = kDefaultTop;
};

}  // namespace

OutputStep make_classify_step(const Setting& setting, const Port& port, Scope& /*scope*/) {
  setting.allow_keys({"labels", "top", "softmax", "sigmoid"});
  require_numbers(setting, port);
  return ClassifyStep(setting, port);
}

}  // namespace inferry::pipeline
