// The command line's grammar. CLI11 is slow to compile, so no other file includes it.

#include <CLI/CLI.hpp>
#include <cstdio>
#include <exception>

#include "base/errors.h"
#include "cli/commands.h"
#include "inferry/core.h"

namespace inferry::cli {
namespace {

constexpr int kMostThreads = 4096;

void add_weights_option(CLI::App& command, std::string& weights) {
  command.add_option("--weights", weights, "The weights, where their name does not follow from the model's")
      ->type_name("FILE");
}

void add_model_options(CLI::App& command, ModelArguments& model) {
  command.add_option("MODEL", model.path, "A model's file or folder")->required()->type_name("");
  add_weights_option(command, model.weights);
}

void add_compile_options(CLI::App& command, CompileOptions& options) {
  command.add_option("--device", options.device, "One that `inferry devices` lists")->capture_default_str();
  command.add_option("--threads", options.threads, "The most threads for one run; 0 means every core")
      ->check(CLI::Range(0, kMostThreads).description(""));
  command
      .add_option_function<std::string>(
          "--precision",
          [&options](const std::string& name) {
            options.precision = name == "fast" ? Precision::fast : Precision::exact;
          },
          "exact is float32 arithmetic, and the default")
      ->check(CLI::IsMember({"exact", "fast"}));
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

int dispatch(int argc, char** argv) {
  CLI::App app("Runs and serves trained models.", "inferry");
  app.set_version_flag("--version", "inferry " + version());
  app.require_subcommand(0, 1);
  int status = 0;

  CallArguments call;
  bool json = false;
  CLI::App& inspect_command = *app.add_subcommand("inspect", "Describe a model");
  add_model_options(inspect_command, call.model);
  inspect_command.add_flag("--json", json, "Print JSON");
  inspect_command.callback([&] { inspect(call.model, json); });

  std::string save_path;
  CLI::App& run_command = *app.add_subcommand("run", "Run a model on tensors");
  add_call_options(run_command, call);
  run_command.add_option("--save", save_path, "Write the outputs here")->type_name("OUT.npz");
  run_command.callback([&] { run_tensors(call, save_path); });

  BenchArguments timing;
  CLI::App& bench_command = *app.add_subcommand("bench", "Time a model");
  add_call_options(bench_command, call);
  bench_command.add_option("--seconds", timing.seconds, "How long to measure")
      ->capture_default_str()
      ->check(CLI::Range(0.0, 86400.0).description(""));
  bench_command.add_flag("--profile", timing.profile, "Also time each node");
  bench_command.add_flag("--json", timing.json, "Print JSON");
  bench_command.callback([&] { bench(call, timing); });

  app.add_subcommand("devices", "List the devices that can run a model")->callback(list_devices);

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
  if (std::fflush(stdout) != 0) throw invalid("cannot write to standard output");
  return status;
}

}  // namespace
}  // namespace inferry::cli

int main(int argc, char** argv) {
  try {
    return inferry::cli::dispatch(argc, argv);
  } catch (const std::exception& problem) {
    std::fprintf(stderr, "inferry: %s\n", problem.what());
    return 1;
  }
}
