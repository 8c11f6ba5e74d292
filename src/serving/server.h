#pragma once

#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "serving/repository.h"
#include "serving/request.h"

namespace inferry::serving {

// Who may change which models are loaded.
struct AccessOptions {
  // Lets a caller that is neither on loopback nor holds the token make changes.
  bool allow_remote_changes = false;
  // Where the models that a call names may lie.
  std::vector<std::filesystem::path> model_roots;
  // How this command line spells the flags, for the refusals.
  std::string remote_changes_flag = "--allow-remote-changes";
  std::string model_root_flag = "--model-root";
};

struct Caller {
  bool local = false;  // On loopback or a Unix socket.
  bool has_token = false;
};

struct ServerOptions {
  RepositoryOptions repository;
  // The ports open once all of these are served. If one cannot be, the server does not start.
  std::vector<ModelConfig> models;
  AccessOptions access;
  // Made by the server unless it is given, as it is where archives' services count their calls in it too.
  std::shared_ptr<Metrics> metrics;
  // From when a request is submitted until it must have finished.
  Seconds timeout{60};
  // How long requests are still taken after a signal, while readiness fails.
  Seconds drain_delay{0};
};

// What the protocols stand on. Any thread may call it, and no call blocks.
class Server {
 public:
  explicit Server(ServerOptions options);
  ~Server();

  const ServerOptions& options() const { return options_; }
  Repository& models() { return models_; }

  // Queues the request, or runs it at once if it is known to take less time than handing it over would. It never
  // throws: a full queue finishes the request with `unavailable`.
  void submit(ModelHandle model, std::unique_ptr<Request> request);
  // Counts and logs a request that failed before it could be submitted, as one for an unknown model does.
  void record_refusal(std::string_view model_name, const RequestInfo& info, const Error& error);
  // Runs work that may block, such as a load, on another thread. The work must not throw. Throws unavailable if too
  // much is waiting.
  void manage(std::function<void()> work);

  // Throws permission_denied, naming the flag that would allow it, unless the caller may change the models.
  void authorize_change(const Caller& caller) const;
  // Likewise, unless a path that came in a call lies in a model root once its links are followed.
  void authorize_path(const std::filesystem::path& path) const;

  // False once the server has been told to stop.
  bool ready() const { return !draining_.stop_requested(); }
  // Fires at that moment, for a health service that has to be told.
  std::stop_token draining() const { return draining_.get_token(); }
  void begin_draining() { draining_.request_stop(); }
  // In Prometheus's text format.
  std::string metrics() const;

 private:
  const ServerOptions options_;
  std::stop_source draining_;
  const std::shared_ptr<Metrics> metrics_;
  const std::unique_ptr<Scheduler> scheduler_;
  Repository models_;
  std::mutex chores_mutex_;
  std::vector<std::future<void>> chores_;
};

// Closes the ports, and returns once every request that has begun is answered.
using StopListening = std::function<void()>;

// Loads the models, calls `listen`, and serves until SIGINT or SIGTERM. Then it fails readiness, waits out the drain
// delay, stops listening and returns. What `listen` returned is destroyed before the Server is.
void run_server(const ServerOptions& options, const std::function<StopListening(Server&)>& listen);

}  // namespace inferry::serving
