#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <filesystem>

#include "base/errors.h"
#include "cli/commands.h"
#include "protocols/router.h"
#include "serving/repository.h"

namespace inferry::cli {
namespace {

namespace fs = std::filesystem;

struct NamedPath {
  std::string name;
  fs::path path;
};

// Without NAME=, a folder lends its name, and a file its name less the extension.
NamedPath parse_model_argument(const std::string& argument) {
  std::error_code ignored;
  const size_t separator = argument.find('=');
  if (separator != std::string::npos && !fs::exists(argument, ignored)) {
    return {argument.substr(0, separator), argument.substr(separator + 1)};
  }
  fs::path whole = fs::absolute(argument, ignored).lexically_normal();
  if (!whole.has_filename()) whole = whole.parent_path();
  return {(fs::is_directory(whole, ignored) ? whole.filename() : whole.stem()).string(), argument};
}

}  // namespace

void serve(const ServeArguments& arguments) {
  if (!arguments.read.weights.empty() && arguments.models.size() > 1) {
    throw invalid("--weights cannot apply to {} models", arguments.models.size()).with_remedy("Serve one model.");
  }
  // Serving goes on if the reader of the log goes away.
  std::signal(SIGPIPE, SIG_IGN);
  // Threads inherit the mask, so the signals wait for this one.
  sigset_t endings;
  sigemptyset(&endings);
  sigaddset(&endings, SIGINT);
  sigaddset(&endings, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  spdlog::set_default_logger(spdlog::stderr_logger_mt("inferry"));
  spdlog::set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");

  serving::Repository models;
  for (const std::string& argument : arguments.models) {
    const auto [name, path] = parse_model_argument(argument);
    const serving::ModelHandle model = models.load(name, path, arguments.read, arguments.compile);
    spdlog::info("Loaded '{}', version {} ({}{})", name, model->version, model->format,
                 model->pipeline ? ", with a pipeline" : "");
  }
  if (arguments.grpc_port) spdlog::warn("gRPC is not served in this release: port {} stays shut", *arguments.grpc_port);

  serving::Scheduler scheduler(arguments.scheduler);
  transport::HttpServer server(arguments.http, protocols::make_router(models, scheduler));
  spdlog::info("Listening on {}", server.url());
  int received = 0;
  sigwait(&endings, &received);
  pthread_sigmask(SIG_UNBLOCK, &endings, nullptr);
  server.stop();
  spdlog::info("Stopped");
}

}  // namespace inferry::cli
