#pragma once

#include <string>
#include <vector>

#include "inferry/options.h"

namespace inferry::cli {

// Which model to read.
struct ModelArguments {
  std::string path;
  std::string weights;
};

// One call of a model, as `run` and `bench` describe it.
struct CallArguments {
  ModelArguments model;
  CompileOptions compile;
  std::string signature;
  std::vector<std::string> inputs;  // Each is NAME=FILE.npy.
  std::vector<std::string> outputs;
};

struct BenchArguments {
  double seconds = 3;
  bool profile = false;
  bool json = false;
};

// The commands print their results to stdout, and throw on failure.

void list_devices();
void inspect(const ModelArguments& arguments, bool json);
// Prints a summary of the outputs if `save_path` is empty.
void run_tensors(const CallArguments& call, const std::string& save_path);
void bench(const CallArguments& call, const BenchArguments& arguments);

}  // namespace inferry::cli
