#include "serving/signals.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

namespace inferry::serving {
namespace {

enum class Phase { starting, serving, stopping };

std::atomic<Phase> phase{Phase::starting};
sem_t signalled;

void on_stop_signal(int number) {
  const Phase before = phase.exchange(Phase::stopping);
  if (before == Phase::starting) _exit(0);
  if (before == Phase::serving) {
    sem_post(&signalled);
    return;
  }
  std::signal(number, SIG_DFL);
  std::raise(number);
  _exit(128 + number);  // The kernel shields a container's first process from its own signals.
}

}  // namespace

void catch_stop_signals() {
  sem_init(&signalled, 0, 0);
  struct sigaction action{};
  action.sa_handler = on_stop_signal;
  action.sa_flags = SA_RESTART | SA_NODEFER;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Serving goes on if the reader of the log goes away.
  std::signal(SIGPIPE, SIG_IGN);
}

void defer_stop_signals() { phase = Phase::serving; }

void wait_for_stop_signal() {
  while (sem_wait(&signalled) != 0 && errno == EINTR) {
  }
}

}  // namespace inferry::serving
