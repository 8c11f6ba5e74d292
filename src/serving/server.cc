#include "serving/server.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "serving/log.h"
#include "serving/model_files.h"
#include "serving/model_queue.h"
#include "serving/signals.h"

namespace inferry::serving {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostChores = 16;

// Empty if it cannot be worked out.
fs::path resolved(const fs::path& path) {
  std::error_code ignored;
  // The first pass leaves alone the links that follow "absent/..".
  const fs::path whole = fs::weakly_canonical(fs::weakly_canonical(fs::absolute(path, ignored), ignored), ignored);
  return whole.has_filename() || whole == whole.root_path() ? whole : whole.parent_path();
}

}  // namespace

Server::Server(ServerOptions options)
    : options_(std::move(options)),
      metrics_(options_.metrics ? options_.metrics : std::make_shared<Metrics>()),
      scheduler_(std::make_unique<Scheduler>()),
      models_(options_.repository, *scheduler_, *metrics_) {}

// The chores that wait for a load must end before they are waited for.
Server::~Server() { models_.halt(); }

void Server::submit(ModelHandle model, std::unique_ptr<Request> request) {
  const Clock::time_point now = Clock::now();
  const Clock::time_point deadline = std::min(now + std::chrono::duration_cast<Clock::duration>(options_.timeout),
                                              request->info.deadline.value_or(Clock::time_point::max()));
  ModelQueue& queue = *model->queue;
  queue.submit({std::move(model), std::move(request), now, deadline});
}

void Server::record_refusal(std::string_view model_name, const RequestInfo& info, const Error& error) {
  metrics_->count_refusal(model_name, error.status());
  if (options_.repository.log_requests || error.status() == Status::internal) {
    log_request(info, model_name, std::nullopt, {}, &error);
  }
}

void Server::manage(std::function<void()> work) {
  const std::scoped_lock lock(chores_mutex_);
  std::erase_if(chores_, [](const std::future<void>& chore) {
    return chore.wait_for(Seconds::zero()) == std::future_status::ready;
  });
  if (chores_.size() >= kMostChores) {
    throw Error(Status::unavailable, "too many changes to the models are under way").with_remedy("Try again shortly.");
  }
  // What the work holds goes when it ends, and not with the future.
  chores_.push_back(std::async(std::launch::async, [work = std::move(work)]() mutable { std::exchange(work, {})(); }));
}

void Server::authorize_change(const Caller& caller) const {
  if (caller.local || caller.has_token || options_.access.allow_remote_changes) return;
  throw Error(Status::permission_denied, "only a caller on loopback or with the server's token may change the models")
      .with_remedy(fmt::format("To let anyone do so, start the server with {}.", options_.access.remote_changes_flag));
}

void Server::authorize_path(const fs::path& path) const {
  refuse_remote_path(path);
  const fs::path target = resolved(path);
  const auto holds_target = [&](const fs::path& folder) {
    const fs::path root = resolved(folder);
    return !root.empty() && std::ranges::mismatch(root, target).in1 == root.end();
  };
  if (std::ranges::any_of(options_.access.model_roots, holds_target) || models_.has_path(path)) return;
  throw Error(Status::permission_denied, fmt::format("{} is outside the server's model roots", path.string()))
      .with_remedy(fmt::format("To allow it, start the server with {}=FOLDER.", options_.access.model_root_flag));
}

std::string Server::metrics() const { return metrics_->text(); }

void run_server(const ServerOptions& options, const std::function<StopListening(Server&)>& listen) {
  catch_stop_signals();
  Server server(options);
  server.models().start(options.models);
  defer_stop_signals();
  const StopListening stop_listening = listen(server);
  wait_for_stop_signal();

  server.begin_draining();
  log(LogLevel::info, "Stopping");
  std::this_thread::sleep_for(options.drain_delay);
  server.models().halt();
  stop_listening();
  log(LogLevel::info, "Stopped");
}

}  // namespace inferry::serving
