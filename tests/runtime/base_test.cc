#include <sys/wait.h>

#include <cmath>

#include "base/errors.h"
#include "runtime/support.h"

namespace inferry {
namespace {

int64_t parallel_sum(int64_t count) {
  std::atomic<int64_t> sum{0};
  ThreadPool::instance().run(count, 64, [&](int64_t index, int /*worker*/) { sum += index; });
  return sum;
}

TEST(ThreadPool, RunsEachTaskOnceAndPassesErrorsOn) {
  for (int64_t count = 0; count < 2000; ++count) ASSERT_EQ(parallel_sum(count), count * (count - 1) / 2);
  const auto failing = [](int64_t index, int /*worker*/) {
    if (index == 999) throw invalid("the last task failed");
  };
  EXPECT_THAT([&] { ThreadPool::instance().run(1000, 2, failing); }, fails_with("the last task failed"));
}

#ifndef INFERRY_TSAN  // It does not allow threads after a fork.
TEST(ThreadPool, WorksInAForkedChild) {
  ASSERT_EQ(parallel_sum(100), 4950);
  const pid_t child = fork();
  if (child == 0) _exit(parallel_sum(100'000) == 4'999'950'000 ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}
#endif

TEST(Run, FlushesDenormalsAndRestoresTheMode) {
  const volatile float tiny = 1e-30F;
  const RunOptions options;
  {
    const inferry::Run run(options, 1);
    EXPECT_EQ(std::bit_cast<uint32_t>(tiny * 1e-10F), 0);
  }
  EXPECT_NE(std::bit_cast<uint32_t>(tiny * 1e-10F), 0);
}

TEST(Dim, EqualExpressionsAreEqual) {
  const Dim n = Dim::unknown();
  const Dim m = Dim::unknown();
  EXPECT_EQ(floor_div(n - 1, 2) + 1, ceil_div(n, 2));
  EXPECT_EQ(floor_div(n * m * 12, m * 4), n * 3);
  EXPECT_EQ((n + 1) * (n - 1), n * n - 1);
  EXPECT_EQ(broadcast(n, m), broadcast(m, n));
  EXPECT_EQ(min(n, n + m), n);
  EXPECT_NE(floor_div(n, 2) * 2, n);
  EXPECT_FALSE((n - 1).is_never_negative());
  EXPECT_THAT([] { return Dim(INT64_MAX) + 1; }, fails_with("64 bits"));
}

TEST(Float16, EveryValueSurvivesTheTripAndTiesGoToEven) {
  for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
    const auto value = static_cast<float>(std::bit_cast<Float16>(static_cast<uint16_t>(bits)));
    ASSERT_TRUE(std::isnan(value) || Float16(value).bits == bits) << bits;
  }
  EXPECT_EQ(static_cast<float>(Float16(2049)), 2048);
  EXPECT_EQ(static_cast<float>(Float16(2051)), 2052);
  EXPECT_EQ(static_cast<float>(Float16(65520)), INFINITY);
}

}  // namespace
}  // namespace inferry
