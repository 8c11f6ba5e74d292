#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "inferry/options.h"
#include "ops/compose.h"
#include "ops/window.h"

namespace inferry {

// One seeded case of a property test: the CPU backend, with all its passes, against the reference backend.
class Trial {
 public:
  // Builds the graph from its operands, in the order that they were made.
  using Recipe = std::function<Values(Builder&, const Values&)>;

  explicit Trial(int seed) : engine_(seed), is_awkward_(seed % 2 == 1) {}

  int64_t between(int64_t low, int64_t high) { return std::uniform_int_distribution<int64_t>(low, high)(engine_); }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  // Now and then 0.
  int64_t batch() { return one_in(12) ? 0 : between(1, 3); }
  Shape shape(int rank, int64_t largest);
  Window window(int rank, int64_t largest);
  // [batch, sizes that the window fits in..., channels]
  Shape image(const Window& window, int64_t extra, int64_t channels);
  std::vector<int> permutation(int rank);

  // An operand that is fed, with values in [-1, 1]. In every other trial, some are NaN, infinite, huge, denormal or
  // tied.
  Tensor& data(const Shape& shape);
  // A constant operand in [-1, 1]; now and then it is fed instead.
  void weights(const Shape& shape, float scale = 1);
  // An operand that is fed as it is.
  void given(Tensor tensor);

  // For sums of products. Each element may be off by `tolerance` times what `sums` gives there on the absolute values
  // of the data, with weights of 1: so an outlier excuses only the outputs that read it.
  void expect_sums_close(const Recipe& recipe, const Recipe& sums, double tolerance);
  // Each element may be off by `relative` times its own size, plus `absolute`.
  void expect_close(const Recipe& recipe, double relative, double absolute = 0);
  // Under `fast` precision, each output may be off by this share of its L2 norm, and must not be exact.
  void expect_narrowed(const Recipe& recipe, double tolerance);
  // The kernels of the last comparison, one a line.
  const std::string& kernels() const { return kernels_; }

 private:
  struct Operand {
    Tensor tensor;
    bool is_weights = false;
    bool is_constant = false;
  };

  Tensor uniform(const Shape& shape, float scale);
  std::vector<Tensor> run(const Recipe& recipe, const std::vector<Operand>& operands, bool is_tested,
                          Precision precision = Precision::exact);
  void compare(const Recipe& recipe, const std::vector<Tensor>* scales, double relative, double absolute);

  std::mt19937 engine_;
  bool is_awkward_;
  std::vector<Operand> operands_;
  std::string kernels_;
};

// INFERRY_TEST_DEVICE puts another device in the CPU's place, and INFERRY_TEST_TRIALS then caps the trials of a test.
bool tests_cpu();

// Runs `count` trials, and stops at the first that fails.
void for_trials(int count, const std::function<void(Trial&)>& test);

}  // namespace inferry
