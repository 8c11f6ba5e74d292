#include <filesystem>

#include "base/errors.h"
#include "cli/commands.h"
#include "protocols/router.h"

namespace inferry::cli {
namespace {

namespace fs = std::filesystem;

// Without NAME=, a folder lends its name, and a file its name less the extension.
serving::ModelConfig parse_model_argument(const std::string& argument) {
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
  serving::ServerOptions options = arguments.server;
  const fs::path& tree = options.repository.tree;
  if (arguments.models.empty() && tree.empty()) {
    throw invalid("no model was given").with_remedy("Give a MODEL, or --repository FOLDER.");
  }
  if (!options.repository.read.weights.empty() && (arguments.models.size() > 1 || !tree.empty())) {
    throw invalid("--weights cannot apply to several models").with_remedy("Serve one model.");
  }
  if (!tree.empty()) options.access.model_roots.push_back(tree);
  for (const std::string& argument : arguments.models) {
    options.access.model_roots.push_back(options.models.emplace_back(parse_model_argument(argument)).path);
  }
  serving::configure_log(arguments.log);
  if (arguments.grpc_port) {
    log(serving::LogLevel::warning,
        fmt::format("gRPC is not served in this release: port {} stays shut", *arguments.grpc_port));
  }
  serving::run_server(options, [&](serving::Server& server) {
    const auto http = std::make_shared<transport::HttpServer>(arguments.http, protocols::make_router(server));
    log(serving::LogLevel::info, "Listening on " + http->url());
    return [http] { http->stop(); };
  });
}

}  // namespace inferry::cli
