#include <atomic>
#include <cstdlib>
#include <fstream>

#include "backends/cpu/cpu_backend.h"
#include "ops/conv.h"
#include "ops/pool.h"
#include "runtime/support.h"

namespace {
std::atomic<int64_t> allocations{0};
}

#ifndef INFERRY_TSAN
// Every block that the engine allocates has an owner made with `new`.
[[gnu::noinline]] void* operator new(size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, size_t /*bytes*/) noexcept { std::free(block); }
#endif

namespace inferry {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

size_t resident_bytes() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

Graph convnet(int blocks, int64_t channels) {
  Builder b;
  Value x = floats(b, {1, Dim::unknown(), Dim::unknown(), channels});
  const WindowAxis axis{3, 1, 1, 1, 1};
  const Value bias = b.constant(filled_tensor({channels}, 0));
  for (int block = 0; block < blocks; ++block) {
    x = b.emit(Conv{{{axis, axis}}}, {x, b.constant(filled_tensor({channels, channels, 3, 3}, 0.01F)), bias});
    x = b.emit(Pool{PoolKind::max, {{axis, axis}}}, {x});
    x = b.emit(Softmax{3}, {mul(b, x, reduce(b, ReduceKind::mean, x, {1, 2}))});
  }
  return b.finish({reduce(b, ReduceKind::max, x, {1, 2})});
}

void run(const Program& program, const Tensor& input) { program.run({input}, Run({}, 0)); }

TEST(Memory, ARepeatedRunAllocatesNothingForItsSteps) {
#ifdef INFERRY_TSAN
  GTEST_SKIP() << "ThreadSanitizer's operator new cannot be replaced";
#endif
  const auto count = [](int blocks) {
    cpu::CpuBackend backend(256 * kMiB, 256 * kMiB);
    const Program program(convnet(blocks, 32), backend);
    const Tensor input = filled_tensor({1, 20, 20, 32}, 1);
    run(program, input);
    const int64_t before = allocations;
    for (int i = 0; i < 100; ++i) run(program, input);
    return allocations - before;
  };
  EXPECT_EQ(count(6), count(0)) << "only the result and the call's own few vectors";
}

TEST(Memory, StaysInItsBudgetOverManyShapesAndShrinksAfterAHugeOne) {
  constexpr size_t kBudget = 8 * kMiB;
  cpu::CpuBackend backend(kBudget, 0);
  const Program program(convnet(1, 1), backend);
  const size_t resident = resident_bytes();
  Tensor pixels = filled_tensor({10'000}, 1);
  for (int64_t length = 1; length <= 10'000; ++length) {
    run(program,
        Tensor::borrow(ElementType::f32, {1, length % 100 + 1, length / 100 + 1 - length / 10'000, 1}, pixels.raw()));
    ASSERT_LE(backend.cached_bytes(), kBudget);
  }
  run(program, filled_tensor({1, 1500, 1500, 1}, 1));
  EXPECT_LE(backend.cached_bytes(), kBudget);
#if !defined(INFERRY_ASAN) && !defined(INFERRY_TSAN)  // These keep freed memory for themselves.
  EXPECT_LE(resident_bytes(), resident + 2 * kBudget);
#endif
  EXPECT_GT(resident, 0);
}

TEST(Memory, AnArenaWithinTheBudgetShrinksToo) {
  cpu::CpuBackend backend(1024 * kMiB, 0);
  const Program program(convnet(1, 4), backend);
  run(program, filled_tensor({1, 1000, 1000, 4}, 1));
  EXPECT_GT(backend.cached_bytes(), 30 * kMiB);
  for (int i = 0; i < 64; ++i) run(program, filled_tensor({1, 8, 8, 4}, 1));
  EXPECT_LT(backend.cached_bytes(), kMiB);
}

TEST(Memory, AnImpossibleSizeIsRefusedBeforeAllocating) {
  Session session(std::make_shared<HandBuilt>([](Builder& b, const NamedValues& feeds) {
                    return Values{filled(b, ElementType::f32, 1, feeds.at("sizes"))};
                  }),
                  {});
  const TensorMap feeds{{"sizes", Tensor::vector<int64_t>({1 << 22, 1 << 22})}};
  EXPECT_THAT([&] { session.run(feeds, {"y"}, {}); },
              fails_with(sizeof(size_t) == 4 ? "32 bits can count" : "MiB are needed"));
}

TEST(WeightStore, SharesByContentAndRefundsGrowth) {
  WeightStore store(1000);
  int made = 0;
  const auto get = [&](float value) {
    return store.get_tensor(reals({value}), "form", [&] { return reals({static_cast<float>(++made)}); });
  };
  const Tensor first = get(1);
  EXPECT_EQ(get(1).raw(), first.raw());
  get(2);
  get(2);
  EXPECT_EQ(made, 3) << "a form that nobody holds is freed";

  std::shared_ptr<void> growth = store.allocate_growth(600);
  EXPECT_EQ(store.allocate_growth(600), nullptr);
  growth.reset();
  EXPECT_NE(store.allocate_growth(1000), nullptr);
}

}  // namespace
}  // namespace inferry
