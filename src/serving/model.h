#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "inferry/core.h"
#include "inferry/pipeline.h"

namespace inferry::serving {

class ModelQueue;

inline constexpr size_t kDefaultQueueLength = 256;

// How one model's requests wait and merge. A 0 leaves the choice to the server.
struct QueueSettings {
  // The requests that may wait.
  size_t length = 0;
  // The runs that may go on at once.
  int concurrency = 0;
  // The most rows in a merged run. 1 turns merging off.
  int64_t max_batch = 0;
  // How long a request may wait for others to merge with.
  std::chrono::microseconds batch_delay{0};
};

// One run of a signature.
struct Inference {
  const Signature* signature = nullptr;
  TensorMap inputs;
  std::vector<std::string> outputs;  // Empty for all of the signature's.
};

// One loaded version of a model.
struct ServedModel {
  // A Loader fills in these.
  std::string format;
  CompiledModel compiled;
  std::optional<Pipeline> pipeline;
  QueueSettings settings;

  // The repository fills in these.
  std::string name;
  int64_t version = 1;
  std::shared_ptr<ModelQueue> queue;

  // Throws if the model has none.
  const Pipeline& required_pipeline() const;

  InferRequest bind(const Inference& inference) const;
  // Runs on the calling thread, as Request::run or a warm-up does.
  TensorMap infer(const Inference& inference, const RunOptions& options) const {
    return bind(inference).infer(options);
  }
};

// Keeps its version alive, so hold one only for the length of a request.
using ModelHandle = std::shared_ptr<const ServedModel>;

// Unlike a local caller, a client may name only a signature's own ports. `role` is "input" or "output".
void require_port(const std::vector<Port>& ports, std::string_view role, std::string_view name);

}  // namespace inferry::serving
