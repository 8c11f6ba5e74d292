#pragma once

#include <memory>
#include <vector>

#include "runtime/backend.h"

namespace inferry {

// A graph compiled for a device: partitions, in order, with copies wherever a value changes sides. Thread-safe.
class Program {
 public:
  // `host` runs what `device` does not accept, and may be the same backend. Both must outlive the Program.
  Program(Graph graph, Backend& device, Backend& host);

  // The results share memory with nothing else.
  std::vector<Tensor> run(std::vector<Tensor> inputs, const Run& run) const;

  // The graph before it was fitted to the device, without its weights.
  const Graph& outline() const { return outline_; }
  // Roughly what the Program holds besides weights.
  size_t bytes() const { return bytes_; }

 private:
  // Values that cross partitions are numbered: first the inputs, then each stage's outputs in turn.
  struct Stage {
    Backend* backend;
    std::unique_ptr<const Partition> partition;
    std::vector<size_t> inputs;
    size_t output_count;
  };

  void cut(const Graph& graph, Backend& device, Backend& host);

  Graph outline_;
  std::vector<Stage> stages_;
  std::vector<size_t> outputs_;
  size_t bytes_ = 0;
};

}  // namespace inferry
