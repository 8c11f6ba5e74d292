// The command line's grammar. CLI11 is slow to compile, so no other file includes it.

#include <CLI/CLI.hpp>
#include <cstdio>
#include <exception>

#include "base/errors.h"
#include "cli/archives.h"
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/mms_commands.h"
#include "cli/model_argument.h"
#include "inferry/core.h"
#include "serving/archive/pack.h"
#include "serving/archive/worker_pool.h"

namespace inferry::cli {
namespace {

constexpr int kMostThreads = 4096;
constexpr double kMostSeconds = 86400;

// Unlike CLI::Range, this refuses NaN.
CLI::Validator within(double least, double most) {
  const auto check = [least, most](const std::string& text) {
    const double value = std::strtod(text.c_str(), nullptr);
    return value >= least && value <= most ? "" : fmt::format("{} is not from {} to {}", text, least, most);
  };
  return {check, ""};
}

size_t bytes_of_mebibytes(uint64_t size) { return static_cast<size_t>(std::min<uint64_t>(size << 20, SIZE_MAX)); }

void add_read_options(CLI::App& command, ReadOptions& options) {
  command
      .add_option_function<std::string>(
          "--weights", [&options](const std::string& path) { options.weights = path; },
          "The weights, where their name does not follow from the model's")
      ->type_name("FILE");
  command.add_option("--tags", options.tags, "Which graph of a SavedModel to read, as in serve,gpu")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("TAGS");
}

void add_model_options(CLI::App& command, ModelArguments& model) {
  command.add_option("MODEL", model.path, "A model's file or folder")->required()->type_name("");
  add_read_options(command, model.read);
}

void add_compile_options(CLI::App& command, CompileOptions& options) {
  command.add_option("--device", options.device, "One that `inferry devices` lists")->capture_default_str();
  command.add_option("--threads", options.threads, "The most threads for one run; 0 means every core")
      ->check(within(0, kMostThreads));
  command
      .add_option_function<std::string>(
          "--precision",
          [&options](const std::string& name) {
            options.precision = name == "fast" ? Precision::fast : Precision::exact;
          },
          "exact is float32 arithmetic, and the default")
      ->check(CLI::IsMember({"exact", "fast"}));
  command
      .add_option_function<uint64_t>(
          "--device-memory-mb", [&options](uint64_t size) { options.device_memory_budget = bytes_of_mebibytes(size); },
          "The most of a GPU's memory that a model may hold")
      ->type_name("MIB")
      ->check(within(1, INT32_MAX));
}

void add_call_options(CLI::App& command, CallArguments& call) {
  add_model_options(command, call.model);
  command.add_option("--signature", call.signature, "The signature to call");
  command.add_option("--input", call.inputs, "Feeds an input, or any node")
      ->type_name("NAME=FILE.npy")
      ->allow_extra_args(false);
  command.add_option("--output", call.outputs, "Computes only this output, or any node")
      ->type_name("NAME")
      ->allow_extra_args(false);
  add_compile_options(command, call.compile);
}

void add_item_options(CLI::App& command, ItemArguments& items) {
  for (CLI::Option* option : {
           command.add_option("FILE", items.paths, "Pictures, text files or folders for the pipeline; - is stdin")
               ->type_name(""),
           command.add_option("--text", items.texts, "A text for the pipeline")->allow_extra_args(false),
           command.add_option("--draw", items.drawing, "Save the picture with its boxes or mask")->type_name("OUT.png"),
       }) {
    option->excludes("--signature", "--input", "--output", "--save");
  }
}

void add_convert_options(CLI::App& command, CallArguments& call, ConvertArguments& conversion) {
  add_model_options(command, call.model);
  command.add_option("OUT", conversion.path, "A name that ends in .onnx or .xml")->required()->type_name("");
  command.add_option("--signature", call.signature, "The signature to write");
  command.add_option("--output", call.outputs, "Writes only what this output, or any node, needs")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.add_option("--shape", conversion.shapes, "Gives an input a shape, as in data=?,3,224,224")
      ->type_name("NAME=SIZES")
      ->allow_extra_args(false);
  command.add_option("--input", call.inputs, "Makes an input a constant")
      ->type_name("NAME=FILE.npy")
      ->allow_extra_args(false);
}

void add_seconds_option(CLI::App& command, const char* name, std::chrono::duration<double>& time, const char* meaning,
                        double least = 0.001) {
  command
      .add_option_function<double>(
          name, [&time](double seconds) { time = std::chrono::duration<double>(seconds); }, meaning)
      ->type_name("SECONDS")
      ->default_str(fmt::format("{}", time.count()))
      ->check(within(least, kMostSeconds));
}

void add_megabytes_option(CLI::App& command, const char* name, size_t& bytes, const char* meaning, int most) {
  const auto set = [&bytes](uint64_t size) { bytes = bytes_of_mebibytes(size); };
  command.add_option_function<uint64_t>(name, set, meaning)
      ->type_name("MIB")
      ->default_str(std::to_string(bytes >> 20))
      ->check(within(1, most));
}

void add_access_options(CLI::App& command, ServeArguments& server) {
  // A shell variable that is not set must not turn a safeguard off.
  const auto filled = [](const std::string& text) { return text.empty() ? "it is empty" : ""; };
  const auto add_file = [&](const char* name, auto& path, const char* meaning) {
    return command.add_option(name, path, meaning)->type_name("FILE")->check(filled);
  };
  CLI::Option* const certificate = add_file("--tls-cert", server.tls.certificate, "A PEM certificate for both ports");
  certificate->needs(add_file("--tls-key", server.tls.key, "Its key")->needs(certificate));
  add_file("--tls-client-ca", server.tls.client_authority, "Who must have signed a client's certificate")
      ->needs(certificate);
  add_file("--token-file", server.token_file, "Holds a bearer token that every call but those for health must show")
      ->excludes(command.add_option("--token", server.wire.token, "The token itself")->check(filled));
  command.add_flag("--cors", server.wire.cors, "Let web pages from any origin call the REST routes");
  serving::AccessOptions& access = server.server.access;
  command.add_flag(access.remote_changes_flag, access.allow_remote_changes, "Let any caller load and unload models");
  command.add_option(access.model_root_flag, access.model_roots, "A caller may have models loaded from here")
      ->type_name("FOLDER")
      ->allow_extra_args(false);
}

void add_python_option(CLI::App& command, bool& allowed) {
  command.add_flag("--allow-python", allowed, "Run the Python handler of a .model or .mar archive");
}

void add_pack_options(CLI::App& command, serving::PackOptions& options) {
  command.add_option("FOLDER", options.folder, "The model's files")->required()->type_name("");
  command.add_option("OUT", options.archive, "A name that ends in .model or .mar")->required()->type_name("");
  command.add_option("--handler", options.handler, "The Python that answers requests")->type_name("FILE[:FUNCTION]");
  command.add_option("--name", options.name, "The model's name; by default, the archive's");
  command.add_flag("--force", options.overwrite, "Replace the archive if it exists");
}

void add_serve_options(CLI::App& command, ServeArguments& server) {
  serving::RepositoryOptions& repository = server.server.repository;
  command.add_option("MODEL", server.models, "A model, or a folder of numbered versions")->type_name("[NAME=]PATH");
  command.add_option("--repository", repository.tree, "Also serve each folder in this one, and those that appear")
      ->type_name("FOLDER");
  add_seconds_option(command, "--poll-interval", repository.poll, "How often to look at the files; 0 is never", 0);
  add_read_options(command, repository.read);
  add_compile_options(command, repository.compile);
  command.add_option("--host", server.http.host, "The address to listen on")->capture_default_str();
  command.add_option("--http-port", server.http.port, "0 picks a free port")
      ->capture_default_str()
      ->check(within(0, UINT16_MAX));
  command.add_option("--grpc-port", server.grpc_port, "By default 8500, or a free port if --http-port is 0");
  add_megabytes_option(command, "--max-body-mb", server.http.max_body_bytes, "The largest request", 2047);
  add_megabytes_option(command, "--max-tensor-mb", server.wire.max_tensor_bytes, "What its tensors may take", 1 << 20);
  command.add_option("--max-connections", server.http.max_connections, "More clients than this get status 503")
      ->capture_default_str()
      ->check(within(1, INT32_MAX));
  command.add_option("--max-queue", repository.settings.length, "More requests waiting for a model get status 503")
      ->default_str(std::to_string(serving::kDefaultQueueLength))
      ->check(within(1, INT32_MAX));
  command.add_option("--max-batch", repository.settings.max_batch, "The most rows in a merged run; 1 never merges")
      ->check(within(1, INT32_MAX));
  add_seconds_option(command, "--run-timeout", server.server.timeout, "How long a request may wait and run");
  add_seconds_option(command, "--drain-delay", server.server.drain_delay, "How long to go on serving after a signal",
                     0);
  command
      .add_option_function<std::string>(
          "--log-format", [&server](const std::string& name) { server.log.json = name == "json"; }, "text by default")
      ->check(CLI::IsMember({"text", "json"}));
  add_python_option(command, server.allow_python);
  command.add_option("--python-workers", server.python_workers, "The processes for each Python handler")
      ->capture_default_str()
      ->check(within(1, serving::WorkerPool::kMostWorkers));
  command.add_flag("--log-requests", repository.log_requests, "Log a line for every request");
  add_seconds_option(command, "--client-timeout", server.http.client_timeout, "How long a client may stay silent");
  command.add_flag("--no-console", server.no_console, "Serve neither the page at /ui nor /openapi.json");
  add_access_options(command, server);
}

void add_check_options(CLI::App& command, CallArguments& call, CheckArguments& checking) {
  add_model_options(command, call.model);
  command.add_option("CASE", checking.path, "A folder of inputs-N.npz and outputs-N.npz")->required()->type_name("");
  command.add_option("--signature", call.signature, "The signature to call");
  command.add_option("--tolerance", checking.tolerance, "The largest relative L2 error of floats; 1e-4 by default")
      ->check(within(0, 1));
  add_compile_options(command, call.compile);
}

// CLI11 shows the choices of IsMember in the name of the type, as in TEXT:{exact,fast}.
std::vector<std::string> choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const size_t brace = type.find('{');
  if (brace == std::string::npos) return {};
  return CLI::detail::split(type.substr(brace + 1, type.find('}') - brace - 1), ',');
}

std::vector<CommandGrammar> grammar_of(const CLI::App& app) {
  std::vector<CommandGrammar> commands;
  for (const CLI::App* command : app.get_subcommands(nullptr)) {
    CommandGrammar& grammar = commands.emplace_back(CommandGrammar{command->get_name(), command->get_description()});
    for (const CLI::Option* option : command->get_options()) {
      grammar.options.push_back({option->nonpositional() ? option->get_name() : "", option->get_description(),
                                 option->nonpositional() && option->get_items_expected_max() > 0, choices_of(*option)});
    }
  }
  return commands;
}

int dispatch(int argc, char** argv) {
  CLI::App app("Runs and serves trained models.", "inferry");
  app.set_version_flag("--version", "inferry " + version());
  app.require_subcommand(0, 1);

  CallArguments call;
  bool json = false;
  CLI::App& inspect_command = *app.add_subcommand("inspect", "Describe a model");
  add_call_options(inspect_command, call);
  CLI::Option* const placed_on = inspect_command.get_option("--device")
                                     ->description("Also say where each node runs on this device")
                                     ->default_str("");
  for (const char* name : {"--signature", "--input", "--output", "--threads", "--precision", "--device-memory-mb"})
    inspect_command.get_option(name)->needs(placed_on);
  inspect_command.add_flag("--json", json, "Print JSON");
  inspect_command.callback([&] { inspect(located(call), placed_on->count() > 0, json); });

  std::string save_path;
  ItemArguments items;
  CLI::App& run_command =
      *app.add_subcommand("run", "Run a model on tensors, or on pictures or text through its pipeline");
  add_call_options(run_command, call);
  run_command.add_option("--save", save_path, "Write the outputs here")->type_name("OUT.npz");
  add_item_options(run_command, items);
  add_python_option(run_command, call.allow_python);
  run_command.callback([&] {
    call = located(call);
    const bool has_items = !items.paths.empty() || !items.texts.empty() || !items.drawing.empty();
    if (has_items && has_handler(call.model)) return run_handler(call, items);
    has_items ? run_items(call, items) : run_tensors(call, save_path);
  });

  bool prints = false;
  CLI::App& init_command = *app.add_subcommand("init", "Write a starting inferry.yaml for a model");
  add_model_options(init_command, call.model);
  init_command.add_option("--signature", call.signature, "The signature to call");
  init_command.add_flag("--print", prints, "Print the file, and write nothing");
  init_command.callback([&] { init(located(call), prints); });

  BenchArguments timing;
  CLI::App& bench_command = *app.add_subcommand("bench", "Time a model");
  add_call_options(bench_command, call);
  bench_command.add_option("--seconds", timing.seconds, "How long to measure")
      ->capture_default_str()
      ->check(within(0, kMostSeconds));
  bench_command.add_flag("--profile", timing.profile, "Also time each node");
  bench_command.add_option("--trace", timing.trace, "Also write a few runs as a Chrome trace")->type_name("OUT.json");
  bench_command.add_flag("--json", timing.json, "Print JSON");
  bench_command.callback([&] { bench(located(call), timing); });

  CheckArguments checking;
  CLI::App& check_command = *app.add_subcommand("check", "Compare a model's answers with those saved from a framework");
  add_check_options(check_command, call, checking);
  check_command.callback([&] { check(located(call), checking); });

  serving::PackOptions packing;
  CLI::App& pack_command = *app.add_subcommand("pack", "Write an archive for MXNet Model Server's commands");
  add_pack_options(pack_command, packing);
  pack_command.callback([&] { serving::pack(packing); });

  ConvertArguments conversion;
  CLI::App& convert_command = *app.add_subcommand("convert", "Write a model as ONNX or OpenVINO IR");
  add_convert_options(convert_command, call, conversion);
  convert_command.callback([&] { convert(located(call), conversion); });

  ServeArguments server;
  CLI::App& serve_command = *app.add_subcommand("serve", "Serve models over HTTP and gRPC");
  add_serve_options(serve_command, server);
  serve_command.callback([&] { serve(server); });

  app.add_subcommand("devices", "List the devices that can run a model")->callback(list_devices);

  std::string shell;
  CLI::App& script_command = *app.add_subcommand("completion", "Print the script that completes commands in a shell");
  script_command.add_option("SHELL", shell)->required()->check(CLI::IsMember({"bash", "fish", "zsh"}));
  script_command.callback([&] { print_completion_script(shell); });

  // What those scripts call. The words are not for the parser, which would act on them.
  if (argc > 2 && std::string_view(argv[1]) == "complete" && std::string_view(argv[2]) == "--") {
    print_completions(grammar_of(app), std::vector<std::string>(argv + 3, argv + argc));
    return 0;
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& problem) {
    const auto commands = app.get_subcommands();
    throw invalid("{}", problem.what())
        .with_remedy(fmt::format("See `inferry {}--help`.", commands.empty() ? "" : commands[0]->get_name() + " "));
  }
  if (app.get_subcommands().empty()) throw invalid("no command was given").with_remedy("See `inferry --help`.");
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw invalid("cannot write to standard output");
  return 0;
}

}  // namespace
}  // namespace inferry::cli

int main(int argc, char** argv) {
  const std::string program = argc > 0 ? std::filesystem::path(argv[0]).filename() : "";
#if INFERRY_GRPC
  if (program == "tensorflow_model_server") return inferry::cli::tensorflow_model_server(argc, argv);
#endif
  try {
    if (program == "mxnet-model-server") return inferry::cli::mxnet_model_server(argc, argv);
    if (program == "multi-model-server") return inferry::cli::multi_model_server(argc, argv);
    if (program == "mxnet-model-export") return inferry::cli::mxnet_model_export(argc, argv);
    return inferry::cli::dispatch(argc, argv);
  } catch (const std::exception& problem) {
    std::fprintf(stderr, "inferry: %s\n", problem.what());
    return 1;
  }
}
