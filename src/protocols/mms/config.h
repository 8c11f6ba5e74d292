#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "protocols/mms/archive_routes.h"
#include "transport/http_server.h"

namespace inferry::protocols::mms {

// What a config.properties of Multi Model Server says.
struct Config {
  transport::HttpOptions inference;
  std::optional<transport::HttpOptions> management;  // Empty if it shares the inference API's address.
  Cors cors;
  StoreOptions store;
  std::vector<std::string> models;
};

// An empty path gives the defaults. Keys that mean nothing here are logged.
Config read_config(const std::filesystem::path& file);

}  // namespace inferry::protocols::mms
