#include "serving/python/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <system_error>

#include "base/errors.h"

namespace inferry::serving {
namespace {

constexpr int kPatienceMilliseconds = 50;
constexpr uint64_t kMostParts = uint64_t{1} << 20;
constexpr uint64_t kMostBytes = (uint64_t{1} << 31) - 1;
// Room for a picture or a tensor at once, where the system allows it.
constexpr int kBufferBytes = 4 << 20;

}  // namespace

Channel::Channel() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw over_limit("cannot open a socket ({})", std::generic_category().message(errno));
  }
  for (const int end : ends) setsockopt(end, SOL_SOCKET, SO_SNDBUF, &kBufferBytes, sizeof kBufferBytes);
  ours_ = Descriptor(ends[0]);
  theirs_ = Descriptor(ends[1]);
}

void Channel::send(const std::vector<std::string_view>& parts, const Patience& patience) const {
  std::vector<uint64_t> head{parts.size()};
  for (const std::string_view part : parts) head.push_back(part.size());
  transfer(POLLOUT, head.data(), head.size() * sizeof head[0], patience);
  for (const std::string_view part : parts) transfer(POLLOUT, const_cast<char*>(part.data()), part.size(), patience);
}

std::vector<std::string> Channel::receive(const Patience& patience) const {
  uint64_t count = 0;
  transfer(POLLIN, &count, sizeof count, patience);
  if (count == 0 || count > kMostParts) throw invalid("the worker sent a message of {} parts", count);
  std::vector<uint64_t> sizes(count);
  transfer(POLLIN, sizes.data(), sizes.size() * sizeof sizes[0], patience);
  std::vector<std::string> parts;
  for (uint64_t room = kMostBytes; const uint64_t size : sizes) {
    if (size > room) throw over_limit("the worker sent more than 2 GiB at once");
    room -= size;
    transfer(POLLIN, parts.emplace_back(size, '\0').data(), size, patience);
  }
  return parts;
}

void Channel::hang_up() const { shutdown(ours_.get(), SHUT_RDWR); }

void Channel::transfer(short event, void* bytes, size_t size, const Patience& patience) const {
  for (size_t done = 0; done < size;) {
    char* const rest = static_cast<char*>(bytes) + done;
    const ssize_t moved = event == POLLIN ? recv(ours_.get(), rest, size - done, MSG_DONTWAIT)
                                          : ::send(ours_.get(), rest, size - done, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (moved > 0) {
      done += static_cast<size_t>(moved);
      continue;
    }
    if (moved == 0 || (errno != EAGAIN && errno != EINTR)) throw Error(Status::unavailable, "the worker has hung up");
    if (patience) patience();
    pollfd wanted{.fd = ours_.get(), .events = event};
    poll(&wanted, 1, patience ? kPatienceMilliseconds : -1);
  }
}

}  // namespace inferry::serving
