#pragma once

#include <memory>
#include <span>

#include "graph/graph.h"
#include "runtime/run.h"

namespace inferry {

// A value where some backend can reach it.
struct Buffer {
  // Always gives the type and shape. It holds the elements only if there is no `device_memory`.
  Tensor tensor;
  // Opaque to all but the backend that made it.
  std::shared_ptr<void> device_memory;
};

// A graph compiled for one backend. Any number of threads may submit it at once.
class Partition {
 public:
  virtual ~Partition() = default;
  // Consumes `inputs` and assigns `outputs`, whose content may not be ready until Backend::wait.
  virtual void submit(std::span<Buffer> inputs, std::span<Buffer> outputs, const Run& run) const = 0;
};

// One device, serving one model: it holds that model's weights and caches.
class Backend {
 public:
  virtual ~Backend() = default;

  // These rewrite the whole graph before it is cut into partitions: first in the IR's own ops, then for the device.
  virtual Graph simplify(Graph graph) { return graph; }
  virtual Graph optimize(Graph graph) { return graph; }
  // What a backend does not accept runs on the host.
  virtual bool accepts(const Node& node) const = 0;
  virtual std::unique_ptr<const Partition> compile(Graph graph) = 0;

  virtual Buffer upload(Tensor tensor, const Run& run) const = 0;
  // Blocks until the run's submissions have finished.
  virtual void wait(const Run& run) const = 0;
  virtual Tensor download(Buffer buffer, const Run& run) const = 0;
};

}  // namespace inferry
