#include "cli/mms_commands.h"

#include <cstdlib>
#include <filesystem>

#include "base/errors.h"
#include "cli/background.h"
#include "cli/mms_flags.h"
#include "protocols/mms/config.h"
#include "protocols/mms/properties.h"
#include "serving/archive/download.h"
#include "serving/archive/pack.h"
#include "serving/log.h"
#include "serving/server.h"
#include "serving/signals.h"

namespace inferry::cli {
namespace {

namespace fs = std::filesystem;
namespace mms = protocols::mms;
using serving::LogLevel;
using Takes = MmsFlags::Takes;

constexpr const char* kServerHelp = R"(Serves archives as MXNet Model Server does. This is inferry {}.

As 0.x:  mxnet-model-server --models NAME=ARCHIVE... [SERVICE.py]
  --service FILE       The service class for every model, in place of its archive's
  --host ADDRESS       By default 127.0.0.1
  --port N             By default 8080
  --workers N          The processes for each model that runs Python; by default 1
  --timeout SECONDS    How long a request may take before its worker is replaced; by default 120
  --log-file FILE      By default, stderr
  --log-level LEVEL    DEBUG, INFO, WARNING or ERROR

As 1.x:  multi-model-server --start | --stop
  --models [NAME=]ARCHIVE... | ALL
  --model-store FOLDER
  --mms-config FILE    By default $MMS_CONFIG_FILE, or else ./config.properties
  --foreground
  --allow-python       Also run the handlers of archives that a request fetches from allowed_urls

Both:
  --gpu N              Run on the device gpu:N

An ARCHIVE is a file, a folder or a URL. Handlers run in $INFERRY_PYTHON, or else in python3.
)";

constexpr const char* kExportHelp = R"(Writes NAME.model in the current folder. This is inferry {}.

mxnet-model-export --model-name NAME --model-path FOLDER [--service-file-path FILE] [--force]
)";

MmsFlags read_server_flags(int argc, char** argv) {
  return {argc,
          argv,
          {{"models", Takes::list},
           {"gpu"},
           {"service"},
           {"host"},
           {"port"},
           {"workers"},
           {"timeout"},
           {"gen-api"},
           {"log-file"},
           {"log-level"},
           {"log-rotation-time"},
           {"metrics-write-to"},
           {"start", Takes::nothing},
           {"stop", Takes::nothing},
           {"foreground", Takes::nothing},
           {"allow-python", Takes::nothing},
           {"mms-config"},
           {"model-store"},
           {"log-config"}}};
}

void warn_of_unused(const MmsFlags& flags, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (flags.has(name)) log(LogLevel::warning, fmt::format("--{} is not used", name));
  }
}

// A handler might never load a model, so the device is looked for now.
CompileOptions compile_options(const MmsFlags& flags) {
  if (!flags.has("gpu")) return {};
  return {.device = Core().device(fmt::format("gpu:{}", flags.number("gpu", 0, 0, UINT16_MAX))).name};
}

LogLevel log_level(const std::string& name) {
  const auto is = [&](const char* other) { return transport::same_token(name, other); };
  if (is("DEBUG") || is("NOTSET")) return LogLevel::debug;
  if (is("INFO")) return LogLevel::info;
  if (is("WARNING")) return LogLevel::warning;
  if (is("ERROR") || is("CRITICAL")) return LogLevel::error;
  throw invalid("'{}' is not a log level", name).with_remedy("Give DEBUG, INFO, WARNING or ERROR.");
}

// Takes a closing SERVICE.py off `models`.
std::string service_file(const MmsFlags& flags, std::vector<std::string>& models) {
  std::string file = flags.text("service");
  if (!models.empty() && models.back().ends_with(".py")) {
    if (flags.has("service")) throw invalid("both '{}' and --service name a service", models.back());
    file = models.back();
    models.pop_back();
  }
  if (file.empty()) return file;
  if (std::error_code ignored; !fs::is_regular_file(file, ignored)) {
    throw not_found("there is no such service file").about(file).with_remedy("Check the path.");
  }
  return fs::absolute(file);
}

int serve_as_0(const MmsFlags& flags) {
  if (flags.has("gen-api")) {
    throw unsupported("--gen-api is not supported").with_remedy("Give /api-description to swagger-codegen.");
  }
  std::vector<std::string> arguments = flags.list("models");
  serving::ServiceOptions service{.service_file = service_file(flags, arguments),
                                  .dialect = serving::Generation::zero,
                                  .allow_python = true,
                                  .compile = compile_options(flags),
                                  .pool = {.queue_length = 256}};
  if (arguments.empty()) throw invalid("no model was given").with_remedy("Add --models NAME=ARCHIVE.");
  service.pool.timeout = std::chrono::seconds(flags.number("timeout", 120, 1, 86400));
  const int workers = flags.number("workers", 1, 1, serving::WorkerPool::kMostWorkers);
  const transport::HttpOptions address{.host = flags.text("host", "127.0.0.1"),
                                       .port = static_cast<uint16_t>(flags.number("port", 8080, 0, UINT16_MAX))};
  serving::configure_log({.level = log_level(flags.text("log-level", "INFO")), .file = flags.text("log-file")});
  warn_of_unused(flags, {"log-rotation-time", "metrics-write-to"});

  serving::catch_stop_signals();
  mms::Registry models;
  for (const std::string& argument : arguments) {
    const size_t equals = serving::is_url(argument) ? std::string::npos : argument.find('=');
    service.name = equals == std::string::npos ? fs::path(argument).stem().string() : argument.substr(0, equals);
    const std::string location = argument.substr(equals + 1);
    try {
      models.load(serving::is_url(location) ? serving::download_archive(location, true) : serving::Archive(location),
                  service, workers);
    } catch (const Error& error) {
      throw serving::naming_archive(error, location);
    }
  }
  serving::run_server({}, [&](serving::Server&) {
    const auto http = std::make_shared<transport::HttpServer>(address, mms::legacy_routes(models));
    log(LogLevel::info, "Listening on " + http->url());
    return [http] { http->stop(); };
  });
  return 0;
}

mms::Config read_config(const MmsFlags& flags) {
  const char* const from_environment = std::getenv("MMS_CONFIG_FILE");
  std::string file =
      from_environment != nullptr && *from_environment != '\0' ? from_environment : flags.text("mms-config");
  if (file.empty() && fs::exists("config.properties")) file = "config.properties";
  mms::Config config = mms::read_config(file);
  if (flags.has("models")) {
    // The original joined them with commas, and split them again.
    config.models.clear();
    for (const std::string& word : flags.list("models")) {
      std::ranges::move(mms::split_at_commas(word), std::back_inserter(config.models));
    }
  }
  config.store.folder = flags.text("model-store", config.store.folder);
  if (flags.has("model-store") && !fs::is_directory(config.store.folder)) {
    throw not_found("--model-store is not a folder").about(config.store.folder).with_remedy("Check the path.");
  }
  config.store.allow_fetched_python = flags.has("allow-python");
  config.store.service.compile = compile_options(flags);
  return config;
}

int serve_as_1(const MmsFlags& flags) {
  if (const char* old = flags.first_of({"service", "host", "port", "workers", "timeout", "gen-api", "log-file",
                                        "log-level", "log-rotation-time", "metrics-write-to"})) {
    throw invalid("--{} is a flag of 0.x, and cannot be used with 1.x", old).with_remedy("See --help.");
  }
  if (flags.has("stop")) {
    if (flags.has("start")) throw invalid("--start and --stop cannot go together");
    fmt::print("{}\n", Background::stop() ? "Model server stopped." : "Model server is not currently running.");
    return 0;
  }
  // Static, so that the parent and --stop wait until the process has ended, and its last words are written.
  static Background background;
  if (!flags.has("foreground")) {
    if (const std::optional<int> status = background.detach()) return *status;
  }
  if (!background.claim() && !flags.has("foreground")) {
    throw invalid("a model server is already running").with_remedy("Stop it with `multi-model-server --stop`.");
  }
  serving::configure_log({});
  warn_of_unused(flags, {"log-config"});
  const mms::Config config = read_config(flags);

  serving::catch_stop_signals();
  mms::ModelStore store(config.store);
  store.load_at_startup(config.models);
  serving::run_server({}, [&](serving::Server& server) {
    const auto listen = [&](const transport::HttpOptions& address, mms::Apis apis) {
      const auto manage = [&server](std::function<void()> work) { server.manage(std::move(work)); };
      return std::make_shared<transport::HttpServer>(address, mms::current_routes(store, apis, config.cors, manage));
    };
    const auto inference = listen(config.inference, {.inference = true, .management = !config.management});
    const auto management = config.management ? listen(*config.management, {.management = true}) : inference;
    log(LogLevel::info, "Management API on " + management->url());
    log(LogLevel::info, "Listening on " + inference->url());
    background.ready();
    return [inference, management] {
      management->close();
      inference->stop();
      if (management != inference) management->stop();
    };
  });
  return 0;
}

int print_help(const char* text) {
  fmt::print(fmt::runtime(text), version());
  return 0;
}

}  // namespace

int mxnet_model_server(int argc, char** argv) {
  const MmsFlags flags = read_server_flags(argc, argv);
  if (flags.has("help")) return print_help(kServerHelp);
  const char* const newer = flags.first_of({"start", "stop", "foreground", "mms-config", "model-store", "log-config"});
  return newer != nullptr ? serve_as_1(flags) : serve_as_0(flags);
}

int multi_model_server(int argc, char** argv) {
  const MmsFlags flags = read_server_flags(argc, argv);
  return flags.has("help") ? print_help(kServerHelp) : serve_as_1(flags);
}

int mxnet_model_export(int argc, char** argv) {
  const MmsFlags flags(argc, argv, {{"model-name"}, {"model-path"}, {"service-file-path"}, {"force", Takes::nothing}});
  if (flags.has("help")) return print_help(kExportHelp);
  const std::string name = flags.text("model-name");
  if (name.empty() || !flags.has("model-path")) {
    throw invalid("--model-name and --model-path are required").with_remedy("See --help.");
  }
  serving::pack({flags.text("model-path"), name + ".model", name, flags.text("service-file-path"), flags.has("force")});
  return 0;
}

}  // namespace inferry::cli
