#include "gpu/fixture.h"

#include <cmath>
#include <cstring>

#include "backends/gpu/gpu_backend.h"
#include "ops/conv.h"

namespace inferry::gpu {
namespace {

constexpr size_t kCacheBytes = size_t{64} << 20;

Graph build(const std::function<Values(Builder&, const Values&)>& recipe, const std::vector<Tensor>& inputs) {
  Builder builder;
  Values values;
  for (const Tensor& input : inputs) {
    Type type = Type::of_shape(input);
    if (type.rank() > 1) type.dims[0] = Dim::unknown();
    values.push_back(builder.input(type));
  }
  builder.set_origin({"layer", "Test"});
  return builder.finish(recipe(builder, values));
}

double relative_error(const Tensor& got, const Tensor& want) {
  if (got.shape() != want.shape() || got.type() != want.type()) return INFINITY;
  if (want.size() == 0 || std::memcmp(got.raw(), want.raw(), want.byte_size()) == 0) return 0;
  if (want.type() != ElementType::f32) return INFINITY;
  double error = 0;
  double size = 1e-30;
  for (const float* next = got.data<float>(); const double value : want.values<float>()) {
    const double other = *next++;
    if (other != value && !(std::isnan(other) && std::isnan(value))) error += (other - value) * (other - value);
    if (std::isfinite(value)) size += value * value;
  }
  return std::isnan(error) ? INFINITY : std::sqrt(error / size);
}

}  // namespace

OnDevice::OnDevice() {
  auto driver = std::make_unique<StandInDriver>();
  driver_ = driver.get();
  device_ = std::make_unique<Accelerator>(std::move(driver), size_t{1} << 30);
}

std::vector<Tensor> OnDevice::Model::operator()(const std::vector<Tensor>& inputs, const RunOptions& options) const {
  return program->run(inputs, inferry::Run(options, 1));
}

std::string OnDevice::Model::host_ops() const {
  std::string text;
  for (const Placement& node : program->placement()) {
    if (node.device == "cpu") text += (text.empty() ? "" : " ") + node.op;
  }
  return text;
}

std::string OnDevice::Model::kernels(const std::vector<Tensor>& inputs) const {
  std::vector<StepTime> profile;
  (*this)(inputs, {.profile = &profile});
  std::string text;
  for (const StepTime& step : profile) text += step.kernel + '\n';
  return text;
}

Tensor OnDevice::noise(const Shape& shape, float scale) {
  std::mt19937 engine(shape.count() + shape.rank());
  Tensor tensor(ElementType::f32, shape);
  for (float& value : tensor.values<float>()) value = scale * (static_cast<float>(engine() >> 8) * 0x1p-23F - 1);
  return tensor;
}

Value OnDevice::conv(Builder& b, Value x, int64_t outputs, int64_t size, int64_t groups) {
  const WindowAxis axis{size, 1, 1, size / 2, size / 2};
  const Value filter = weights(b, {outputs, x.dim(3).value() / groups, size, size});
  return b.emit(Conv{{{axis, axis}}, groups}, {x, filter, weights(b, {outputs})});
}

OnDevice::Model OnDevice::load(const Recipe& recipe, const std::vector<Tensor>& inputs,
                               const CompileOptions& options) const {
  Model model{std::make_unique<GpuBackend>("gpu:0", *device_, options, kCacheBytes)};
  model.program = std::make_unique<Program>(build(recipe, inputs), *model.backend);
  return model;
}

double OnDevice::error_of(const Model& model, const Recipe& recipe, const std::vector<Tensor>& inputs) {
  Backend reference(kCacheBytes);
  const std::vector<Tensor> want = Program(build(recipe, inputs), reference).run(inputs, inferry::Run({}, 1));
  double worst = 0;
  for (size_t i = 0; const Tensor& got : model(inputs)) worst = std::max(worst, relative_error(got, want[i++]));
  return worst;
}

OnDevice::Model OnDevice::expect_answers(const Recipe& recipe, const std::vector<Tensor>& inputs) const {
  Model model = load(recipe, inputs);
  EXPECT_LT(error_of(model, recipe, inputs), 2e-6) << model.kernels(inputs);
  return model;
}

}  // namespace inferry::gpu
