#include "pipeline/classify.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/errors.h"
#include "pipeline/labels.h"
#include "pipeline/numbers.h"

namespace inferry::pipeline {
namespace {

constexpr int64_t kDefaultTop = 5;

// The size of the one axis that is longer than 1. Empty if only a run can tell.
std::optional<int64_t> count_classes(const Shape& shape) {
  const auto long_axes = std::ranges::count_if(shape, [](int64_t size) { return size > 1; });
  if (long_axes > 1 || std::ranges::count(shape, 0) > 0) {
    throw invalid("shape {} is not one score for each class", to_string(shape))
        .with_remedy("Classify another output, or remove `classify` to get the tensor.");
  }
  if (long_axes == 1) return std::ranges::max(shape);
  return std::ranges::count(shape, 1) == shape.rank() ? std::optional<int64_t>(1) : std::nullopt;
}

std::vector<double> scores_of(const Tensor& output) {
  std::vector<double> scores;
  scores.reserve(static_cast<size_t>(output.size()));
  visit_type(output.type(), [&]<class T>() {
    if constexpr (!std::is_same_v<T, std::string>) {
      using Number = std::conditional_t<std::is_class_v<T>, float, double>;
      for (const T score : output.values<T>()) scores.push_back(static_cast<Number>(score));
    }
  });
  return scores;
}

void apply_softmax(std::vector<double>& scores) {
  const double most = std::ranges::max(scores);
  for (double& score : scores) score = std::exp(score - most);
  const double total = std::accumulate(scores.begin(), scores.end(), 0.0);
  for (double& score : scores) score /= total;
}

struct ClassifyStep {
  std::optional<Labels> labels;
  int64_t top = kDefaultTop;
  bool softmax = false;

  void check(const Shape& shape) const {
    const std::optional<int64_t> classes = count_classes(shape);
    if (classes && labels) labels->for_classes(*classes);
  }

  Answer operator()(const Tensor& output) const {
    check(output.shape());
    std::vector<double> scores = scores_of(output);
    if (softmax) apply_softmax(scores);
    if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) {
      throw invalid("the scores include NaN, and cannot be ranked")
          .with_remedy("Check the model, and the `scale`, `mean` and `std` of its input.");
    }
    std::vector<size_t> order(scores.size());
    std::iota(order.begin(), order.end(), 0);
    const auto end = order.begin() + static_cast<ptrdiff_t>(std::min(top, output.size()));
    std::ranges::partial_sort(order, end, {}, [&](size_t index) { return std::pair(-scores[index], index); });

    Classification classes;
    for (const size_t index : std::span(order.begin(), end)) {
      classes.push_back({.index = static_cast<int64_t>(index),
                         .label = labels ? labels->for_classes(output.size())[index] : std::to_string(index),
                         .score = static_cast<float>(scores[index])});
    }
    return classes;
  }
};

}  // namespace

OutputStep make_classify_step(const Setting& setting, const Port& port, Scope& /*scope*/) {
  setting.allow_keys({"labels", "top", "softmax"});
  require_numbers(setting, port);
  ClassifyStep step;
  if (const Setting* labels = setting.find("labels")) step.labels.emplace(*labels);
  if (const Setting* top = setting.find("top")) step.top = top->integer(1, std::numeric_limits<int32_t>::max());
  if (const Setting* softmax = setting.find("softmax")) step.softmax = softmax->flag();
  if (port.shape) setting.blaming([&] { step.check(*port.shape); });
  return [step, name = port.name](const TensorMap& outputs, const Inputs&) { return step(outputs.at(name)); };
}

}  // namespace inferry::pipeline
