#include "cpu/trial.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "backends/cpu/kernels/isa.h"
#include "backends/devices.h"
#include "runtime/program.h"

namespace inferry {
namespace {

const char* tested_device() {
  const char* const name = std::getenv("INFERRY_TEST_DEVICE");
  return name != nullptr ? name : "cpu";
}

void expect_sums_on_device(const Program& program) {
  for (const Placement& node : program.placement()) {
    const bool is_sums = node.op.starts_with("Conv") || node.op == "MatMul" || node.op == "Recurrent";
    EXPECT_FALSE(is_sums && node.device == "cpu") << node.op;
  }
}

}  // namespace

bool tests_cpu() { return std::string_view(tested_device()) == "cpu"; }

Shape Trial::shape(int rank, int64_t largest) {
  Shape result;
  for (int axis = 0; axis < rank; ++axis) result.push_back(one_in(5) ? 1 : between(1, largest));
  return result;
}

Window Trial::window(int rank, int64_t largest) {
  Window result{.padding = pick({Padding::given, Padding::given, Padding::same_upper, Padding::same_lower})};
  for (int axis = 0; axis < rank; ++axis) {
    WindowAxis along{between(1, largest), pick<int64_t>({1, 1, 2, 3}), pick<int64_t>({1, 1, 1, 2, 3})};
    if (result.padding == Padding::given) {
      along.before = between(0, along.extent());
      along.after = between(0, along.extent());
    }
    result.axes.push_back(along);
  }
  return result;
}

Shape Trial::image(const Window& window, int64_t extra, int64_t channels) {
  Shape result{batch()};
  for (const WindowAxis& axis : window.axes) {
    result.push_back(std::max<int64_t>(axis.extent() - axis.before - axis.after, 1) + between(0, extra));
  }
  result.push_back(channels);
  return result;
}

std::vector<int> Trial::permutation(int rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), engine_);
  return order;
}

Tensor Trial::uniform(const Shape& shape, float scale) {
  Tensor tensor(ElementType::f32, shape);
  for (float& value : tensor.values<float>()) value = scale * (static_cast<float>(engine_() >> 8) * 0x1p-23F - 1);
  return tensor;
}

Tensor& Trial::data(const Shape& shape) {
  Tensor tensor = uniform(shape, 1);
  const std::span<float> values = tensor.values<float>();
  for (int i = 0; is_awkward_ && !values.empty() && i < 4; ++i) {
    values[between(0, tensor.size() - 1)] = pick({NAN, INFINITY, -INFINITY, 1e6F, -1e6F, 1e-40F, 0.0F, values[0]});
  }
  return operands_.emplace_back(Operand{tensor}).tensor;
}

void Trial::weights(const Shape& shape, float scale) { operands_.push_back({uniform(shape, scale), true, !one_in(8)}); }

void Trial::given(Tensor tensor) { operands_.push_back({std::move(tensor)}); }

std::vector<Tensor> Trial::run(const Recipe& recipe, const std::vector<Operand>& operands, bool is_tested,
                               Precision precision) {
  Builder builder;
  Values values;
  std::vector<Tensor> feeds;
  // Half of the graphs do not know their batch size.
  const std::optional<Dim> batch = one_in(2) ? std::optional(Dim::unknown()) : std::nullopt;
  for (const Operand& operand : operands) {
    Type type = Type::of_shape(operand.tensor);
    if (batch && values.empty() && type.rank() > 0 && !operand.is_weights) type.dims[0] = *batch;
    values.push_back(operand.is_constant ? builder.constant(operand.tensor) : builder.input(type));
    if (!operand.is_constant) feeds.push_back(operand.tensor);
  }
  CompileOptions settings{.device = is_tested ? tested_device() : "reference", .precision = precision};
  if (one_in(4) && precision == Precision::exact) settings.weight_growth_budget = 0;
  const std::unique_ptr<Backend> backend = make_backend(settings);
  const Program program(builder.finish(recipe(builder, values)), *backend);
  if (is_tested && !tests_cpu()) expect_sums_on_device(program);
  std::vector<StepTime> profile;
  const RunOptions options{.threads = static_cast<int>(between(1, 2)), .profile = &profile};
  std::vector<Tensor> results = program.run(feeds, Run(options, 0));
  kernels_.clear();
  for (const StepTime& step : profile) kernels_ += step.kernel + '\n';
  return results;
}

void Trial::compare(const Recipe& recipe, const std::vector<Tensor>* scales, double relative, double absolute) {
  const std::vector<Tensor> expected = run(recipe, operands_, false);
  const std::vector<Tensor> results = run(recipe, operands_, true);
  for (size_t output = 0; output < expected.size(); ++output) {
    ASSERT_EQ(to_string(results[output].shape()), to_string(expected[output].shape()));
    const std::span<const float> want = expected[output].values<float>();
    const float* const got = results[output].data<float>();
    const float* const scale = scales != nullptr ? (*scales)[output].data<float>() : want.data();
    for (size_t i = 0; i < want.size(); ++i) {
      // An activation may turn an infinite sum into a finite output, which is then exact.
      const double bound = std::isfinite(scale[i]) ? relative * std::fabs(scale[i]) + absolute : 0;
      if (got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i]))) continue;
      if (std::fabs(static_cast<double>(got[i]) - want[i]) <= bound) continue;
      FAIL() << "element " << i << " of " << to_string(results[output].shape()) << " is " << got[i] << ", not "
             << want[i] << " within " << bound << ", from\n"
             << kernels_;
    }
  }
}

void Trial::expect_narrowed(const Recipe& recipe, double tolerance) {
  for (Operand& operand : operands_) operand.is_constant = operand.is_weights;
  const Tensor expected = run(recipe, operands_, false).front();
  const Tensor result = run(recipe, operands_, true, Precision::fast).front();
  ASSERT_EQ(to_string(result.shape()), to_string(expected.shape()));
  double error = 0;
  double size = 0;
  for (const float* got = result.data<float>(); const double want : expected.values<float>()) {
    error += std::pow(*got++ - want, 2);
    size += want * want;
  }
  EXPECT_LT(std::sqrt(error / size), tolerance) << kernels_;
  EXPECT_EQ(std::sqrt(error / size) > 5e-6, cpu::isa().has_narrow_products) << kernels_;
}

void Trial::expect_close(const Recipe& recipe, double relative, double absolute) {
  compare(recipe, nullptr, relative, absolute);
}

void Trial::expect_sums_close(const Recipe& recipe, const Recipe& sums, double tolerance) {
  std::vector<Operand> sizes = operands_;
  for (Operand& operand : sizes) {
    operand.tensor = operand.tensor.clone();
    if (operand.tensor.type() != ElementType::f32) continue;
    for (float& value : operand.tensor.values<float>()) value = operand.is_weights ? 1 : std::fabs(value);
  }
  const std::vector<Tensor> scales = run(sums, sizes, false);
  compare(recipe, &scales, tolerance, 1e-30);
}

void for_trials(int count, const std::function<void(Trial&)>& test) {
  if (const char* most = std::getenv("INFERRY_TEST_TRIALS"); most != nullptr && !tests_cpu())
    count = std::min(count, std::atoi(most));
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Trial trial(seed);
    test(trial);
  }
}

}  // namespace inferry
