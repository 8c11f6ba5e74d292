// Beast and Asio are slow to compile, so no other file includes them.

#include "transport/http_server.h"

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <csignal>
#include <set>

#include "base/errors.h"
#include "base/machine.h"

namespace inferry::transport {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;
using Tcp = asio::ip::tcp;

constexpr uint32_t kMostHeaderBytes = 32 << 10;
// This also bounds the trailer of a chunked body, where Beast would throw at a field of 64 KiB.
constexpr size_t kReadBytes = size_t{63} << 10;
// Lets a parser that reads past the end of a body do so without moving it.
constexpr size_t kSpareBodyBytes = 64;
// After its timeout, a client must keep up this many bytes a second on average.
constexpr double kSlowestRate = 16 << 10;
constexpr std::chrono::seconds kLingerTime{2};
constexpr std::chrono::milliseconds kAcceptPause{50};

std::string format_head(const HttpResponse& response, bool keep_alive) {
  const auto reason = http::obsolete_reason(static_cast<http::status>(response.status));
  std::string head = fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n",
                                 response.status, std::string_view(reason), response.content_type, response.body.size(),
                                 keep_alive ? "keep-alive" : "close");
  for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
  return head + "\r\n";
}

}  // namespace

// The listening socket, and what its connections share.
class HttpServer::Listener {
 public:
  Listener(HttpOptions server_options, HttpHandler request_handler)
      : options(std::move(server_options)), handler(std::move(request_handler)) {
    try {
      const Tcp::endpoint address = *Tcp::resolver(context).resolve(options.host, std::to_string(options.port)).begin();
      acceptor = Tcp::acceptor(context, address);
    } catch (const boost::system::system_error& problem) {
      throw Error(Status::unavailable, fmt::format("cannot listen on {}, port {} ({})", options.host, options.port,
                                                   problem.code().message()))
          .with_remedy("Choose another address or port; port 0 picks a free one.");
    }
    signals_.async_wait([this](error_code, int) { stop(); });
    accept();
  }

  const HttpOptions options;
  const HttpHandler handler;
  // The bodies being received, queued or worked on may take this much in all.
  const size_t body_budget = std::max(memory_limit() / 16, options.max_body_bytes);
  size_t body_bytes = 0;
  bool stopping = false;
  std::set<Connection*> connections;
  asio::io_context context{1};
  Tcp::acceptor acceptor{context};

 private:
  void accept();
  void stop();

  asio::signal_set signals_{context, SIGINT, SIGTERM};
  asio::steady_timer pause_{context};
};

// One client's requests, in turn. Whatever operation is pending keeps it alive.
class HttpServer::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Listener& listener, Tcp::socket socket)
      : listener_(listener), socket_(std::move(socket)), timer_(listener.context) {
    listener_.connections.insert(this);
    error_code ignored;
    socket_.set_option(Tcp::no_delay(true), ignored);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    account_for_body(0);
    listener_.connections.erase(this);
  }

  void start() {
    if (listener_.connections.size() > listener_.options.max_connections) {
      refuse(503, "The server has too many connections. Try again shortly.");
    } else {
      read_header();
    }
  }

  void close_if_idle() {
    error_code ignored;
    if (parser_ && !parser_->got_some() && socket_.available(ignored) == 0) close();
  }

 private:
  using Step = void (Connection::*)(error_code);

  // One handler type for every operation, so that each is compiled once.
  struct Continuation {
    std::shared_ptr<Connection> connection;
    Step step;

    void operator()(error_code problem, size_t /*bytes*/) const { (*connection.*step)(problem); }
  };

  Continuation then(Step step) { return {shared_from_this(), step}; }

  void close() {
    error_code ignored;
    socket_.close(ignored);
  }

  void close_at(Clock::time_point deadline) {
    timer_.expires_at(deadline);
    timer_.async_wait([weak = weak_from_this()](error_code cancelled) {
      const auto self = weak.lock();
      if (!cancelled && self && self->timer_.expiry() <= Clock::now()) self->close();
    });
  }

  // When a transfer of `bytes` that began at `start` is overdue.
  Clock::time_point due(Clock::time_point start, size_t bytes) const {
    const std::chrono::duration<double> transfer(static_cast<double>(bytes) / kSlowestRate);
    return start + std::chrono::duration_cast<Clock::duration>(listener_.options.client_timeout + transfer);
  }

  void account_for_body(size_t bytes) { listener_.body_bytes += bytes - std::exchange(body_bytes_, bytes); }

  void read_header() {
    parser_.emplace();
    parser_->header_limit(kMostHeaderBytes);
    parser_->body_limit(listener_.options.max_body_bytes);
    close_at(due(Clock::now(), 0));
    // Unless the parser is eager, this stops after the header.
    http::async_read_some(socket_, buffer_, *parser_, then(&Connection::on_header));
  }

  void on_header(error_code problem) {
    if (problem) return refuse_unreadable(problem);
    auto& message = parser_->get();
    if (message.count(http::field::transfer_encoding) > 0 && !parser_->chunked()) {
      return refuse(400, "The only transfer encoding that is supported is chunked.");
    }
    if (parser_->is_done()) return dispatch();
    parser_->eager(true);
    body_start_ = Clock::now();
    buffer_.reserve(kReadBytes);
    if (const auto length = parser_->content_length()) {
      message.body().reserve(static_cast<size_t>(*length) + kSpareBodyBytes);
    }
    if (message.version() >= 11 && same_token(message[http::field::expect], "100-continue")) {
      head_ = "HTTP/1.1 100 Continue\r\n\r\n";
      return write(&Connection::read_body);
    }
    read_body({});
  }

  void read_body(error_code problem) {
    if (problem) return refuse_unreadable(problem);
    account_for_body(parser_->get().body().size());
    if (listener_.body_bytes > listener_.body_budget) {
      return refuse(503, "The server is holding too many large requests. Try again shortly.");
    }
    if (parser_->is_done()) return dispatch();
    close_at(std::min(due(Clock::now(), 0), due(body_start_, body_bytes_)));
    http::async_read_some(socket_, buffer_, *parser_, then(&Connection::read_body));
  }

  void dispatch() {
    timer_.expires_at(Clock::time_point::max());
    auto& message = parser_->get();
    keep_alive_ = parser_->keep_alive();
    wants_body_ = message.method() != http::verb::head;
    HttpRequest request{
        .method = message.method_string(), .target = message.target(), .body = std::move(message.body())};
    for (const auto& field : message) request.headers.emplace_back(field.name_string(), field.value());
    parser_.reset();

    // The connection holds itself meanwhile, so that no other thread can be the one to destroy it.
    awaiting_.emplace(shared_from_this(), asio::make_work_guard(listener_.context));
    listener_.handler(std::move(request), [this](HttpResponse response) {
      asio::post(listener_.context, [this, response = std::move(response)]() mutable {
        const auto self = std::move(awaiting_->first);
        awaiting_.reset();
        send(std::move(response));
      });
    });
  }

  void refuse_unreadable(error_code problem) {
    if (problem == http::error::body_limit) {
      refuse(413, fmt::format("The body is over the limit of {} bytes. Send less, or raise the server's limit.",
                              listener_.options.max_body_bytes));
    } else if (problem == http::error::header_limit || problem == http::error::buffer_overflow) {
      refuse(431, fmt::format("The header is over the limit of {} bytes.", kMostHeaderBytes));
    } else if (problem != http::error::end_of_stream && socket_.is_open()) {
      refuse(400, fmt::format("This is not a whole HTTP/1.1 request ({}).", problem.message()));
    }
  }

  // The rest of the request stays unread, so the connection cannot be used again.
  void refuse(int status, std::string_view message) {
    parser_.reset();
    keep_alive_ = false;
    wants_body_ = true;
    send(error_response(status, message));
  }

  void send(HttpResponse response) {
    account_for_body(0);
    keep_alive_ = keep_alive_ && !listener_.stopping;
    head_ = format_head(response, keep_alive_);
    if (wants_body_) body_ = std::move(response.body);
    write(&Connection::on_sent);
  }

  void write(Step next) {
    close_at(due(Clock::now(), body_.size()));
    asio::async_write(socket_, std::array{asio::buffer(head_), asio::buffer(body_)}, then(next));
  }

  void on_sent(error_code problem) {
    std::string().swap(body_);
    if (problem) return;
    if (keep_alive_ && !listener_.stopping) return read_header();
    socket_.shutdown(Tcp::socket::shutdown_send, problem);
    close_at(Clock::now() + kLingerTime);
    discard_input(problem);
  }

  // Closing with input unread would reset the connection, and could lose the reply.
  void discard_input(error_code problem) {
    if (problem) return;
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(kReadBytes), then(&Connection::discard_input));
  }

  using WorkGuard = asio::executor_work_guard<asio::io_context::executor_type>;

  Listener& listener_;
  Tcp::socket socket_;
  asio::steady_timer timer_;
  boost::beast::flat_buffer buffer_{kReadBytes};
  std::optional<http::request_parser<http::string_body>> parser_;
  std::optional<std::pair<std::shared_ptr<Connection>, WorkGuard>> awaiting_;
  Clock::time_point body_start_;
  size_t body_bytes_ = 0;
  bool keep_alive_ = false;
  bool wants_body_ = true;
  std::string head_;
  std::string body_;
};

void HttpServer::Listener::accept() {
  acceptor.async_accept([this](error_code problem, Tcp::socket socket) {
    if (stopping) return;
    if (problem) {
      // Most likely the process is out of file descriptors until a connection ends.
      pause_.expires_after(kAcceptPause);
      pause_.async_wait([this](error_code) { accept(); });
      return;
    }
    accept();
    std::make_shared<Connection>(*this, std::move(socket))->start();
  });
}

void HttpServer::Listener::stop() {
  stopping = true;
  signals_.clear();
  acceptor.close();
  for (Connection* connection : connections) connection->close_if_idle();
}

HttpServer::HttpServer(const HttpOptions& options, HttpHandler handler)
    : listener_(std::make_unique<Listener>(options, std::move(handler))) {}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const {
  const Tcp::endpoint address = listener_->acceptor.local_endpoint();
  const std::string host = address.address().to_string();
  return fmt::format("http://{}:{}", address.address().is_v6() ? "[" + host + "]" : host, address.port());
}

void HttpServer::run() {
  while (!listener_->context.stopped()) {
    try {
      listener_->context.run();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): unwinding has closed the connection at fault.
    }
  }
}

}  // namespace inferry::transport
