#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"

namespace inferry::serving {

// A socket to a worker, whose end is inferry_worker/channel.py. A message is a list of byte strings.
class Channel {
 public:
  // Called several times a second while the worker is silent. It throws to give up.
  using Patience = std::function<void()>;

  Channel();

  int descriptor() const { return ours_.get(); }
  // The end to give to the worker.
  Descriptor take_far_end() { return std::move(theirs_); }

  // These throw `unavailable` once either end has hung up. Without `patience` they wait for as long as it takes.
  void send(const std::vector<std::string_view>& parts, const Patience& patience = {}) const;
  // There is at least one part.
  std::vector<std::string> receive(const Patience& patience = {}) const;

  // Any thread may call it.
  void hang_up() const;

 private:
  // Moves all of `size` bytes, in the direction of `event`.
  void transfer(short event, void* bytes, size_t size, const Patience& patience) const;

  Descriptor ours_;
  Descriptor theirs_;
};

}  // namespace inferry::serving
