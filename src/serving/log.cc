#include "serving/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

#include "base/errors.h"
#include "base/json_writer.h"

namespace inferry::serving {
namespace {

using Fields = std::initializer_list<std::pair<std::string_view, std::string_view>>;

constexpr auto kLevelNames = std::to_array<std::string_view>({"debug", "info", "warning", "error"});

struct Log {
  explicit Log(LogOptions chosen) : options(std::move(chosen)), lines("inferry") {
    if (options.file.empty()) {
      lines.sinks().push_back(std::make_shared<spdlog::sinks::stderr_sink_mt>());
    } else {
      lines.sinks().push_back(std::make_shared<spdlog::sinks::basic_file_sink_mt>(options.file.string()));
    }
    if (options.json) {
      lines.set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ",%v)", spdlog::pattern_time_type::utc);
    } else {
      lines.set_pattern("%Y-%m-%d %H:%M:%S.%e %v");
    }
    lines.flush_on(spdlog::level::info);
  }

  LogOptions options;
  spdlog::logger lines;
};

// Never destroyed, since a thread may log while the process exits.
Log*& current_log() {
  static Log* current = new Log({});
  return current;
}

std::string as_json(std::string_view level, std::string_view message, Fields fields) {
  JsonWriter json;
  json.begin_object().field("level", level).field("message", message);
  for (const auto& [name, value] : fields) {
    if (!value.empty()) json.field(name, value);
  }
  return json.end_object().take().substr(1);  // The pattern opens the object.
}

std::string as_text(std::string_view level, std::string_view message, Fields fields) {
  std::string line = fmt::format("{}: ", level);
  for (const char letter : message) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < ' ' || byte == 0x7f) {
      line += fmt::format("\\x{:02x}", byte);
    } else {
      line += letter;
    }
  }
  for (const auto& [name, value] : fields) {
    if (!value.empty()) line += fmt::format(" {}={}", name, JsonWriter().value(value).take());
  }
  return line;
}

}  // namespace

void configure_log(const LogOptions& options) {
  try {
    delete std::exchange(current_log(), new Log(options));
  } catch (const spdlog::spdlog_ex& problem) {
    throw invalid("cannot write the log ({})", problem.what()).with_remedy("Choose another file.");
  }
}

void log(LogLevel level, std::string_view message, Fields fields) {
  Log& target = *current_log();
  if (level < target.options.level) return;
  const std::string_view name = kLevelNames[static_cast<size_t>(level)];
  const std::string line = target.options.json ? as_json(name, message, fields) : as_text(name, message, fields);
  target.lines.log(spdlog::level::info, spdlog::string_view_t(line));
}

}  // namespace inferry::serving
