#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

#include "base/descriptor.h"

namespace inferry::serving {

struct Pipe {
  Pipe();

  Descriptor reader;
  Descriptor writer;
};

// This process's variables, each as NAME=VALUE.
std::vector<std::string> current_environment();

// Another program, in a process group of its own. The group is killed with this object, and with this process however
// that ends.
class Process {
 public:
  // The first argument is looked for on PATH; not_found is thrown if it is not there. The program has no input, writes
  // to `output`, and has `passed` as its descriptors 3, 4 and so on.
  Process(std::vector<std::string> arguments, std::vector<std::string> environment, int output,
          const std::vector<int>& passed = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Gives it some time to end by itself, then kills what is left. Returns how it ended, as "exit status 1" or
  // "signal 11", or nothing for status 0.
  std::string end(std::chrono::milliseconds time);
  size_t resident_bytes() const;

 private:
  void reap(std::chrono::milliseconds time);

  Pipe lifeline_;
  pid_t id_ = -1;
  bool ended_ = false;
  int status_ = 0;
};

}  // namespace inferry::serving
