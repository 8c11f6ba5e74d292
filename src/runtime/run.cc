#include "runtime/run.h"

#include <algorithm>

#include "base/errors.h"
#include "base/machine.h"

namespace inferry {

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
}

}  // namespace inferry
