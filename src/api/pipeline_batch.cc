// Pipeline::run_batch: many items at once, side by side and in shared runs of the model.

#include <algorithm>
#include <utility>

#include "base/batch.h"
#include "base/errors.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/thread_pool.h"
#include "inferry/pipeline.h"

namespace inferry {
namespace {

// Items are prepared in waves of about this much, which bounds the memory that a long list takes.
constexpr size_t kWaveBytes = size_t{4} << 20;
constexpr size_t kLongestWave = 256;
// A shared run saves fixed costs and passes over the weights. Past these sizes it only spills out of the cache.
constexpr size_t kSharedRunBytes = size_t{256} << 10;
constexpr size_t kLongestSharedRun = 64;

struct Member {
  const Items* items = nullptr;
  Outcome* outcome = nullptr;
  Prepared prepared;  // Empty if that failed.
};

using Run = std::vector<Member*>;

size_t bytes_of(const Prepared& prepared) {
  size_t bytes = 1;
  for (const auto& [name, tensor] : prepared.tensors) bytes += tensor.byte_size();
  return bytes;
}

// Members with equal keys have equal shapes and equal scalars. Empty if an input is not one row.
std::optional<std::string> sharing_key(const Prepared& prepared) {
  std::string key;
  for (const auto& [name, tensor] : prepared.tensors) {
    if (tensor.rank() > 0 ? tensor.dim(0) != 1 : !is_plain(tensor.type())) return std::nullopt;
    key += to_string(tensor.shape());
    if (tensor.rank() == 0) key.append(static_cast<const char*>(tensor.raw()), tensor.byte_size());
  }
  return key;
}

class Wave {
 public:
  Wave(const Pipeline& pipeline, const CompiledModel& model, int threads)
      : pipeline_(pipeline), model_(model), threads_(threads) {}

  // Returns the size of the largest member's tensors, or 1 if none could be prepared.
  size_t run(std::span<Member> members, const RunOptions& options) const {
    ThreadPool::instance().run(std::ssize(members), threads_, [&](int64_t index, int) {
      Member& member = members[index];
      attempt(member, [&] { member.prepared = pipeline_.prepare(*member.items); });
    });
    const std::vector<Run> runs = group(members);
    spread(runs.size(), options, [&](int64_t index, const RunOptions& own) { finish(runs[index], own); });
    size_t largest = 0;
    for (Member& member : members) largest = std::max(largest, bytes_of(std::exchange(member.prepared, {})));
    return largest;
  }

  // For members too large to share a run. Each is finished while it is still in the cache.
  void run_singly(std::span<const Member> members, const RunOptions& options) const {
    spread(members.size(), options, [&](int64_t index, const RunOptions& own) {
      const Member& member = members[index];
      attempt(member, [&] { *member.outcome = pipeline_.run(*member.items, own); });
    });
  }

 private:
  // Runs gain more from a core each than from sharing all the cores, but those of a model with state keep their order.
  void spread(size_t count, RunOptions options, FunctionRef<void(int64_t, const RunOptions&)> work) const {
    const bool apart = std::cmp_greater_equal(count, threads_) && !model_.has_state() && options.profile == nullptr;
    if (apart) options.threads = 1;
    ThreadPool::instance().run(static_cast<int64_t>(count), apart ? threads_ : 1,
                               [&](int64_t index, int) { work(index, options); });
  }

  static void attempt(const Member& member, FunctionRef<void()> work) {
    try {
      work();
    } catch (const Error& error) {
      *member.outcome = error;
    }
  }

  InferRequest request_for(const Run& run) const {
    InferRequest request = model_.create_infer_request(pipeline_.signature());
    request.select_outputs(pipeline_.output_names());
    for (const auto& [name, first] : run.front()->prepared.tensors) {
      std::vector<Tensor> rows;
      for (const Member* member : run) rows.push_back(member->prepared.tensors.at(name));
      request.set_input(name, first.rank() == 0 || run.size() == 1 ? first : join_rows(rows));
    }
    return request;
  }

  std::vector<Run> group(std::span<Member> members) const {
    std::vector<Run> runs;
    std::map<std::string, Run> alike;
    for (Member& member : members) {
      if (!member.prepared.inputs) continue;
      const std::optional<std::string> key = model_.has_state() ? std::nullopt : sharing_key(member.prepared);
      (key ? alike[*key] : runs.emplace_back()).push_back(&member);
    }
    for (const auto& [key, all] : alike) {
      size_t length = std::min({kSharedRunBytes / bytes_of(all.front()->prepared), kLongestSharedRun,
                                ceil_div<size_t>(all.size(), threads_)});
      if (length < 2 || !can_share(all.front())) length = 1;
      for (size_t at = 0; at < all.size(); at += length) {
        const auto part = std::span(all).subspan(at, std::min(length, all.size() - at));
        runs.emplace_back(part.begin(), part.end());
      }
    }
    return runs;
  }

  bool can_share(Member* member) const {
    bool apart = false;
    attempt(*member, [&] { apart = request_for({member}).keeps_rows_apart(); });
    return apart;
  }

  void finish(const Run& run, const RunOptions& options) const {
    TensorMap outputs;
    try {
      outputs = request_for(run).infer(options);
    } catch (const Error& error) {
      // Each member tries alone, so that only the one at fault fails.
      for (Member* member : run) run.size() > 1 ? finish({member}, options) : void(*member->outcome = error);
      return;
    }
    for (int64_t row = 0; const Member* member : run) {
      attempt(*member, [&] {
        TensorMap own;
        for (const auto& [name, tensor] : outputs)
          own.emplace(name, run.size() > 1 ? copy_rows(tensor, row, 1) : tensor);
        *member->outcome = pipeline_.interpret(member->prepared, own);
      });
      ++row;
    }
  }

  const Pipeline& pipeline_;
  const CompiledModel& model_;
  int threads_;
};

}  // namespace

std::vector<Outcome> Pipeline::run_batch(std::span<const Items> batch, const RunOptions& options) const {
  const int threads = options.threads > 0 ? std::min(options.threads, usable_cores()) : usable_cores();
  const Wave wave(*this, model_, threads);
  std::vector<Outcome> outcomes(batch.size());
  std::vector<Member> members;
  members.reserve(batch.size());
  for (size_t at = 0; at < batch.size(); ++at) members.push_back({&batch[at], &outcomes[at]});
  // The first wave is short, and shows how large the members are.
  size_t length = threads;
  for (std::span<Member> rest = members; !rest.empty();) {
    const std::span<Member> next = rest.first(std::min(length, rest.size()));
    rest = rest.subspan(next.size());
    const size_t largest = wave.run(next, options);
    if (2 * largest > kSharedRunBytes) {
      wave.run_singly(rest, options);
      break;
    }
    if (largest > 1) length = round_up<size_t>(std::min(kWaveBytes / largest, kLongestWave), threads);
  }
  return outcomes;
}

}  // namespace inferry
