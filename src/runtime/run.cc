#include "runtime/run.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/errors.h"
#include "base/machine.h"

namespace inferry {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};

// Good to a few milliseconds, and cheap enough to read at every step.
std::chrono::nanoseconds coarse_time() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Run::Run(const RunOptions& options, int default_threads)
    : options_(options), threads_(options.threads != 0 ? options.threads : default_threads) {
  if (threads_ < 0) throw invalid("{} threads were asked for", threads_).with_remedy("Ask for 0 to use every core.");
  threads_ = threads_ == 0 ? usable_cores() : std::min(threads_, usable_cores());
  if (options.profile != nullptr) options.profile->clear();
}

void Run::check() const {
  if (options_.cancel.stop_requested()) throw Error(Status::cancelled, "the run was cancelled");
  if (options_.deadline && std::chrono::steady_clock::now() > *options_.deadline) {
    throw Error(Status::deadline_exceeded, "the run passed its deadline");
  }
  if (options_.poll && std::this_thread::get_id() == caller_) {
    const std::chrono::nanoseconds now = coarse_time();
    if (next_poll_.count() != 0 && now < next_poll_) return;
    if (std::exchange(next_poll_, now + kPollInterval).count() != 0) options_.poll();
  }
}

}  // namespace inferry
