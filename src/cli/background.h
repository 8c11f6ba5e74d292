#pragma once

#include <optional>

#include "base/descriptor.h"

// `multi-model-server --start` and `--stop`, which find each other through a locked file in $TMPDIR.
namespace inferry::cli {

class Background {
 public:
  // Forks, so no thread may have started. In the child it returns nothing. In the parent it waits until the child has
  // called ready() or has ended, and returns the status to exit with.
  std::optional<int> detach();

  // Makes this the server that stop() stops. Returns false if another is.
  bool claim();
  void ready();

  // Returns whether one was running.
  static bool stop();

 private:
  Descriptor claim_;
  Descriptor to_parent_;
};

}  // namespace inferry::cli
