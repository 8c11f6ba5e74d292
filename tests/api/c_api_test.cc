#include <gmock/gmock.h>

#include <array>
#include <memory>

#include "inferry/inferry.h"

namespace {

using testing::HasSubstr;

constexpr std::array<int64_t, 4> kPictureShape{1, 1, 16, 16};

class CApi : public testing::Test {
 protected:
  void SetUp() override {
    const std::array<const char*, 3> options{"threads", "1", nullptr};
    inferry_model* model = nullptr;
    ASSERT_EQ(inferry_load(INFERRY_DIGITS, options.data(), &model), INFERRY_OK) << inferry_error_message();
    EXPECT_STREQ(inferry_signature_name(model, 0), "serving_default");
    EXPECT_EQ(inferry_signature_name(model, 1), nullptr);
    ASSERT_EQ(inferry_request_create(model, nullptr, &request), INFERRY_OK);
    inferry_model_free(model);
  }
  void TearDown() override { inferry_request_free(request); }

  inferry_request* request = nullptr;
  std::array<float, 256> pixels{};
  inferry_tensor picture{INFERRY_FLOAT32, 4, kPictureShape.data(), pixels.data(), sizeof pixels};
};

TEST_F(CApi, ReadsInputsInPlaceAtEachRun) {
  EXPECT_STREQ(inferry_input_port(request, 0)->name, "picture");
  EXPECT_EQ(inferry_output_port(request, 0)->shape[1], 10);
  EXPECT_EQ(inferry_output_port(request, 1), nullptr);
  ASSERT_EQ(inferry_set_input(request, "picture", &picture), INFERRY_OK);
  const char* const fetch = "picture";
  ASSERT_EQ(inferry_select_outputs(request, &fetch, 1), INFERRY_OK);
  pixels[3] = 7;
  ASSERT_EQ(inferry_run(request), INFERRY_OK) << inferry_error_message();
  inferry_tensor echo{};
  ASSERT_EQ(inferry_get_output(request, "picture", &echo), INFERRY_OK);
  EXPECT_EQ(echo.byte_size, sizeof pixels);
  EXPECT_EQ(static_cast<const float*>(echo.data)[3], 7);
}

TEST_F(CApi, GivesAStatusAndAMessageForEachMistake) {
  const auto expect = [](inferry_status actual, inferry_status status, const char* words) {
    EXPECT_EQ(actual, status);
    EXPECT_THAT(inferry_error_message(), HasSubstr(words));
  };
  inferry_model* model = nullptr;
  const std::array<const char*, 3> options{"threads", "many", nullptr};
  expect(inferry_load("nowhere", nullptr, &model), INFERRY_NOT_FOUND, "nowhere");
  expect(inferry_load(INFERRY_DIGITS, options.data(), &model), INFERRY_INVALID_ARGUMENT, "option 'threads'");
  expect(inferry_load(nullptr, nullptr, &model), INFERRY_INVALID_ARGUMENT, "the path is null");
  EXPECT_EQ(model, nullptr);
  expect(inferry_run(nullptr), INFERRY_INVALID_ARGUMENT, "the request is null");
  expect(inferry_get_output(request, "digit", &picture), INFERRY_NOT_FOUND, "digit");
  const char* answer = nullptr;
  expect(inferry_answer(request, {"text", 4}, &answer), INFERRY_INVALID_ARGUMENT, "input 'picture'");

  ASSERT_EQ(inferry_set_input(request, "picture", &picture), INFERRY_OK);
  picture.byte_size -= 4;
  expect(inferry_set_input(request, "picture", &picture), INFERRY_INVALID_ARGUMENT, "1020 bytes");
  inferry_cancel(request);
  expect(inferry_run(request), INFERRY_CANCELLED, "cancelled");
}

}  // namespace
