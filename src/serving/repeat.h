#pragma once

#include <chrono>
#include <functional>
#include <thread>

namespace inferry::serving {

// Calls `work` after each `interval`, until the thread is told to stop. An exception is logged, unless it says the
// same as the one before.
std::jthread repeat_every(std::chrono::duration<double> interval, std::function<void()> work);

}  // namespace inferry::serving
