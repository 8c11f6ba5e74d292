#include "transport/listening.h"

#include <sys/random.h>

#include <algorithm>
#include <utility>

#include "base/machine.h"

namespace inferry::transport {
namespace {

// After its timeout, a client must keep up this many bytes a second on average.
constexpr double kSlowestRate = 16 << 10;
constexpr size_t kLongestId = 128;
// As many as a string holds without allocating.
constexpr size_t kIdDigits = 15;

uint64_t random_start() {
  uint64_t start = 0;
  if (getrandom(&start, sizeof(start), GRND_NONBLOCK) < 0) start = Clock::now().time_since_epoch().count();
  return start;
}

}  // namespace

int network_threads() { return std::clamp(usable_cores() / 4, 1, 16); }

Clock::time_point transfer_due(Clock::time_point start, Seconds timeout, size_t bytes) {
  return start +
         std::chrono::duration_cast<Clock::duration>(timeout + Seconds(static_cast<double>(bytes) / kSlowestRate));
}

std::string request_id(std::string_view given) {
  const auto is_printable = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (!given.empty() && given.size() <= kLongestId && std::ranges::all_of(given, is_printable)) {
    return std::string(given);
  }
  thread_local uint64_t next = random_start();
  std::string id(kIdDigits, '0');
  uint64_t number = next++;
  for (auto digit = id.rbegin(); digit != id.rend(); ++digit, number >>= 4) *digit = "0123456789abcdef"[number & 15];
  return id;
}

RequestBudget::RequestBudget(size_t largest_request) : limit_(std::max(memory_limit() / 16, largest_request)) {}

bool RequestBudget::Share::resize(size_t bytes) {
  if (bytes == bytes_) return true;
  const size_t growth = bytes - std::exchange(bytes_, bytes);  // Wraps round where the share shrinks.
  return budget_.used_.fetch_add(growth, std::memory_order_relaxed) + growth <= budget_.limit_;
}

}  // namespace inferry::transport
