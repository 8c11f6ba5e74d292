#pragma once

#include <optional>
#include <string>

#include "serving/archive/archive.h"
#include "serving/archive/model_cache.h"
#include "serving/archive/worker_pool.h"

namespace inferry::serving {

// inferry_worker/calls.py says what most of these mean.
struct PythonHandler {
  std::string model_name;
  Archive archive;
  std::string handler;
  Generation generation = Generation::one;
  bool wrapped = false;
  std::optional<int> gpu;
  size_t batch_size = 1;
  bool decode_inputs = true;
  // A regular expression for the names of the environment's variables that the handler is not to be given.
  std::string hidden_variables;
  std::chrono::duration<double> load_timeout{};
};

// Each worker is a process of $INFERRY_PYTHON, or else of python3. What it prints goes to the log.
MakeWorker python_workers(PythonHandler handler, std::shared_ptr<ModelCache> models);

}  // namespace inferry::serving
