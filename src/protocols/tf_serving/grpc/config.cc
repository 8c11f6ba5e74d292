#include "protocols/tf_serving/grpc/config.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/files.h"
#include "base/text_lines.h"
#include "protocols/proto/tf_serving_config.pb.h"
#include "serving/log.h"

namespace inferry::protocols::tf_serving {
namespace {

namespace fs = std::filesystem;
namespace messages = tensorflow::serving;

constexpr int64_t kDefaultMaxBatchSize = 1000;

class FirstComplaint final : public google::protobuf::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int /*column*/, absl::string_view message) override {
#else
  void AddError(int line, int /*column*/, const std::string& message) override {
#endif
    if (text.empty()) text = fmt::format("line {}: {}", line + 1, std::string(message));
  }

  std::string text;
};

template <class Message>
Message parse_text(std::string_view content, const fs::path& file) {
  std::string text;
  for (const std::string_view line : split_lines(content)) (text += line) += '\n';
  FirstComplaint complaint;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&complaint);
  Message message;
  if (parser.ParseFromString(text, &message)) return message;
  if (complaint.text.ends_with('.')) complaint.text.pop_back();
  throw invalid("{}", complaint.text)
      .about(file.string())
      .with_remedy(fmt::format("Write a {} in protobuf's text format, as UTF-8.", Message::descriptor()->name()));
}

serving::VersionPolicy version_policy(const messages::ServableVersionPolicy& policy) {
  using Kind = serving::VersionPolicy::Kind;
  if (policy.has_all()) return {.kind = Kind::all};
  if (!policy.has_specific()) return {.count = std::max<size_t>(policy.latest().num_versions(), 1)};
  return {.kind = Kind::specific,
          .versions = {policy.specific().versions().begin(), policy.specific().versions().end()}};
}

serving::ModelConfig model_config(const messages::ModelConfig& given) {
  if (given.model_platform().empty() == (given.model_type() == messages::MODEL_TYPE_UNSPECIFIED)) {
    throw invalid("model '{}' needs exactly one of model_platform and model_type", given.name())
        .with_remedy(R"(Write model_platform: "tensorflow", which serves every format.)");
  }
  serving::ModelConfig config = versioned_model(given.name(), given.base_path());
  if (!config.path.is_absolute() && given.base_path().find("://") == std::string::npos) {
    throw invalid("Expected model {} to have an absolute path or URI; got base_path()={}", given.name(),
                  given.base_path());
  }
  config.policy = version_policy(given.model_version_policy());
  for (const auto& label : given.version_labels()) config.labels.emplace(label.first, label.second);
  if (given.has_logging_config()) {
    log(serving::LogLevel::warning, fmt::format("The logging_config of '{}' has no effect", given.name()));
  }
  return config;
}

int64_t checked(const google::protobuf::Int64Value& number, std::string_view name, int64_t least,
                const fs::path& file) {
  if (number.value() >= least && number.value() <= INT32_MAX) return number.value();
  throw invalid("{} is {}, which is not from {} to {}", name, number.value(), least, INT32_MAX).about(file.string());
}

}  // namespace

serving::ModelConfig versioned_model(std::string name, std::string_view base_path) {
  if (constexpr std::string_view kLocal = "file://"; base_path.starts_with(kLocal)) {
    base_path.remove_prefix(kLocal.size());
  }
  return {.name = std::move(name), .path = base_path, .layout = serving::ModelConfig::Layout::versions};
}

std::vector<serving::ModelConfig> model_configs(const messages::ModelServerConfig& config) {
  // An empty file may be one that is being written, and must not unload everything.
  if (!config.has_model_config_list()) {
    throw invalid("the configuration has no model_config_list").with_remedy("Give one, even if it is empty.");
  }
  std::vector<serving::ModelConfig> configs;
  for (const messages::ModelConfig& given : config.model_config_list().config()) configs.push_back(model_config(given));
  return configs;
}

std::vector<serving::ModelConfig> parse_model_config(std::string_view text, const fs::path& file) try {
  return model_configs(parse_text<messages::ModelServerConfig>(text, file));
} catch (const Error& error) {
  throw error.about(file.string());
}

// The allowed sizes and the splitting have nothing to act on: any number of rows runs as it is.
serving::QueueSettings read_batching_parameters(const fs::path& file, serving::QueueSettings settings) {
  const auto given = parse_text<messages::BatchingParameters>(read_file(file), file);
  if (given.has_max_batch_size()) settings.max_batch = checked(given.max_batch_size(), "max_batch_size", 1, file);
  if (given.has_max_enqueued_batches()) {
    const int64_t batches = checked(given.max_enqueued_batches(), "max_enqueued_batches", 1, file);
    const int64_t rows = given.has_max_batch_size() ? settings.max_batch : kDefaultMaxBatchSize;
    settings.length = static_cast<size_t>(std::min<int64_t>(batches * rows, INT32_MAX));
  }
  if (given.enable_large_batch_splitting().value() && given.has_max_execution_batch_size()) {
    settings.max_batch = checked(given.max_execution_batch_size(), "max_execution_batch_size", 1, file);
  }
  if (given.has_batch_timeout_micros()) {
    settings.batch_delay =
        std::chrono::microseconds(checked(given.batch_timeout_micros(), "batch_timeout_micros", 0, file));
  }
  if (given.has_num_batch_threads()) {
    settings.concurrency = static_cast<int>(checked(given.num_batch_threads(), "num_batch_threads", 1, file));
  }
  if (given.pad_variable_length_inputs()) {
    log(serving::LogLevel::warning,
        "pad_variable_length_inputs has no effect: padding could change answers, so only equal shapes are merged");
  }
  return settings;
}

std::optional<std::string> read_monitoring_config(const fs::path& file) {
  const auto given = parse_text<messages::MonitoringConfig>(read_file(file), file).prometheus_config();
  if (!given.enable()) return std::nullopt;
  return given.path().empty() ? "/monitoring/prometheus/metrics" : given.path();
}

transport::TlsOptions read_ssl_config(const fs::path& file) {
  const auto given = parse_text<messages::SSLConfig>(read_file(file), file);
  return {given.server_key(), given.server_cert(), given.custom_ca(), given.client_verify()};
}

}  // namespace inferry::protocols::tf_serving
