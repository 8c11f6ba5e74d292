#include "cli/serve.h"

#include "base/errors.h"
#include "base/files.h"
#include "base/text_lines.h"
#include "cli/archives.h"
#include "cli/commands.h"
#include "protocols/mms/archive_routes.h"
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
  transport::HttpOptions http = arguments.http;
  if (const TlsFiles& files = arguments.tls; files.certificate) {
    http.tls = {.key = read_file(files.key),
                .certificate = read_file(*files.certificate),
                .client_authority = files.client_authority ? read_file(*files.client_authority) : "",
                .verify_clients = files.client_authority.has_value()};
  }
  transport::GrpcOptions grpc{.host = http.host,
                              .tls = http.tls,
                              .max_message_bytes = http.max_body_bytes,
                              .max_connections = http.max_connections,
                              .client_timeout = http.client_timeout};
  if (arguments.grpc_port || http.port == 0) grpc.port = arguments.grpc_port.value_or(0);
  protocols::WireOptions wire = arguments.wire;
  if (arguments.token_file) wire.token = read_token(*arguments.token_file);
  return {.http = http, .grpc = grpc, .needs_grpc = arguments.grpc_port.has_value(), .wire = wire};
}

}  // namespace

std::string read_token(const fs::path& file) {
  const std::string content = read_file(file);
  std::vector<std::string_view> lines = split_utf8_lines(content);
  std::erase_if(lines, [](std::string_view line) { return trimmed(line).empty(); });
  if (lines.size() != 1) throw invalid("the file must hold the token, on one line").about(file.string());
  return std::string(trimmed(lines.front()));
}

void serve_until_stopped(serving::ServerOptions options, const protocols::ListenOptions& listen,
                         const std::function<std::jthread(serving::Server&)>& once_open) {
#if INFERRY_GRPC
  options.repository.replay_warm_up = protocols::tf_serving::replay_warm_up;
#endif
  serving::run_server(options, [&](serving::Server& server) {
    const auto listeners = std::make_shared<protocols::Listeners>(server, listen);
    const auto companion = std::make_shared<std::jthread>(once_open ? once_open(server) : std::jthread());
    return [listeners, companion] {
      companion->request_stop();
      listeners->stop();
    };
  });
}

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
  protocols::ListenOptions listening = listen_options(arguments);
  const auto archives = load_archives(arguments, options);
  if (archives) {
    listening.wire.archives = [archives](transport::HttpRequest& request, const transport::Respond& respond) {
      return protocols::mms::answer_if_archive(*archives, request, respond);
    };
  }
  if (!arguments.no_console) listening.console = protocols::Console{archives};
  serve_until_stopped(std::move(options), listening);
}

}  // namespace inferry::cli
