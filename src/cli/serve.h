#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <thread>

#include "protocols/listeners.h"

// What `inferry serve` and tensorflow_model_server share.
namespace inferry::cli {

// The one line of the file.
std::string read_token(const std::filesystem::path& file);

// Returns after SIGINT or SIGTERM. `once_open` may return a thread that is to run for as long as the server does.
void serve_until_stopped(serving::ServerOptions options, const protocols::ListenOptions& listen,
                         const std::function<std::jthread(serving::Server&)>& once_open = nullptr);

}  // namespace inferry::cli
