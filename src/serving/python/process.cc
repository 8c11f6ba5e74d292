#include "serving/python/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <thread>

#include "base/errors.h"

namespace inferry::serving {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
  return pointers;
}

// A client's connection would otherwise stay open for as long as the program ran.
void close_from(int first, posix_spawn_file_actions_t& actions) {
#if __GLIBC__ > 2 || __GLIBC_MINOR__ >= 34
  posix_spawn_file_actions_addclosefrom_np(&actions, first);
#else
  std::error_code ignored;
  for (const std::filesystem::path& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    if (const int number = std::stoi(entry.filename()); number >= first) {
      posix_spawn_file_actions_addclose(&actions, number);
    }
  }
#endif
}

// `descriptors` become 1, 2, 3 and so on. Returns an errno.
int spawn(pid_t& id, char** arguments, char** environment, const std::vector<int>& descriptors) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const int count = static_cast<int>(descriptors.size()) + 1;
  // Copies above the numbers to be filled, so that placing one does not close another.
  std::vector<Descriptor> copies;
  for (int place = 1; place < count; ++place) {
    copies.emplace_back(fcntl(descriptors[static_cast<size_t>(place) - 1], F_DUPFD_CLOEXEC, count));
    posix_spawn_file_actions_adddup2(&actions, copies.back().get(), place);
  }
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  close_from(count, actions);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

  const int problem = posix_spawnp(&id, arguments[0], &actions, &attributes, arguments, environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return problem;
}

}  // namespace

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw over_limit("cannot open a pipe ({})", std::generic_category().message(errno));
  }
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
}

std::vector<std::string> current_environment() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  return variables;
}

Process::Process(std::vector<std::string> arguments, std::vector<std::string> environment, int output,
                 const std::vector<int>& passed) {
  std::vector descriptors{output, output};
  descriptors.insert(descriptors.end(), passed.begin(), passed.end());
  descriptors.push_back(lifeline_.reader.get());
  if (const int problem = spawn(id_, pointers_to(arguments).data(), pointers_to(environment).data(), descriptors)) {
    throw Error(problem == ENOENT ? Status::not_found : Status::failed_precondition,
                fmt::format("cannot run '{}' ({})", arguments[0], std::generic_category().message(problem)));
  }
  // The kernel kills the group when the pipe's other end closes. Unlike PR_SET_PDEATHSIG, that reaches the program's
  // own children, and needs nothing of the program.
  fcntl(lifeline_.reader.get(), F_SETOWN, -id_);
  fcntl(lifeline_.reader.get(), F_SETSIG, SIGKILL);
  fcntl(lifeline_.reader.get(), F_SETFL, O_ASYNC);
}

Process::~Process() { reap({}); }

void Process::reap(std::chrono::milliseconds time) {
  if (std::exchange(ended_, true)) return;
  // It is not reaped yet, so that its number cannot pass to another process before the group is killed.
  const auto limit = std::chrono::steady_clock::now() + time;
  siginfo_t child{};
  while (waitid(P_PID, static_cast<id_t>(id_), &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid == 0 &&
         std::chrono::steady_clock::now() < limit) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  kill(-id_, SIGKILL);
  kill(id_, SIGKILL);  // It may have left its group.
  TEMP_FAILURE_RETRY(waitpid(id_, &status_, 0));
}

std::string Process::end(std::chrono::milliseconds time) {
  reap(time);
  if (WIFSIGNALED(status_)) return fmt::format("signal {}", WTERMSIG(status_));
  return status_ == 0 ? "" : fmt::format("exit status {}", WEXITSTATUS(status_));
}

size_t Process::resident_bytes() const {
  size_t mapped = 0;
  size_t resident = 0;
  std::ifstream(fmt::format("/proc/{}/statm", id_)) >> mapped >> resident;
  return resident * static_cast<size_t>(getpagesize());
}

}  // namespace inferry::serving
