#include <gmock/gmock.h>

#include <fstream>
#include <iterator>

#include "inferry/core.h"

namespace inferry {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kModel = INFERRY_DIGITS "/model.onnx";

Tensor pictures(int64_t count) {
  Tensor tensor(ElementType::f32, {count, 1, 16, 16});
  for (int i = 0; float& value : tensor.values<float>()) value = static_cast<float>(++i % 7) / 7;
  return tensor;
}

std::vector<float> floats(const Tensor& tensor) {
  return {tensor.values<float>().begin(), tensor.values<float>().end()};
}

TEST(Api, ReadsFromAPathOrFromBytes) {
  std::ifstream file(kModel, std::ios::binary);
  std::string bytes(std::istreambuf_iterator<char>(file), {});
  const Core core;
  const Model model = core.read_model(std::as_bytes(std::span(bytes)));
  std::ranges::fill(bytes, 0);  // The model has its own copy.
  EXPECT_EQ(model.format(), "ONNX");
  EXPECT_EQ(model.signature().inputs[0].shape, (Shape{-1, 1, 16, 16}));

  const TensorMap inputs{{"picture", pictures(2)}};
  const Tensor from_bytes = core.compile_model(model)(inputs).at("digit");
  EXPECT_EQ(from_bytes.shape(), (Shape{2, 10}));
  EXPECT_EQ(floats(from_bytes), floats(core.compile_model(core.read_model(kModel))(inputs).at("digit")));
}

TEST(Api, AnyNodeIsAFeedOrAFetch) {
  const CompiledModel compiled = Core().compile_model(Core().read_model(kModel));
  InferRequest front = compiled.create_infer_request();
  front.set_input("picture", pictures(1));
  front.select_outputs({"relu_1", "digit"});
  front.infer();

  InferRequest back = compiled.create_infer_request();
  back.set_input("relu_1", front.output("relu_1"));
  EXPECT_THAT(floats(back.infer().at("digit")),
              testing::Pointwise(testing::FloatNear(1e-5), floats(front.output("digit"))));
}

TEST(Api, BorrowedMemoryIsReadAtEachRunAndResultsAreKept) {
  InferRequest request = Core().compile_model(Core().read_model(kModel)).create_infer_request();
  std::vector<float> pixels(256, 0);
  request.set_input("picture", Tensor::borrow(ElementType::f32, {1, 1, 16, 16}, pixels.data()));
  const Tensor first = request.infer().at("digit");
  const std::vector<float> first_values = floats(first);
  std::ranges::fill(pixels, 1);
  EXPECT_NE(floats(request.infer().at("digit")), first_values);
  EXPECT_EQ(floats(first), first_values);
}

TEST(Api, BadCallsSayWhatIsWrongAndLeaveTheModelUsable) {
  const Model model = Core().read_model(kModel);
  for (const bool signatures_only : {false, true}) {
    const CompiledModel compiled = Core().compile_model(model, {.signatures_only = signatures_only});
    EXPECT_THAT([&] { compiled({}); }, ThrowsMessage<Error>(HasSubstr("'picture'")));
    EXPECT_THAT([&] { compiled({{"pitcure", pictures(1)}}); }, ThrowsMessage<Error>(HasSubstr("'pitcure'")));
    EXPECT_THAT(
        [&] { compiled({{"picture", pictures(1).reshaped({16, 16})}}); },
        ThrowsMessage<Error>(AllOf(HasSubstr("'picture'"), HasSubstr("[16, 16]"), HasSubstr("[?, 1, 16, 16]"))));
    EXPECT_THAT([&] { compiled({{"picture", Tensor::scalar<std::string>("7")}}); },
                ThrowsMessage<Error>(AllOf(HasSubstr("string"), HasSubstr("float32"))));
    EXPECT_THAT([&] { compiled.create_infer_request("other"); }, ThrowsMessage<Error>(HasSubstr("'serving_default'")));
    EXPECT_EQ(compiled({{"picture", pictures(0)}}).at("digit").shape(), (Shape{0, 10}));
  }
  EXPECT_THAT([&] { Core().compile_model(model, {.device = "gpu"}); }, ThrowsMessage<Error>(HasSubstr("'cpu'")));
}

}  // namespace
}  // namespace inferry
