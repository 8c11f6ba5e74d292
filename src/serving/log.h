#pragma once

#include <filesystem>
#include <initializer_list>
#include <string_view>
#include <utility>

namespace inferry::serving {

enum class LogLevel { debug, info, warning, error };

struct LogOptions {
  bool json = false;
  LogLevel level = LogLevel::info;
  std::filesystem::path file;  // Appended to. By default, stderr.
};

// Call it before any thread logs.
void configure_log(const LogOptions& options);

// Writes one line, whatever bytes the text holds. Fields that are empty are left out.
void log(LogLevel level, std::string_view message,
         std::initializer_list<std::pair<std::string_view, std::string_view>> fields = {});

}  // namespace inferry::serving
