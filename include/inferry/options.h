#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace inferry {

struct Device {
  std::string name;  // As CompileOptions::device takes it.
  std::string full_name;
};

struct ReadOptions {
  // For formats that keep weights in a second file, where its name does not follow from the model's.
  std::filesystem::path weights;
  // Which graph of a SavedModel to read. By default its only one, or that tagged "serve".
  std::vector<std::string> tags;
};

// `exact` is float32 arithmetic. `fast` allows a device to use narrower products where it has kernels for them.
enum class Precision { exact, fast };

struct CompileOptions {
  std::string device = "cpu";
  // The most threads that one run may use; 0 means every core that the process may use.
  int threads = 0;
  Precision precision = Precision::exact;
  // Bytes that may be spent on larger, faster forms of the weights. By default an eighth of the memory limit.
  std::optional<size_t> weight_growth_budget;
  // Bytes of plans and idle working memory kept between runs. By default an eighth of the memory limit.
  std::optional<size_t> cache_budget;
  // The most bytes of a GPU's own memory that the model may hold. By default, as many as the GPU can give.
  std::optional<size_t> device_memory_budget;
  // Promises that only the signatures' own inputs and outputs will be named, so that the file's copy of the weights
  // can be freed along with the Model.
  bool signatures_only = false;
};

// Where one node of a compiled model runs.
struct Placement {
  std::string node;  // As the model's file names it.
  std::string op;    // What has become of it, after the rewrites.
  std::string device;
};

// The time that one step of a run took.
struct StepTime {
  std::string node;    // As the model's file names it.
  std::string kernel;  // What ran, after fusion.
  std::string shape;   // Of the first output.
  std::chrono::nanoseconds time{};
};

struct RunOptions {
  // Overrides CompileOptions::threads unless 0.
  int threads = 0;
  // The deadline and the token are checked between steps and between the turns of a loop.
  std::optional<std::chrono::steady_clock::time_point> deadline;
  std::stop_token cancel;
  // If set, is called at those times too, on the calling thread and at most every 50 ms. It may throw to end the run.
  std::function<void()> poll;
  // If set, receives one entry for each step, in order.
  std::vector<StepTime>* profile = nullptr;
};

}  // namespace inferry
