#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "serving/config.h"
#include "transport/listening.h"

namespace tensorflow::serving {
class ModelServerConfig;
}

// TensorFlow Serving's configuration, whose files are protobuf messages in text format.
namespace inferry::protocols::tf_serving {

// A folder of versions, from a path or a file:// URI.
serving::ModelConfig versioned_model(std::string name, std::string_view base_path);

std::vector<serving::ModelConfig> model_configs(const tensorflow::serving::ModelServerConfig& config);

// `text` is the content of `file`.
std::vector<serving::ModelConfig> parse_model_config(std::string_view text, const std::filesystem::path& file);

// `settings`, with what the file changes.
serving::QueueSettings read_batching_parameters(const std::filesystem::path& file, serving::QueueSettings settings);

// The path of the metrics, if they are to be served.
std::optional<std::string> read_monitoring_config(const std::filesystem::path& file);

transport::TlsOptions read_ssl_config(const std::filesystem::path& file);

}  // namespace inferry::protocols::tf_serving
