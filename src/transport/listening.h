#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <string_view>

// What the HTTP and the gRPC server share.
namespace inferry::transport {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// PEM text, not paths.
struct TlsOptions {
  std::string key;
  std::string certificate;
  std::string client_authority;
  // Whether a client must show a certificate that the authority signed.
  bool verify_clients = false;
};

// How often a server looks for clients that are overdue or gone.
inline constexpr std::chrono::milliseconds kSweepPeriod{100};

int network_threads();

// When a transfer of `bytes` that began at `start` is overdue.
Clock::time_point transfer_due(Clock::time_point start, Seconds timeout, size_t bytes);

// The client's own id for its request if that is short, printable text, and otherwise a new one.
std::string request_id(std::string_view given);

// The code that receives, handles and answers a request is more than the processor's caches hold. So a busy network
// thread takes all the requests that have arrived through each of those stages together, as a burst. Looking for them
// costs system calls, which a lone client should seldom pay for.
class Bursts {
 public:
  // Whether a request that has just arrived should wait while others are looked for.
  bool is_worth_looking() {
    if (pause_ == 0) return true;
    --pause_;
    return false;
  }
  void found(size_t requests) { pause_ = requests > 1 ? 0 : kPause; }

 private:
  static constexpr int kPause = 16;

  int pause_ = 0;
};

// The bytes that the requests which a server is receiving, queueing or working on may take in all.
class RequestBudget {
 public:
  explicit RequestBudget(size_t largest_request);

  size_t limit() const { return limit_; }

  // What one request holds.
  class Share {
   public:
    explicit Share(RequestBudget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { resize(0); }

    // False if that takes the server over its budget.
    bool resize(size_t bytes);

   private:
    RequestBudget& budget_;
    size_t bytes_ = 0;
  };

  static constexpr const char* kRefusal = "The server is holding too many large requests. Try again shortly.";

 private:
  size_t limit_;
  std::atomic<size_t> used_ = 0;
};

}  // namespace inferry::transport
