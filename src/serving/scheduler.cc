#include "serving/scheduler.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/errors.h"
#include "base/machine.h"

namespace inferry::serving {
namespace {

// However many models are busy, each core has at most this many runs to share its time between.
constexpr int kMostRunsPerCore = 8;
// Once the waiting requests have used up the byte budget, a lane that holds less than this part of it still takes more.
constexpr size_t kSmallShare = 16;
// Keeps refusals quick while a long queue is full.
constexpr std::chrono::milliseconds kSweepInterval{5};

}  // namespace

// Even on one core, a second run lets short requests pass a long one.
Scheduler::Scheduler() : width_(std::max(usable_cores(), 2)), byte_budget_(memory_limit() / 8) {
  const std::scoped_lock lock(mutex_);
  if (!add_worker()) throw over_limit("cannot start a thread").with_remedy("Raise the limit on processes.");
}

Scheduler::~Scheduler() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  for (Worker& worker : workers_) {
    worker.wake.notify_one();
    worker.thread.join();
  }
}

bool Scheduler::try_submit(Lane& lane, Ticket& ticket) {
  std::unique_lock lock(mutex_);
  const size_t bytes = ticket.request->info.bytes;
  const bool heavy = bytes_ + bytes > byte_budget_ && lane.bytes_ + bytes > byte_budget_ / kSmallShare;
  if (lane.tickets_.size() >= lane.length_ || (heavy && !lane.tickets_.empty())) return false;
  lane.tickets_.push_back(std::move(ticket));
  account(lane, bytes, 0);
  if (lane.gathering_) lane.arrived_.notify_one();
  Worker* const worker = hand_out();
  lock.unlock();
  if (worker != nullptr) worker->wake.notify_one();
  return true;
}

std::vector<Ticket> Scheduler::sweep(Lane& lane) {
  const Clock::time_point now = Clock::now();
  const std::scoped_lock lock(mutex_);
  if (now < lane.next_sweep_) return {};
  lane.next_sweep_ = now + kSweepInterval;
  std::vector<Ticket> abandoned;
  size_t bytes = 0;
  for (Ticket& ticket : lane.tickets_) {
    if (!ticket.is_abandoned(now)) continue;
    bytes += ticket.request->info.bytes;
    abandoned.push_back(std::move(ticket));
  }
  std::erase_if(lane.tickets_, [](const Ticket& ticket) { return !ticket.request; });
  account(lane, 0, bytes);
  return abandoned;
}

std::optional<Ticket> Scheduler::take(Lane& lane, Clock::time_point limit) {
  std::unique_lock lock(mutex_);
  if (lane.gathers_) lane.arrived_.wait_until(lock, limit, [&] { return !lane.tickets_.empty(); });
  if (lane.tickets_.empty()) return std::nullopt;
  return pop(lane);
}

void Scheduler::end_gathering(Lane& lane, std::vector<Ticket> spare) {
  if (!lane.gathers_ && spare.empty()) return;
  const std::scoped_lock lock(mutex_);
  lane.gathering_ = false;
  size_t bytes = 0;
  for (Ticket& ticket : std::views::reverse(spare)) {
    bytes += ticket.request->info.bytes;
    lane.tickets_.push_front(std::move(ticket));
  }
  account(lane, bytes, 0);
  hand_out_all();
}

// Follows every change to a lane's tickets.
void Scheduler::account(Lane& lane, size_t added_bytes, size_t removed_bytes) {
  lane.bytes_ += added_bytes - removed_bytes;
  bytes_ += added_bytes - removed_bytes;
  const bool was_listed = lane.waiting() > 0;
  lane.count_.store(lane.tickets_.size(), std::memory_order_relaxed);
  if (lane.tickets_.empty()) {
    std::erase(lanes_, &lane);
  } else if (!was_listed) {
    lanes_.push_back(&lane);
  }
}

Ticket Scheduler::pop(Lane& lane) {
  Ticket ticket = std::move(lane.tickets_.front());
  lane.tickets_.pop_front();
  account(lane, 0, ticket.request->info.bytes);
  return ticket;
}

Lane* Scheduler::next_lane() const {
  Lane* best = nullptr;
  for (Lane* lane : lanes_) {
    if (lane->gathering_ || lane->running_ >= lane->concurrency_) continue;
    if (best == nullptr || lane->running_ < best->running_) best = lane;
  }
  if (best == nullptr) return nullptr;
  return running_ < (best->running_ == 0 ? width_ * kMostRunsPerCore : width_) ? best : nullptr;
}

Scheduler::Turn Scheduler::start_turn(Lane& lane) {
  ++running_;
  ++lane.running_;
  lane.gathering_ = lane.gathers_;
  const auto place = std::ranges::find(lanes_, &lane);
  std::rotate(place, place + 1, lanes_.end());
  return {&lane, pop(lane)};
}

bool Scheduler::add_worker() {
  Worker& worker = workers_.emplace_back();
  try {
    worker.thread = std::thread(&Scheduler::work, this, std::ref(worker));
  } catch (const std::system_error&) {
    workers_.pop_back();
    return false;
  }
  idle_.push_back(&worker);
  return true;
}

// Gives a turn to an idle worker, which the caller must wake. Without one, the next to finish takes the turn.
Scheduler::Worker* Scheduler::hand_out() {
  Lane* const lane = next_lane();
  if (lane == nullptr || stopping_ || (idle_.empty() && !add_worker())) return nullptr;
  Worker* const worker = idle_.back();
  idle_.pop_back();
  worker->turn = start_turn(*lane);
  return worker;
}

void Scheduler::hand_out_all() {
  while (Worker* worker = hand_out()) worker->wake.notify_one();
}

void Scheduler::work(Worker& worker) {
  std::unique_lock lock(mutex_);
  while (true) {
    worker.wake.wait(lock, [&] { return worker.turn || stopping_; });
    if (!worker.turn) return;
    Turn turn = *std::exchange(worker.turn, std::nullopt);
    lock.unlock();
    const ModelHandle owner_of_lane = turn.ticket.model;
    turn.lane->serve(std::move(turn.ticket));
    lock.lock();
    --running_;
    --turn.lane->running_;
    if (Lane* lane = next_lane()) {
      worker.turn = start_turn(*lane);
      hand_out_all();
    } else {
      idle_.push_back(&worker);
    }
  }
}

}  // namespace inferry::serving
