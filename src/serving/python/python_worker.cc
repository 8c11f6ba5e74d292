#include "serving/python/python_worker.h"

#include <poll.h>
#include <re2/re2.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "base/errors.h"
#include "base/json_writer.h"
#include "serving/log.h"
#include "serving/python/channel.h"
#include "serving/python/engine_calls.h"
#include "serving/python/package.h"
#include "serving/python/process.h"
#include "serving/request.h"

namespace inferry::serving {
namespace {

using namespace std::chrono_literals;

// How long a retired worker may go on with its batch.
constexpr auto kGrace = 30s;
// How long a worker that has been hung up on has to run its `atexit` functions.
constexpr auto kTimeToExit = 2s;
constexpr size_t kLongestLine = size_t{16} << 10;

// What every worker of one model starts from.
struct Launch {
  PythonHandler handler;
  std::shared_ptr<ModelCache> models;
  std::shared_ptr<const TemporaryFolder> package;
  std::vector<std::string> environment;
};

std::vector<std::string> environment_without(const std::string& hidden) {
  const RE2 pattern(hidden, RE2::Quiet);
  if (!pattern.ok()) throw invalid("'{}' is not a regular expression ({})", hidden, pattern.error());
  std::vector<std::string> variables = current_environment();
  std::erase_if(variables,
                [&](const std::string& one) { return RE2::FullMatch(one.substr(0, one.find('=')), pattern); });
  return variables;
}

std::string settings_of(const PythonHandler& handler) {
  JsonWriter json;
  json.begin_object().field("name", handler.model_name).field("folder", handler.archive.folder().string());
  json.field("handler", handler.handler).field("generation", static_cast<int>(handler.generation));
  json.field("manifest", handler.archive.manifest_file().string()).field("wrapped", handler.wrapped);
  json.key("gpu").raw(handler.gpu ? std::to_string(*handler.gpu) : "null");
  return json.field("batch_size", handler.batch_size).field("decode_inputs", handler.decode_inputs).end_object().take();
}

// All but the fields' contents.
std::string describe(std::span<const Call> calls) {
  JsonWriter json;
  json.begin_array();
  for (const Call& call : calls) {
    json.begin_object().field("id", call.id).key("headers").begin_array();
    for (const auto& [name, value] : call.headers) json.begin_array().value(name).value(value).end_array();
    json.end_array().key("fields").begin_array();
    for (const Field& field : call.fields) json.begin_array().value(field.name).value(field.content_type).end_array();
    json.end_array().end_object();
  }
  return json.end_array().take();
}

int status_of(const std::string& text) {
  const int status = std::atoi(text.c_str());
  return status >= 200 && status < 600 ? status : 500;
}

std::vector<Reply> read_replies(std::vector<std::string> message, size_t count) {
  if (message[0] != "answered") {
    const auto outcome = message[0] == "refused" ? Reply::Outcome::refused : Reply::Outcome::failed;
    return {count, Reply{outcome, status_of(message.at(1)), message.at(2)}};
  }
  std::vector<Reply> replies(count);
  size_t at = 1;
  for (Reply& reply : replies) {
    reply.status = status_of(message.at(at++));
    reply.body = std::move(message.at(at++));
    for (int headers = std::stoi(message.at(at++)); headers > 0; --headers, at += 2) {
      reply.headers.emplace_back(message.at(at), message.at(at + 1));
    }
  }
  return replies;
}

// Until the pipe closes, or is empty once `stop` has.
void copy_to_log(int pipe, int stop, const std::string& model_name) {
  std::string text;
  const auto write_line = [&](size_t length) {
    log(LogLevel::info, std::string_view(text).substr(0, length), {{"model", model_name}});
  };
  std::array<pollfd, 2> sources{{{.fd = pipe, .events = POLLIN}, {.fd = stop, .events = POLLIN}}};
  std::array<char, 4096> block{};
  // Only a child that has left the worker's group could go on writing.
  for (int blocks_after_stop = 64; blocks_after_stop > 0; blocks_after_stop -= sources[1].revents != 0 ? 1 : 0) {
    TEMP_FAILURE_RETRY(poll(sources.data(), sources.size(), -1));
    const ssize_t count = sources[0].revents != 0 ? read(pipe, block.data(), block.size()) : 0;
    if (count <= 0) break;
    text.append(block.data(), static_cast<size_t>(count));
    for (size_t end = 0; (end = text.find('\n')) != std::string::npos; text.erase(0, end + 1)) write_line(end);
    if (text.size() >= kLongestLine) {
      write_line(text.size());
      text.clear();
    }
  }
  if (!text.empty()) write_line(text.size());
}

class PythonWorker final : public Worker {
 public:
  PythonWorker(const Launch& launch, std::stop_token retired, const std::function<void()>& on_death)
      : retired_(std::move(retired)) {
    const char* const chosen = std::getenv("INFERRY_PYTHON");
    try {
      // -B keeps a model's own folder free of __pycache__.
      process_.emplace(std::vector<std::string>{chosen != nullptr && *chosen != '\0' ? chosen : "python3", "-u", "-B",
                                                launch.package->path() / "start_worker.py"},
                       launch.environment, Descriptor(std::move(output_.writer)).get(),
                       std::vector{calls_.take_far_end().get(), engine_.take_far_end().get()});
    } catch (const Error& error) {
      throw error.with_remedy("A handler needs Python 3.7 or later. Install it, or name it in INFERRY_PYTHON.");
    }
    log_thread_ = std::jthread([this, &launch](const std::stop_token& stop) {
      const std::stop_callback interrupt(stop, [this] { stop_logging_.writer = Descriptor(); });
      copy_to_log(output_.reader.get(), stop_logging_.reader.get(), launch.handler.model_name);
    });
    engine_thread_ = std::jthread([this, &launch, on_death](const std::stop_token& stop) {
      const std::stop_callback interrupt(stop, [this] { engine_.hang_up(); });
      answer_engine_calls(engine_, *launch.models, stop);
      alive_ = false;
      on_death();
    });
  }

  ~PythonWorker() override {
    calls_.hang_up();
    process_->end(idle_ ? kTimeToExit : 0s);
  }

  void load(const PythonHandler& handler) {
    const auto timeout = std::chrono::duration_cast<Clock::duration>(handler.load_timeout);
    const std::vector<std::string> reply = exchange({settings_of(handler)}, Clock::now() + timeout, 0s);
    if (reply[0] != "ready") throw invalid("the handler '{}' did not load: {}", handler.handler, reply.at(1));
    has_ping_ = !reply.at(1).empty();
  }

  std::vector<Reply> answer(std::span<const Call> calls, Deadline deadline) override {
    const std::string description = describe(calls);
    std::vector<std::string_view> message{"call", description};
    for (const Call& call : calls) {
      for (const Field& field : call.fields) message.emplace_back(field.content);
    }
    return read_replies(exchange(message, deadline, kGrace), calls.size());
  }

  Reply ping(Deadline deadline) override { return read_replies(exchange({"ping"}, deadline, kGrace), 1).front(); }
  bool has_ping() const override { return has_ping_; }
  bool is_alive() const override { return alive_; }
  size_t memory_bytes() const override { return process_->resident_bytes(); }

 private:
  std::vector<std::string> exchange(const std::vector<std::string_view>& message, Deadline deadline,
                                    Clock::duration grace) {
    const auto patience = [&] {
      if (retired_.stop_requested()) deadline = std::min(deadline, Clock::now() + grace);
      if (Clock::now() >= deadline) throw Error(Status::deadline_exceeded, "the Python worker did not answer in time");
    };
    try {
      idle_ = false;
      calls_.send(message, patience);
      std::vector<std::string> reply = calls_.receive(patience);
      idle_ = true;
      return reply;
    } catch (const Error& error) {
      if (error.status() != Status::unavailable) throw;
      const std::string ending = process_->end(kTimeToExit);
      throw invalid("the Python worker ended with {}", ending.empty() ? "exit status 0" : ending)
          .with_remedy("The log has what it printed.");
    }
  }

  std::stop_token retired_;
  Channel calls_;
  Channel engine_;
  Pipe output_;
  Pipe stop_logging_;
  std::optional<Process> process_;
  std::atomic<bool> alive_ = true;
  bool idle_ = false;
  bool has_ping_ = false;
  std::jthread log_thread_;
  std::jthread engine_thread_;
};

}  // namespace

MakeWorker python_workers(PythonHandler handler, std::shared_ptr<ModelCache> models) {
  std::vector<std::string> environment = environment_without(handler.hidden_variables);
  return [launch = Launch{std::move(handler), std::move(models), unpack_python_package(), std::move(environment)}](
             std::stop_token retired, const std::function<void()>& on_death) {
    auto worker = std::make_unique<PythonWorker>(launch, std::move(retired), on_death);
    worker->load(launch.handler);
    return worker;
  };
}

}  // namespace inferry::serving
