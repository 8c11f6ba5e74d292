#include "runtime/arena.h"

#include <algorithm>
#include <utility>

namespace inferry {
namespace {

// Long enough that a mix of sizes does not free and fault in its memory over and over.
constexpr int kRunsBeforeShrinking = 32;
constexpr size_t kSlackBytes = size_t{256} << 10;

}  // namespace

std::byte* Arena::reserve(size_t bytes) {
  grow(bytes);
  recent_peak_ = std::max(recent_peak_, bytes);
  if (++recent_runs_ == kRunsBeforeShrinking) {
    if (capacity_ / 2 > recent_peak_ + kSlackBytes) reallocate(recent_peak_);
    recent_runs_ = 0;
    recent_peak_ = 0;
  }
  return data();
}

void Arena::grow(size_t bytes) {
  if (bytes > capacity_ || !block_) reallocate(bytes);
}

void Arena::reallocate(size_t bytes) {
  block_.reset();
  capacity_ = 0;
  block_ = allocate_(bytes);
  capacity_ = bytes;
}

void Scratch::start_run() {
  end_step();
  arena_.reserve(std::exchange(run_peak_, 0));
}

void* Scratch::take(size_t bytes) {
  const size_t offset = used_;
  used_ += round_up(bytes, kAlignment);
  if (used_ <= arena_.capacity()) return arena_.data() + offset;
  return overflow_.emplace_back(allocate_pages(bytes)).get();
}

void Scratch::end_step() {
  const size_t used = std::exchange(used_, 0);
  run_peak_ = std::max(run_peak_, used);
  if (overflow_.empty()) return;
  overflow_.clear();
  arena_.grow(used);
}

}  // namespace inferry
