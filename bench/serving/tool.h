#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

// What the two tools share. Each is run as one of:
//   TOOL echo                                       prints its port on loopback, and serves until it is killed
//   TOOL load PORT PATH FILE CLIENTS SECONDS RATE   sends the file again and again, and prints a line of JSON
// With a RATE of 0, each client waits for its answer before it asks again. Only gRPC's tool takes another.
namespace bench {

using Clock = std::chrono::steady_clock;

struct Load {
  std::string port;
  std::string path;
  std::string payload;
  int clients = 1;
  double seconds = 1;
  double rate = 0;
};

class Tally {
 public:
  void answered(Clock::time_point sent) {
    times_.push_back(std::chrono::duration<double, std::milli>(Clock::now() - sent).count());
  }
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  void print() {
    const double taken = seconds();
    std::ranges::sort(times_);
    const auto quantile = [&](size_t percent) { return times_.empty() ? 0 : times_[times_.size() * percent / 100]; };
    std::printf(R"({"answered":%zu,"refused":%zu,"failed":%zu,"seconds":%f,"median_ms":%f,"p99_ms":%f})"
                "\n",
                times_.size(), refused, failed, taken, quantile(50), quantile(99));
  }

  size_t refused = 0;
  size_t failed = 0;

 private:
  Clock::time_point start_ = Clock::now();
  std::vector<double> times_;
};

inline void announce(int port) {
  std::printf("%d\n", port);
  std::fflush(stdout);
}

inline int run_tool(const std::vector<std::string>& words, void (*echo)(), void (*load)(const Load&)) try {
  if (words.at(1) == "echo") {
    echo();
  } else {
    std::ostringstream payload;
    payload << std::ifstream(words.at(4), std::ios::binary).rdbuf();
    load({words.at(2), words.at(3), payload.str(), std::stoi(words.at(5)), std::stod(words.at(6)),
          std::stod(words.at(7))});
  }
  return 0;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 1;
}

}  // namespace bench
