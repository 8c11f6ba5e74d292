#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "serving/archive/archive.h"
#include "serving/archive/model_cache.h"
#include "serving/archive/worker_pool.h"

namespace inferry::serving {

struct ServiceOptions {
  std::string name;
  // In place of the manifest's: a 0.x service's file, or what the archive's generation takes.
  std::string service_file;
  std::string handler;
  // The server to answer as. By default it is that of the archive's own generation.
  std::optional<Generation> dialect;
  // Whether a stock service refuses a bad item with the reason, and not as its Python would have.
  bool explains_errors = false;

  bool allow_python = false;
  bool decode_inputs = true;
  std::string hidden_variables;  // See PythonHandler.

  CompileOptions compile;
  PoolOptions pool;
};

// An archive that answers calls: through its Python handler, as the stock service that it holds, or through the
// pipeline of its inferry.yaml.
class Service {
 public:
  // It starts with no workers, so no Python has run yet.
  Service(const Archive& archive, const ServiceOptions& options);

  // Whether an answer is JSON, to be sent as {"prediction": ...}.
  bool is_wrapped() const { return wrapped_; }
  bool runs_python() const { return !model_; }
  // Empty for a 1.x handler, which is given every field.
  const std::vector<ServiceInput>& inputs() const { return inputs_; }
  // As "the stock service 'ssd_service.py', without Python".
  const std::string& description() const { return description_; }

  WorkerPool& pool() { return *pool_; }
  // Starts the workers, and throws if one cannot start. By default there is one for Python, or else one for each core.
  void start(int python_workers = 1);

  // The model that the workers run, or would. Throws if the archive has none that inferry can load.
  CachedModel model() const;

 private:
  MakeWorker use_pipeline(const Archive& archive);
  MakeWorker use_handler(const Archive& archive, const ServiceOptions& options, const std::string& handler);
  void declare(const std::vector<DeclaredInput>& inputs);

  std::shared_ptr<ModelCache> models_;
  // Python needs the files for as long as it may restart. Without it they are let go as soon as the model is read.
  std::optional<Archive> archive_;
  std::optional<CachedModel> model_;
  bool wrapped_ = false;
  std::vector<ServiceInput> inputs_;
  std::string description_;
  std::optional<WorkerPool> pool_;
};

}  // namespace inferry::serving
