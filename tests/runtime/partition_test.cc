#include "runtime/host_backend.h"
#include "runtime/support.h"

namespace inferry {
namespace {

// A device with memory of its own, which runs Binary ops alone, and only once it is waited for.
class FarDevice final : public Backend {
 public:
  bool accepts(const Node& node) const override { return node.op.as<Binary>() != nullptr; }
  std::unique_ptr<const Partition> compile(Graph graph) override {
    return std::make_unique<Queued>(inner_.compile(std::move(graph)), queue_);
  }
  Buffer upload(Tensor tensor, const Run& /*run*/) const override {
    ++copies;
    return {{}, std::make_shared<Buffer>(Buffer{tensor.clone()})};
  }
  void wait(const Run& /*run*/) const override {
    for (const auto& work : std::exchange(queue_, {})) work();
  }
  Tensor download(Buffer buffer, const Run& /*run*/) const override {
    ++copies;
    return content(buffer).tensor.clone();
  }

  mutable int copies = 0;

 private:
  using Queue = std::vector<std::function<void()>>;
  static Buffer& content(const Buffer& buffer) { return *static_cast<Buffer*>(buffer.device_memory.get()); }

  struct Queued final : Partition {
    Queued(std::unique_ptr<const Partition> partition, Queue& queue) : inner(std::move(partition)), queue(queue) {}
    void submit(std::span<Buffer> inputs, std::span<Buffer> outputs, const Run& run) const override {
      for (Buffer& output : outputs) output = {{}, std::make_shared<Buffer>()};
      queue.emplace_back([this, &run, in = std::vector(inputs.begin(), inputs.end()),
                          out = std::vector(outputs.begin(), outputs.end())] {
        std::vector<Buffer> arguments(in.size());
        std::vector<Buffer> results(out.size());
        std::ranges::transform(in, arguments.begin(), content);
        inner->submit(arguments, results, run);
        for (size_t i = 0; i < out.size(); ++i) content(out[i]) = results[i];
      });
    }
    std::unique_ptr<const Partition> inner;
    Queue& queue;
  };

  HostBackend inner_{1 << 20};
  mutable Queue queue_;
};

TEST(Program, CopiesValuesOnlyWhereTheyChangeSides) {
  Builder b;
  const Value x = floats(b, {2});
  const Value stays_on_device = mul(b, add(b, x, 1), 2);
  const Value on_host = unary(b, UnaryKind::neg, x);
  const Value y = add(b, stays_on_device, on_host);
  FarDevice device;
  HostBackend host(1 << 20);
  const Program program(b.finish({y, on_host, b.constant(reals({5})), x}), device, host);

  const std::vector<Tensor> results = program.run({reals({1, 2})}, inferry::Run({}, 1));
  EXPECT_THAT(elements<float>(results[0]), testing::ElementsAre(3, 4));
  EXPECT_THAT(elements<float>(results[1]), testing::ElementsAre(-1, -2));
  EXPECT_THAT(elements<float>(results[2]), testing::ElementsAre(5));
  EXPECT_THAT(elements<float>(results[3]), testing::ElementsAre(1, 2));
  EXPECT_EQ(device.copies, 4) << "x and -x go up; y and the constant come down";
}

}  // namespace
}  // namespace inferry
