#include "serving/repeat.h"

#include <condition_variable>
#include <mutex>
#include <string>
#include <utility>

#include "serving/log.h"

namespace inferry::serving {

std::jthread repeat_every(std::chrono::duration<double> interval, std::function<void()> work) {
  return std::jthread([interval, work = std::move(work)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    std::string complaint;
    while (!never.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) {
      try {
        work();
        complaint.clear();
      } catch (const std::exception& problem) {
        if (std::exchange(complaint, problem.what()) != problem.what()) log(LogLevel::error, complaint);
      }
    }
  });
}

}  // namespace inferry::serving
