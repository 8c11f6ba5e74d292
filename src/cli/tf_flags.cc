#include "cli/tf_flags.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

#include "base/ascii.h"
#include "base/errors.h"

namespace inferry::cli {
namespace {

enum class Kind { text, boolean, integer, number };

struct Flag {
  std::string_view name;
  Kind kind;
  std::string_view standard;
  std::string_view meaning;  // Empty if it is accepted and has no effect.
};

constexpr auto kFlags = std::to_array<Flag>({
    {"port", Kind::integer, "8500", "The gRPC port; 0 opens none"},
    {"grpc_socket_path", Kind::text, "", "A Unix socket for gRPC"},
    {"grpc_channel_arguments", Kind::text, "", "gRPC's own settings, as key=value,key=value"},
    {"ssl_config_file", Kind::text, "", "An SSLConfig for the gRPC port"},
    {"use_alts_credentials", Kind::boolean, "false", "Refused: use --ssl_config_file"},
    {"enable_serialization_as_tensor_content", Kind::boolean, "false", "Reply in tensor_content"},
    {"rest_api_port", Kind::integer, "0", "The REST port; 0 opens none"},
    {"rest_api_timeout_in_ms", Kind::integer, "30000", "How long a REST request may wait and run"},
    {"rest_api_enable_cors_support", Kind::boolean, "false", "Let web pages from any origin call the REST API"},
    {"monitoring_config_file", Kind::text, "", "A MonitoringConfig, which turns the metrics on"},
    {"model_name", Kind::text, "default", "The model's name"},
    {"model_base_path", Kind::text, "", "The folder of its numbered versions"},
    {"model_config_file", Kind::text, "", "A ModelServerConfig, in place of those two"},
    {"model_config_file_poll_wait_seconds", Kind::integer, "0", "How often to read it again; 0 is never"},
    {"file_system_poll_wait_seconds", Kind::integer, "1", "How often to look for versions; 0 is once"},
    {"allow_version_labels_for_unavailable_models", Kind::boolean, "false", "Let a new label name any version"},
    {"saved_model_tags", Kind::text, "serve", "Which graph of a SavedModel to read"},
    {"max_num_load_retries", Kind::integer, "5", "How often to retry a version whose files have not changed"},
    {"load_retry_interval_micros", Kind::integer, "60000000", "The time between those tries"},
    {"enable_model_warmup", Kind::boolean, "true", "Run a version before it goes live"},
    {"num_request_iterations_for_warmup", Kind::integer, "0", "How often to replay its recorded requests"},
    {"enable_signature_method_name_check", Kind::boolean, "false", "Refuse a call that is not the signature's method"},
    {"enable_batching", Kind::boolean, "true", "Merge requests that are waiting, where no answer would change"},
    {"batching_parameters_file", Kind::text, "", "BatchingParameters for every model"},
    {"enable_per_model_batching_parameters", Kind::boolean, "false", "Read each version's batching_params.pbtxt"},
    {"tensorflow_intra_op_parallelism", Kind::integer, "0", "The most threads for one run; 0 is every core"},
    {"tensorflow_session_parallelism", Kind::integer, "0", "The same"},
    {"version", Kind::boolean, "false", "Print the version"},
    {"help", Kind::boolean, "false", "Print this"},

    {"host", Kind::text, "::", "The address to listen on; :: is all of them"},
    {"device", Kind::text, "cpu", "One that `inferry devices` lists; INFERRY_DEVICE sets the default"},
    {"token_file", Kind::text, "", "Holds a bearer token that every call but those for health must show"},
    {"allow_remote_changes", Kind::boolean, "false", "Let any caller change which models are loaded"},
    {"model_root", Kind::text, "", "More folders, with commas between, from which a caller may have models loaded"},
    {"drain_delay_seconds", Kind::number, "0", "How long to go on serving after a signal, while readiness fails"},
    {"log_format", Kind::text, "text", "text or json"},
    {"log_requests", Kind::boolean, "false", "Log a line for every request"},
    {"enable_console", Kind::boolean, "false", "Serve the page at /ui and /openapi.json on the REST port"},

    {"enable_grpc_healthcheck_service", Kind::boolean},
    {"enable_profiler", Kind::boolean},
    {"flush_filesystem_caches", Kind::boolean},
    {"grpc_max_threads", Kind::integer},
    {"mixed_precision", Kind::text},
    {"num_load_threads", Kind::integer},
    {"num_tflite_interpreters_per_pool", Kind::integer},
    {"num_tflite_pools", Kind::integer},
    {"num_unload_threads", Kind::integer},
    {"per_process_gpu_memory_fraction", Kind::number},
    {"platform_config_file", Kind::text},
    {"prefer_tflite_model", Kind::boolean},
    {"remove_unused_fields_from_bundle_metagraph", Kind::boolean},
    {"rest_api_num_threads", Kind::integer},
    {"skip_initialize_tpu", Kind::boolean},
    {"tensorflow_inter_op_parallelism", Kind::integer},
    {"tensorflow_session_config_file", Kind::text},
    {"thread_pool_factory_config_file", Kind::text},
    {"xla_cpu_compilation_enabled", Kind::boolean},
    {"xla_gpu_compilation_enabled", Kind::boolean},
});

const Flag* find_flag(std::string_view name) {
  const auto* const flag = std::ranges::find(kFlags, name, &Flag::name);
  return flag != kFlags.end() ? flag : nullptr;
}

template <class Number>
Number parse_number(std::string_view name, std::string_view text, std::string_view kind) {
  if (const auto value = to_number<Number>(text); value && std::isfinite(*value)) return *value;
  throw invalid("--{} needs {}, not '{}'", name, kind, text);
}

}  // namespace

TfFlags::TfFlags(std::span<char* const> arguments) {
  for (const std::string_view argument : arguments) {
    const size_t equals = std::min(argument.find('='), argument.size());
    const Flag* const flag = argument.starts_with("--") ? find_flag(argument.substr(2, equals - 2)) : nullptr;
    if (flag == nullptr) {
      fmt::print(stderr, "unknown argument: {}\n", argument);
      continue;
    }
    if (equals == argument.size() && flag->kind != Kind::boolean) {
      throw invalid("{} has no value", argument).with_remedy(fmt::format("Write {}=VALUE.", argument));
    }
    given_[flag->name] = equals == argument.size() ? "true" : argument.substr(equals + 1);
    if (flag->kind == Kind::boolean) on(flag->name);
    if (flag->kind == Kind::integer) integer(flag->name, INT64_MIN, INT64_MAX);
    if (flag->kind == Kind::number) number(flag->name);
  }
}

std::string TfFlags::usage() {
  std::string text = "usage: tensorflow_model_server [--FLAG=VALUE]...\n\n";
  std::string idle = "\nAccepted, with no effect:\n";
  for (const Flag& flag : kFlags) {
    if (flag.meaning.empty()) {
      idle += fmt::format("  --{}\n", flag.name);
    } else {
      text += fmt::format("  --{}={}\n      {}\n", flag.name, flag.standard, flag.meaning);
    }
  }
  return text + idle;
}

std::string_view TfFlags::text(std::string_view name) const {
  if (const auto entry = given_.find(name); entry != given_.end()) return entry->second;
  const Flag* const flag = find_flag(name);
  if (flag == nullptr) throw internal_error("there is no flag --{}", name);
  return flag->standard;
}

bool TfFlags::on(std::string_view name) const {
  const std::string value(text(name));
  if (value == "1" || strcasecmp(value.c_str(), "true") == 0) return true;
  if (value == "0" || strcasecmp(value.c_str(), "false") == 0) return false;
  throw invalid("--{} needs true or false, not '{}'", name, value);
}

double TfFlags::number(std::string_view name) const { return parse_number<double>(name, text(name), "a number"); }

int64_t TfFlags::integer(std::string_view name, int64_t least, int64_t most) const {
  const auto value = parse_number<int64_t>(name, text(name), "a whole number");
  if (value < least || value > most) throw invalid("--{} is {}, which is not from {} to {}", name, value, least, most);
  return value;
}

}  // namespace inferry::cli
