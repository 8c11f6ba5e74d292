#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <random>

#include "backends/gpu/accelerator.h"
#include "gpu/stand_in.h"
#include "ops/compose.h"
#include "runtime/program.h"

namespace inferry::gpu {

// Runs graphs on a StandInDriver, and on the reference device for the answers.
class OnDevice : public testing::Test {
 protected:
  using Recipe = std::function<Values(Builder&, const Values&)>;
  struct Model {
    std::unique_ptr<Backend> backend;
    std::unique_ptr<Program> program;

    std::vector<Tensor> operator()(const std::vector<Tensor>& inputs, const RunOptions& options = {}) const;
    // The ops that run on the host, with spaces between.
    std::string host_ops() const;
    // What the device runs for these inputs, one a line.
    std::string kernels(const std::vector<Tensor>& inputs) const;
  };

  OnDevice();

  // Uniform in [-scale, scale], and the same for the same shape.
  static Tensor noise(const Shape& shape, float scale = 1);
  static Value weights(Builder& b, const Shape& shape, float scale = 0.2F) { return b.constant(noise(shape, scale)); }
  static Value conv(Builder& b, Value x, int64_t outputs, int64_t size, int64_t groups = 1);

  // The graph takes the types of `inputs`, and any size on their first axes.
  Model load(const Recipe& recipe, const std::vector<Tensor>& inputs, const CompileOptions& options = {}) const;
  // The largest relative L2 error among the outputs. It is infinite if a shape, or an element of another type, differs.
  static double error_of(const Model& model, const Recipe& recipe, const std::vector<Tensor>& inputs);
  Model expect_answers(const Recipe& recipe, const std::vector<Tensor>& inputs) const;

  StandInDriver* driver_;
  std::unique_ptr<Accelerator> device_;
};

}  // namespace inferry::gpu
