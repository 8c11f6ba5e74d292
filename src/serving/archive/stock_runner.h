#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inferry/pipeline.h"
#include "serving/archive/stock.h"

namespace inferry::serving {

// Computes what a stock service's `inference` returns. Any number of threads may use it at once.
class StockRunner {
 public:
  // With `sorted_keys`, objects are written as 0.x wrote them.
  StockRunner(StockService service, const Archive& archive, CompiledModel model, bool sorted_keys);

  const std::vector<DeclaredInput>& inputs() const { return inputs_; }

  // Reads one item for each input. Errors here are the request's fault.
  Prepared prepare(std::span<const std::string_view> items) const;
  // The elements of the list that the service returns: as JSON, but for the plain text of `lists`.
  std::vector<std::string> run(const Prepared& prepared, std::string_view first_item, const RunOptions& options) const;

 private:
  const Port& port_of(const DeclaredInput& input) const;
  std::string pipeline_yaml() const;
  Tensor read_list(const DeclaredInput& input, std::string_view text) const;
  std::string best_classes(const Classification& classes) const;
  std::vector<std::string> boxes(const Tensor& detections, std::string_view picture) const;

  StockService service_;
  CompiledModel model_;
  bool sorted_keys_;
  std::vector<DeclaredInput> inputs_;
  std::optional<Pipeline> pipeline_;
  std::vector<std::string> labels_;
};

}  // namespace inferry::serving
