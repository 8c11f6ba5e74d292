#include <filesystem>

#include "base/errors.h"
#include "cli/commands.h"
#include "protocols/listeners.h"
#include "protocols/tf_serving/grpc/warm_up.h"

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

protocols::ListenOptions listen_options(const ServeArguments& arguments) {
  const transport::HttpOptions& http = arguments.http;
  transport::GrpcOptions grpc{.host = http.host,
                              .tls = http.tls,
                              .max_message_bytes = http.max_body_bytes,
                              .max_connections = http.max_connections,
                              .client_timeout = http.client_timeout};
  if (arguments.grpc_port || http.port == 0) grpc.port = arguments.grpc_port.value_or(0);
  return {.http = http, .grpc = grpc, .needs_grpc = arguments.grpc_port.has_value()};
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
#if INFERRY_GRPC
  options.repository.replay_warm_up = protocols::tf_serving::replay_warm_up;
#endif
  serving::run_server(options, [&](serving::Server& server) {
    return
        [listeners = std::make_shared<protocols::Listeners>(server, listen_options(arguments))] { listeners->stop(); };
  });
}

}  // namespace inferry::cli
