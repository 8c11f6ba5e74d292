#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "base/memory.h"

namespace inferry {

// A block of memory that is kept from run to run. It grows at once, and shrinks after a while of being too large.
class Arena {
 public:
  using Allocate = std::function<std::shared_ptr<void>(size_t bytes)>;
  Arena() = default;
  explicit Arena(Allocate allocate) : allocate_(std::move(allocate)) {}

  // Called once a run. The content is lost, and the block may move.
  std::byte* reserve(size_t bytes);
  // The same, without counting as a run.
  void grow(size_t bytes);

  std::byte* data() const { return static_cast<std::byte*>(block_.get()); }
  const std::shared_ptr<void>& block() const { return block_; }
  size_t capacity() const { return capacity_; }

 private:
  void reallocate(size_t bytes);

  Allocate allocate_ = allocate_pages;
  std::shared_ptr<void> block_;
  size_t capacity_ = 0;
  size_t recent_peak_ = 0;
  int recent_runs_ = 0;
};

// The working memory of one step at a time. It learns what the steps need, so a repeated run allocates nothing.
class Scratch {
 public:
  void start_run();
  void* take(size_t bytes);
  // Takes back all that has been handed out.
  void end_step();
  size_t capacity() const { return arena_.capacity(); }

 private:
  Arena arena_;
  std::vector<std::shared_ptr<void>> overflow_;
  size_t used_ = 0;
  size_t run_peak_ = 0;
};

}  // namespace inferry
