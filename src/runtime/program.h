#pragma once

#include <memory>
#include <vector>

#include "runtime/backend.h"

namespace inferry {

// A graph compiled for a device. Thread-safe.
class Program {
 public:
  // The backend must outlive the Program.
  Program(Graph graph, Backend& backend);
  ~Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  // The results share memory with nothing else.
  std::vector<Tensor> run(std::vector<Tensor> inputs, const Run& run) const;

  // In the order that the nodes run. Constants and the arithmetic on shapes are left out.
  std::vector<Placement> placement() const;
  // The graph before it was fitted to the device, without its weights.
  const Graph& outline() const { return outline_; }
  // Roughly what the Program holds besides weights.
  size_t bytes() const;

 private:
  Backend& backend_;
  Graph outline_;
  std::shared_ptr<const Graph> graph_;
  std::unique_ptr<const Executor> executor_;
};

}  // namespace inferry
