#include "formats/keras/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/errors.h"
#include "base/memory.h"

namespace inferry::keras {
namespace {

constexpr int kLongestSilenceMs = 20'000;
constexpr int kPipeBytes = 1 << 20;

Error cannot_start(int problem) {
  return over_limit("a process to read the file cannot be started ({})", std::strerror(problem))
      .with_remedy("Raise the limits on processes, open files and memory.");
}

// The child shares nothing with the host but a copy of its memory: no crash handlers, messages or exit handlers.
[[noreturn]] void run_child(FunctionRef<void(const Child::Output&)> work, int pipe) noexcept {
  for (const int signal : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGTERM}) std::signal(signal, SIG_DFL);
  std::set_terminate([] { _exit(1); });
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  if (pipe != STDERR_FILENO) close(STDERR_FILENO);
  work(Child::Output(pipe));
  _exit(0);
}

}  // namespace

const Child::Output& Child::Output::bytes(std::string_view data) const {
  while (!data.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(pipe_, data.data(), data.size()));
    if (written < 0) _exit(1);
    data.remove_prefix(written);
  }
  return *this;
}

Child::Child(FunctionRef<void(const Output&)> work, Error failure) : failure_(std::move(failure)) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw cannot_start(errno);
  pipe_ = ends[0];
  fcntl(pipe_, F_SETPIPE_SZ, kPipeBytes);
  process_ = fork();
  const int problem = errno;
  if (process_ <= 0) close(pipe_);
  if (process_ == 0) run_child(work, ends[1]);
  close(ends[1]);
  if (process_ < 0) throw cannot_start(problem);
}

Child::~Child() {
  // A host that reaps every child may have freed the id for another process.
  if (waitpid(process_, nullptr, WNOHANG) == 0) {
    kill(process_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(process_, nullptr, 0));
  }
  close(pipe_);
}

void Child::bytes(void* data, size_t size) {
  for (size_t done = 0; done < size;) {
    pollfd readable{pipe_, POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&readable, 1, kLongestSilenceMs)) <= 0) {
      throw invalid("reading it has stalled for {} seconds", kLongestSilenceMs / 1000).with_remedy(failure_.remedy());
    }
    const ssize_t count = TEMP_FAILURE_RETRY(read(pipe_, static_cast<char*>(data) + done, size - done));
    if (count <= 0) throw Error(failure_);
    done += count;
  }
}

int64_t Child::number() {
  int64_t value = 0;
  bytes(&value, sizeof value);
  return value;
}

std::string Child::text() {
  std::string value(checked_bytes(number(), 1), '\0');
  bytes(value.data(), value.size());
  return value;
}

}  // namespace inferry::keras
