#pragma once

#include <string>
#include <vector>

#include "cli/run_items.h"
#include "inferry/options.h"
#include "protocols/wire_options.h"
#include "serving/archive/archive.h"
#include "serving/log.h"
#include "serving/server.h"
#include "transport/http_server.h"

namespace inferry::cli {

// Which model to read.
struct ModelArguments {
  std::string path;
  ReadOptions read;
  std::shared_ptr<const serving::Archive> archive;  // If the model came out of one.
  std::optional<std::string> versions;              // The folder of them, if the model is one.
};

// One call of a model, as `run` and `bench` describe it.
struct CallArguments {
  ModelArguments model;
  CompileOptions compile;
  std::string signature;
  std::vector<std::string> inputs;  // Each is NAME=FILE.npy.
  std::vector<std::string> outputs;
  bool allow_python = false;
};

struct ConvertArguments {
  std::string path;
  std::vector<std::string> shapes;  // Each is NAME=SIZES.
};

struct BenchArguments {
  double seconds = 3;
  bool profile = false;
  bool json = false;
  std::optional<std::string> trace;
};

struct CheckArguments {
  std::string path;
  std::optional<double> tolerance;
};

struct TlsFiles {
  std::optional<std::string> certificate;
  std::string key;
  std::optional<std::string> client_authority;
};

struct ServeArguments {
  std::vector<std::string> models;  // Each is [NAME=]PATH.
  serving::ServerOptions server;
  serving::LogOptions log;
  bool allow_python = false;
  int python_workers = 1;
  transport::HttpOptions http;
  std::optional<uint16_t> grpc_port;
  TlsFiles tls;
  protocols::WireOptions wire;
  std::optional<std::string> token_file;
  bool no_console = false;
};

// The commands print their results to stdout, and throw on failure.

void list_devices();
// With `places`, it also says where each node of the call would run.
void inspect(const CallArguments& call, bool places, bool json);
// Prints a summary of the outputs if `save_path` is empty.
void run_tensors(const CallArguments& call, const std::string& save_path);
// Prints a line for each item, and throws only at the end if some have failed.
void run_items(const CallArguments& call, const ItemArguments& arguments);
// Writes a starting inferry.yaml beside the model, or prints it.
void init(const CallArguments& call, bool prints);
// The call's inputs become constants.
void convert(const CallArguments& call, const ConvertArguments& arguments);
void bench(const CallArguments& call, const BenchArguments& arguments);
// Throws if the model does not give the answers that were saved.
void check(CallArguments call, const CheckArguments& arguments);
// Returns after SIGINT or SIGTERM.
void serve(const ServeArguments& arguments);

// The whole of that command, which reports its own errors. Returns the exit status.
int tensorflow_model_server(int argc, char** argv);

}  // namespace inferry::cli
