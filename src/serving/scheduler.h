#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "serving/ticket.h"

namespace inferry::serving {

// One model's line of waiting requests.
class Lane {
 public:
  // A lane that `gathers` starts no further run from when one starts until Scheduler::end_gathering.
  Lane(size_t length, int concurrency, bool gathers) : length_(length), concurrency_(concurrency), gathers_(gathers) {}
  virtual ~Lane() = default;

  size_t waiting() const { return count_.load(std::memory_order_relaxed); }

 private:
  friend class Scheduler;

  // Runs on a worker, and sees the ticket to its end.
  virtual void serve(Ticket first) = 0;

  const size_t length_;
  const int concurrency_;
  const bool gathers_;
  std::atomic<size_t> count_{0};  // Of tickets_, for those who do not hold the scheduler's lock.
  std::deque<Ticket> tickets_;
  size_t bytes_ = 0;
  int running_ = 0;
  bool gathering_ = false;
  Clock::time_point next_sweep_;
  std::condition_variable arrived_;
};

// Shares the cores between lanes. A free core goes to the lane with the fewest runs going on, in turn among equals.
// Runs cannot be interrupted, so a lane with none may start one even if every core is taken: the kernel then shares
// the cores, and a slow model does not hold up a fast one.
class Scheduler {
 public:
  Scheduler();
  // Serves what is waiting first.
  ~Scheduler();

  // The runs that one lane may have going on.
  int width() const { return width_; }

  // Takes the ticket unless the lane is full.
  bool try_submit(Lane& lane, Ticket& ticket);
  // Takes out the tickets that nobody waits for any longer.
  std::vector<Ticket> sweep(Lane& lane);

  // For a worker that is serving the lane: its next ticket, if there is one by `limit`.
  std::optional<Ticket> take(Lane& lane, Clock::time_point limit);
  // Returns the tickets that the worker will not run to the front of the lane.
  void end_gathering(Lane& lane, std::vector<Ticket> spare);

 private:
  struct Turn {
    Lane* lane;
    Ticket ticket;
  };
  struct Worker {
    std::optional<Turn> turn;
    std::condition_variable wake;
    std::thread thread;
  };

  void account(Lane& lane, size_t added_bytes, size_t removed_bytes);
  Ticket pop(Lane& lane);
  Lane* next_lane() const;
  Turn start_turn(Lane& lane);
  bool add_worker();
  Worker* hand_out();
  void hand_out_all();
  void work(Worker& worker);

  const int width_;
  const size_t byte_budget_;
  std::mutex mutex_;
  std::vector<Lane*> lanes_;  // Those with tickets, which keep them alive. The one served longest ago is first.
  size_t bytes_ = 0;
  int running_ = 0;
  bool stopping_ = false;
  std::list<Worker> workers_;
  std::vector<Worker*> idle_;  // The last has the warmest cache.
};

}  // namespace inferry::serving
