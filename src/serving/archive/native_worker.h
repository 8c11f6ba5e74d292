#pragma once

#include "serving/archive/stock_runner.h"
#include "serving/archive/worker_pool.h"

// Workers that are threads of the server.
namespace inferry::serving {

MakeWorker pipeline_workers(Pipeline pipeline);

struct StockManners {
  Generation generation = Generation::zero;
  // Whether the whole result goes out as JSON, as under 0.x. 1.x takes a list for a batch of replies.
  bool wrapped = false;
  bool explains_errors = false;  // See ServiceOptions.
};

MakeWorker stock_workers(StockService service, StockRunner runner, const StockManners& manners, std::string model_name);

}  // namespace inferry::serving
