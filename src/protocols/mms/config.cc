#include "protocols/mms/config.h"

#include <re2/re2.h>

#include <array>

#include "base/errors.h"
#include "base/files.h"
#include "protocols/mms/keystore.h"
#include "protocols/mms/properties.h"
#include "serving/log.h"

namespace inferry::protocols::mms {
namespace {

constexpr int64_t kDefaultRequestBytes = 6'553'500;
constexpr int64_t kDefaultTimeoutMinutes = 120;

// These tune the JVM, Netty or the original's own workers, or choose among GPUs by themselves.
constexpr std::array kWithoutEffect{"async_logging",
                                    "debug",
                                    "io_ratio",
                                    "max_response_size",
                                    "metric_time_interval",
                                    "model_server_home",
                                    "netty_client_threads",
                                    "number_of_gpu",
                                    "number_of_netty_threads",
                                    "prefer_direct_buffer",
                                    "preload_model",
                                    "unregister_model_timeout",
                                    "use_native_io",
                                    "vmargs"};

transport::TlsOptions read_tls(Properties& properties) {
  const auto key = properties.text("private_key_file");
  const auto certificate = properties.text("certificate_file");
  const auto keystore = properties.text("keystore");
  const std::string password = properties.text("keystore_pass").value_or("changeit");
  if (const auto type = properties.text("keystore_type"); keystore && type && !transport::same_token(*type, "PKCS12")) {
    throw unsupported("a keystore of type {} cannot be read", *type).with_remedy("Convert it to PKCS12 with keytool.");
  }
  if (keystore) return read_keystore(*keystore, password);
  if (key && certificate) return {.key = read_file(*key), .certificate = read_file(*certificate)};
  if (key || certificate) throw invalid("private_key_file and certificate_file must be given together");
  return make_self_signed();
}

transport::HttpOptions read_address(Properties& properties, const std::string& address, bool is_management) {
  transport::HttpOptions options;
  options.max_body_bytes =
      static_cast<size_t>(properties.number("max_request_size", 1, INT32_MAX).value_or(kDefaultRequestBytes));
  if (RE2::FullMatch(address, "(?i)unix:(/.*)", &options.unix_socket)) return options;

  std::string secure;
  std::string port;
  if (!RE2::FullMatch(address, R"((?i)http(s?)://(\[[^]]+\]|[^:/]+)(?::(\d{1,5}))?/?)", &secure, &options.host,
                      &port) ||
      std::atoi(port.c_str()) > UINT16_MAX) {
    throw invalid("'{}' is not an address", address)
        .with_remedy("Write http://HOST:PORT, https://HOST:PORT or unix:/PATH.");
  }
  if (options.host.starts_with('[')) options.host = options.host.substr(1, options.host.size() - 2);
  const int plain_port = is_management ? 8081 : 80;
  const int secure_port = is_management ? 8444 : 443;
  const int default_port = secure.empty() ? plain_port : secure_port;
  options.port = static_cast<uint16_t>(port.empty() ? default_port : std::stoi(port));
  if (!secure.empty()) options.tls = read_tls(properties);
  return options;
}

StoreOptions read_store(Properties& properties) {
  StoreOptions store{.folder = properties.text("model_store").value_or(""),
                     .allowed_urls = split_at_commas(properties.text("allowed_urls").value_or("")),
                     .default_handler = properties.text("default_service_handler").value_or("")};
  for (const std::string& url : store.allowed_urls) {
    if (!RE2::FullMatch(url, R"((?i)https?://[^/*]+(/[^*]*)?)")) {
      throw invalid("'{}' in allowed_urls is not a URL", url).with_remedy("Give how URLs begin, not a pattern.");
    }
  }
  if (const auto workers = properties.number("default_workers_per_model", 0, serving::WorkerPool::kMostWorkers);
      workers > 0) {
    store.default_workers = static_cast<int>(*workers);
  }
  serving::ServiceOptions& service = store.service;
  service.dialect = serving::Generation::one;
  service.decode_inputs = properties.flag("decode_input_request").value_or(true);
  service.hidden_variables = properties.text("blacklist_env_vars").value_or("");
  service.pool.queue_length = static_cast<size_t>(properties.number("job_queue_size", 1, INT32_MAX).value_or(100));
  const int64_t minutes = properties.number("default_response_timeout", 1, INT32_MAX).value_or(kDefaultTimeoutMinutes);
  const int64_t seconds = properties.number("default_response_timeout_seconds", 1, INT32_MAX).value_or(60 * minutes);
  service.pool.timeout = std::min(std::chrono::duration<double>(seconds), serving::PoolOptions::kLongestTimeout);
  return store;
}

}  // namespace

Config read_config(const std::filesystem::path& file) {
  Properties properties = file.empty() ? Properties() : Properties(file);
  const auto text = [&](const char* key, const char* fallback = "") { return properties.text(key).value_or(fallback); };
  Config config;
  try {
    const std::string inference = text("inference_address", "http://127.0.0.1:8080");
    const std::string management = text("management_address", "http://127.0.0.1:8081");
    config.inference = read_address(properties, inference, false);
    if (management != inference || config.inference.port == 0)
      config.management = read_address(properties, management, true);
    config.store = read_store(properties);
  } catch (const Error& error) {
    throw error.about(file);
  }
  config.cors = {text("cors_allowed_origin"), text("cors_allowed_methods"), text("cors_allowed_headers")};
  config.models = split_at_commas(text("load_models"));
  for (const char* key : kWithoutEffect) text(key);
  for (const std::string& key : properties.unread()) {
    serving::log(serving::LogLevel::warning, fmt::format("{}: '{}' is not used", file.string(), key));
  }
  return config;
}

}  // namespace inferry::protocols::mms
