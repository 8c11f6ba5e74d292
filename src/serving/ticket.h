#pragma once

#include <memory>

#include "serving/request.h"

namespace inferry::serving {

// Where one request's time went.
struct StageTimes {
  Clock::duration queue{};
  Clock::duration parse{};
  Clock::duration compute{};
  Clock::duration encode{};
};

// A request on its way through the server.
struct Ticket {
  ModelHandle model;
  std::unique_ptr<Request> request;
  Clock::time_point submitted;
  Clock::time_point deadline;
  StageTimes times;

  bool parsed = false;
  Inference inference;

  bool is_abandoned(Clock::time_point now) const { return now > deadline || request->info.cancel.stop_requested(); }
};

}  // namespace inferry::serving
