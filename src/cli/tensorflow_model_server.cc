// TensorFlow Serving's command line, which a link named tensorflow_model_server leads to.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ranges>

#include "base/errors.h"
#include "base/files.h"
#include "base/machine.h"
#include "cli/commands.h"
#include "cli/serve.h"
#include "cli/tf_flags.h"
#include "protocols/tf_serving/grpc/config.h"
#include "serving/repeat.h"

namespace inferry::cli {
namespace {

namespace fs = std::filesystem;
namespace tf = protocols::tf_serving;
using serving::LogLevel;
using serving::Seconds;

// The original has no such limits, so these are set where no working deployment meets them.
constexpr size_t kQueueLength = 10'000;
constexpr size_t kMostConnections = 50'000;
constexpr size_t kMostMessageBytes = INT32_MAX;
constexpr Seconds kLongestTime = std::chrono::hours(24);

std::vector<std::string> split_at_commas(std::string_view list) {
  std::vector<std::string> items;
  for (const auto item : std::views::split(list, ',')) {
    if (!item.empty()) items.emplace_back(item.begin(), item.end());
  }
  return items;
}

void configure_log(const TfFlags& flags) {
  const std::string_view format = flags.text("log_format");
  if (format != "text" && format != "json") throw invalid("--log_format needs text or json, not '{}'", format);
  serving::configure_log({.json = format == "json"});
}

void apply_batching_flags(const TfFlags& flags, serving::RepositoryOptions& options) {
  const fs::path file = flags.text("batching_parameters_file");
  options.settings.length = kQueueLength;
  if (!flags.on("enable_batching")) {
    if (!file.empty()) throw invalid("--batching_parameters_file cannot go with --enable_batching=false");
    options.settings.max_batch = 1;
    return;
  }
  if (!file.empty()) options.settings = tf::read_batching_parameters(file, options.settings);
  if (!flags.on("enable_per_model_batching_parameters")) return;
  options.loader = [](serving::LoadOrder order) {
    std::error_code ignored;
    if (const fs::path own = order.path / "batching_params.pbtxt"; fs::exists(own, ignored)) {
      order.settings =
          tf::read_batching_parameters(own, {.length = kQueueLength, .concurrency = order.settings.concurrency});
    }
    return serving::load_with_engine(order);
  };
}

serving::RepositoryOptions repository_options(const TfFlags& flags) {
  serving::RepositoryOptions options;
  // Left to itself, the reader picks the graph that is tagged "serve", and formats without tags stay readable.
  if (flags.text("saved_model_tags") != "serve") options.read.tags = split_at_commas(flags.text("saved_model_tags"));
  // The GPU image sets the variable. A device that is not there ends the server now, and not after a model's retries.
  const char* const preset = flags.given("device") ? nullptr : std::getenv("INFERRY_DEVICE");
  options.compile.device = Core().device(preset != nullptr && *preset != '\0' ? preset : flags.text("device")).name;
  options.compile.threads = static_cast<int>(std::max(flags.integer("tensorflow_intra_op_parallelism", 0),
                                                      flags.integer("tensorflow_session_parallelism", 0)));
  options.poll = Seconds(std::max<int64_t>(flags.integer("file_system_poll_wait_seconds"), 0));
  options.retries = static_cast<int>(flags.integer("max_num_load_retries"));
  options.retry_interval =
      std::clamp<Seconds>(Seconds(flags.number("load_retry_interval_micros") / 1e6), Seconds::zero(), kLongestTime);
  options.allow_labels_for_unavailable = flags.on("allow_version_labels_for_unavailable_models");
  options.log_requests = flags.on("log_requests");
  options.warm_up = flags.on("enable_model_warmup");
  options.warm_up_passes = static_cast<int>(std::max<int64_t>(flags.integer("num_request_iterations_for_warmup"), 1));
  apply_batching_flags(flags, options);
  return options;
}

// A reload commonly adds /models/b beside /models/a, or fills a list that starts empty from the file's own folder.
serving::AccessOptions access_options(const TfFlags& flags, const std::vector<serving::ModelConfig>& models) {
  serving::AccessOptions access{.allow_remote_changes = flags.on("allow_remote_changes"),
                                .remote_changes_flag = "--allow_remote_changes",
                                .model_root_flag = "--model_root"};
  const auto allow_beside = [&](const fs::path& path) {
    fs::path whole = fs::absolute(path).lexically_normal();
    if (!whole.has_filename()) whole = whole.parent_path();
    if (whole.parent_path() != whole.root_path()) access.model_roots.push_back(whole.parent_path());
    access.model_roots.push_back(whole);
  };
  for (const serving::ModelConfig& model : models) {
    if (!model.path.empty()) allow_beside(model.path);
  }
  if (models.empty()) allow_beside(flags.text("model_config_file"));
  for (const std::string& root : split_at_commas(flags.text("model_root"))) access.model_roots.emplace_back(root);
  return access;
}

transport::GrpcOptions grpc_options(const TfFlags& flags, std::optional<uint16_t> port) {
  if (flags.on("use_alts_credentials"))
    throw unsupported("ALTS is not supported").with_remedy("Use --ssl_config_file.");
  transport::GrpcOptions grpc{.host = std::string(flags.text("host")),
                              .port = port,
                              .unix_socket = std::string(flags.text("grpc_socket_path")),
                              .max_message_bytes = std::min(kMostMessageBytes, memory_limit() / 4),
                              .max_connections = kMostConnections};
  if (const fs::path file = flags.text("ssl_config_file"); !file.empty()) grpc.tls = tf::read_ssl_config(file);
  for (const std::string& argument : split_at_commas(flags.text("grpc_channel_arguments"))) {
    const size_t equals = argument.find('=');
    if (equals == std::string::npos) throw invalid("--grpc_channel_arguments needs key=value, not '{}'", argument);
    grpc.channel_arguments.emplace_back(argument.substr(0, equals), argument.substr(equals + 1));
  }
  return grpc;
}

protocols::ListenOptions listen_options(const TfFlags& flags) {
  const auto port = static_cast<uint16_t>(flags.integer("port", 0, UINT16_MAX));
  const auto rest_port = static_cast<uint16_t>(flags.integer("rest_api_port", 0, UINT16_MAX));
  protocols::ListenOptions listen;
  if (port != 0 || !flags.text("grpc_socket_path").empty()) {
    listen.grpc = grpc_options(flags, port != 0 ? std::optional(port) : std::nullopt);
  }
  if (rest_port != 0 && rest_port == port) {
    log(LogLevel::error, "--rest_api_port is the same as --port, so there is no REST API");
  } else if (rest_port != 0) {
    listen.http = {.host = std::string(flags.text("host")),
                   .port = rest_port,
                   .max_body_bytes = std::min(kMostMessageBytes, memory_limit() / 4),
                   .max_connections = kMostConnections};
  }
  if (!listen.grpc && !listen.http) {
    throw invalid("there is nothing to listen on").with_remedy("Give --port, --grpc_socket_path or --rest_api_port.");
  }

  if (flags.on("enable_console")) listen.console = protocols::Console();
  protocols::WireOptions& wire = listen.wire;
  if (const fs::path file = flags.text("token_file"); !file.empty()) wire.token = read_token(file);
  wire.metrics_paths.clear();
  if (const fs::path file = flags.text("monitoring_config_file"); !file.empty()) {
    if (const std::optional<std::string> path = tf::read_monitoring_config(file)) wire.metrics_paths.push_back(*path);
  }
  wire.cors = flags.on("rest_api_enable_cors_support");
  wire.tensor_content = flags.on("enable_serialization_as_tensor_content");
  wire.check_method_names = flags.on("enable_signature_method_name_check");
  if (const int64_t time = flags.integer("rest_api_timeout_in_ms"); time > 0) {
    wire.rest_timeout = std::chrono::milliseconds(time);
  }
  return listen;
}

// Scripts wait for these lines.
void announce(const protocols::ListenOptions& listen) {
  if (listen.grpc && listen.grpc->port) {
    const std::string& host = listen.grpc->host;
    log(LogLevel::info,
        fmt::format("Running gRPC ModelServer at {}:{} ...", host == "::" ? "0.0.0.0" : host, *listen.grpc->port));
  }
  if (listen.http) log(LogLevel::info, fmt::format("Exporting HTTP/REST API at:localhost:{} ...", listen.http->port));
}

// Applies the file whenever it differs from what was last applied.
std::jthread follow_config(serving::Repository& models, const fs::path& file, std::string applied, Seconds interval) {
  return serving::repeat_every(interval, [&models, file, applied = std::move(applied)]() mutable {
    const std::string text = read_file(file);
    if (text == applied) return;
    try {
      models.replace(tf::parse_model_config(text, file));
    } catch (const Error& error) {
      // A model that did not load is in the list all the same, and its files are being watched.
      if (error.status() == Status::unknown) applied = text;
      throw;
    }
    applied = text;
  });
}

void serve_with(const TfFlags& flags) {
  configure_log(flags);
  serving::ServerOptions options{.repository = repository_options(flags), .timeout = kLongestTime};
  options.drain_delay = std::clamp(Seconds(flags.number("drain_delay_seconds")), Seconds::zero(), kLongestTime);
  const fs::path config_file = flags.text("model_config_file");
  const std::string config_text = config_file.empty() ? "" : read_file(config_file);
  if (!config_file.empty()) {
    options.models = tf::parse_model_config(config_text, config_file);
  } else if (!flags.text("model_base_path").empty()) {
    options.models = {tf::versioned_model(std::string(flags.text("model_name")), flags.text("model_base_path"))};
  } else {
    throw invalid("no model was given").with_remedy("Give --model_base_path or --model_config_file, or see --help.");
  }
  options.access = access_options(flags, options.models);
  const protocols::ListenOptions listen = listen_options(flags);
  const Seconds interval(flags.integer("model_config_file_poll_wait_seconds"));

  serve_until_stopped(std::move(options), listen, [&](serving::Server& server) {
    announce(listen);
    if (config_file.empty() || interval <= Seconds::zero()) return std::jthread();
    return follow_config(server.models(), config_file, config_text, interval);
  });
}

}  // namespace

int tensorflow_model_server(int argc, char** argv) try {
  const TfFlags flags(std::span(argv, static_cast<size_t>(argc)).subspan(1));
  if (flags.on("help")) {
    fmt::print("{}", TfFlags::usage());
  } else if (flags.on("version")) {
    fmt::print("TensorFlow ModelServer: {0}-inferry\nTensorFlow Library: none (inferry {0})\n", version());
  } else {
    serve_with(flags);
  }
  return 0;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "tensorflow_model_server: %s\n", problem.what());
  return 255;
}

}  // namespace inferry::cli
