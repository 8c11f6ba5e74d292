#include "cli/background.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <thread>

#include "base/errors.h"
#include "serving/python/process.h"

namespace inferry::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeToStop = 30s;

// The lock says who holds it, so a number that has passed to another process is never signalled.
Descriptor open_lock_file() {
  const auto path = std::filesystem::temp_directory_path() / fmt::format(".inferry-model-server-{}.lock", geteuid());
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
  struct stat facts{};
  if (fstat(file.get(), &facts) != 0 || facts.st_uid != geteuid()) {
    throw invalid("cannot open it as this user's own").about(path).with_remedy("Set TMPDIR to another folder.");
  }
  return file;
}

// 0 if nobody holds the lock.
pid_t holder_of(const Descriptor& file) {
  struct flock lock{.l_type = F_WRLCK};
  return fcntl(file.get(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

}  // namespace

std::optional<int> Background::detach() {
  serving::Pipe pipe;
  const pid_t child = fork();
  if (child < 0) throw over_limit("cannot start the server ({})", std::generic_category().message(errno));
  if (child > 0) {
    pipe.writer = Descriptor();
    char sign = 0;
    return TEMP_FAILURE_RETRY(read(pipe.reader.get(), &sign, 1)) == 1 ? 0 : 1;
  }
  to_parent_ = std::move(pipe.writer);
  return std::nullopt;
}

bool Background::claim() {
  claim_ = open_lock_file();
  struct flock lock{.l_type = F_WRLCK};
  return fcntl(claim_.get(), F_SETLK, &lock) == 0;
}

void Background::ready() {
  if (to_parent_.get() < 0) return;
  // Only now, so that Ctrl-C still ends a server that is loading.
  setsid();
  std::ignore = write(to_parent_.get(), "", 1);
  to_parent_ = Descriptor();
}

bool Background::stop() {
  const Descriptor file = open_lock_file();
  const pid_t server = holder_of(file);
  if (server <= 0) return false;
  kill(server, SIGTERM);
  for (const auto limit = std::chrono::steady_clock::now() + kTimeToStop; holder_of(file) == server;) {
    if (std::chrono::steady_clock::now() > limit) kill(server, SIGKILL);
    std::this_thread::sleep_for(10ms);
  }
  return true;
}

}  // namespace inferry::cli
