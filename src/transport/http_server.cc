// Asio is slow to compile, so no other file includes it.

#include "transport/http_server.h"

#include <poll.h>

#include <boost/asio/basic_stream_socket.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <list>
#include <set>

#include "transport/acceptor.h"
#include "transport/http_parser.h"
#include "transport/tls.h"

namespace inferry::transport {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::generic::stream_protocol, Executor>;

constexpr size_t kFirstReadBytes = 4 << 10;
constexpr std::chrono::seconds kLingerTime{2};

// What all the connections of a server share.
struct Shared {
  Shared(HttpOptions server_options, HttpHandler request_handler)
      : options(std::move(server_options)), handler(std::move(request_handler)), budget(options.max_body_bytes) {
    if (options.tls) tls.emplace(make_tls_context(*options.tls).release());
  }

  const HttpOptions options;
  const HttpHandler handler;
  RequestBudget budget;
  std::optional<asio::ssl::context> tls;
  std::atomic<size_t> connections = 0;
};

class Connection;

// One network thread and its connections. Only that thread touches them.
class Loop {
 public:
  explicit Loop(Shared& server) : shared(server), thread_([this] { run(); }) {}
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): a thread that cannot be told to end leaves no way to go on.
  ~Loop() {
    close();
    thread_.join();
  }

  // These two are for other threads.
  void adopt(Descriptor socket, bool from_loopback);
  void close();

  void add(Connection* connection);
  void remove(Connection* connection);

  Shared& shared;
  asio::io_context context{1};
  bool closing = false;
  Bursts bursts;
  // The requests that have joined the next burst.
  size_t gathered = 0;

 private:
  void run();
  void sweep_later();

  std::set<Connection*> connections_;
  asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor> timer_{context};
  asio::executor_work_guard<Executor> open_{context.get_executor()};
  std::thread thread_;
};

// One client's requests, in turn. Whatever operation is pending keeps it alive.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Loop& loop, Socket socket, bool from_loopback)
      : loop_(loop),
        options_(loop.shared.options),
        socket_(std::move(socket)),
        from_loopback_(from_loopback),
        parser_(options_.max_body_bytes),
        held_(loop.shared.budget) {
    if (loop.shared.tls) tls_.emplace(socket_, *loop.shared.tls);
    loop_.add(this);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): cancelling a timer cannot fail.
  ~Connection() { loop_.remove(this); }

  void start() {
    due_ = transfer_due(Clock::now(), options_.client_timeout, 0);
    if (!tls_) return on_open({}, 0);
    tls_->async_handshake(asio::ssl::stream_base::server, then(&Connection::on_open));
  }

  // Unlike closing the socket, cancelling spares a request that has just been read.
  void close_if_idle() {
    error_code ignored;
    if (!answering_ && !parser_.has_begun() && socket_.available(ignored) == 0) socket_.cancel(ignored);
  }

  void check(Clock::time_point now) {
    if (awaiting_) {
      // A copy, since the answer may come at once and end this connection.
      if (has_hung_up()) std::stop_source(cancel_).request_stop();
    } else if (now >= due_) {
      error_code ignored;
      socket_.close(ignored);
    } else if (loop_.closing) {
      close_if_idle();
    }
  }

 private:
  using Step = void (Connection::*)(error_code, size_t);

  // One handler type for every operation, so that each is compiled once.
  struct Continuation {
    std::shared_ptr<Connection> connection;
    Step step;

    void operator()(error_code problem, size_t bytes = 0) const { (*connection.*step)(problem, bytes); }
  };

  Continuation then(Step step) { return {shared_from_this(), step}; }

  // A client that has only finished sending looks like one that has gone, until something is sent to it. So it gets
  // the first letter of its answer early, and a reset comes back if nobody is there.
  bool has_hung_up() {
    pollfd watched{socket_.native_handle(), POLLRDHUP};
    if (poll(&watched, 1, 0) <= 0) return false;
    if (tls_ || (watched.revents & (POLLHUP | POLLERR)) != 0) return true;
    if (!sent_first_letter_) sent_first_letter_ = ::send(watched.fd, "H", 1, MSG_NOSIGNAL) == 1;
    return false;
  }

  void on_open(error_code problem, size_t /*bytes*/) {
    if (problem) return;
    if (loop_.shared.connections > options_.max_connections) {
      return refuse({503, "The server has too many connections. Try again shortly."});
    }
    begin_request();
  }

  void begin_request() {
    answering_ = false;
    body_start_.reset();
    id_.clear();
    due_ = transfer_due(Clock::now(), options_.client_timeout, 0);
    if (input_.size() > 0) return parse();
    read({}, 0);
  }

  void read(error_code problem, size_t /*bytes*/) {
    if (problem) return;
    const size_t wanted = body_start_ ? kMostUnparsedBytes : kFirstReadBytes;
    const asio::mutable_buffer room = input_.prepare(std::min(wanted, kMostUnparsedBytes - input_.size()));
    if (tls_) {
      tls_->async_read_some(room, then(&Connection::on_read));
    } else {
      socket_.async_read_some(room, then(&Connection::on_read));
    }
  }

  void on_read(error_code problem, size_t bytes) {
    input_.commit(bytes);
    if (!problem) return parse();
    if (parser_.has_begun() && socket_.is_open()) refuse({400, "The request ends early."});
  }

  void parse() {
    try {
      input_.consume(parser_.feed({static_cast<const char*>(input_.data().data()), input_.size()}));
    } catch (const HttpRefusal& refusal) {
      return refuse(refusal);
    }
    if (!parser_.has_header()) return read({}, 0);
    if (!held_.resize(parser_.body_size())) return refuse({503, RequestBudget::kRefusal});
    if (parser_.is_done()) return join_burst();

    const Clock::time_point now = Clock::now();
    const bool is_new = !body_start_;
    if (is_new) body_start_ = now;
    due_ = std::min(transfer_due(now, options_.client_timeout, 0),
                    transfer_due(*body_start_, options_.client_timeout, parser_.body_size()));
    if (!is_new || !parser_.expects_continue()) return read({}, 0);
    head_ = "HTTP/1.1 100 Continue\r\n\r\n";
    write(&Connection::read);
  }

  // What is posted runs after the reads that are ready.
  void join_burst() {
    answering_ = true;
    due_ = Clock::time_point::max();
    in_burst_ = loop_.bursts.is_worth_looking();
    if (!in_burst_) return dispatch();
    ++loop_.gathered;
    asio::post(loop_.context, [self = shared_from_this()] {
      if (Loop& loop = self->loop_; loop.gathered > 0) loop.bursts.found(std::exchange(loop.gathered, 0));
      self->dispatch();
    });
  }

  void dispatch() {
    keep_alive_ = parser_.keeps_alive();
    HttpRequest request = parser_.take();
    wants_body_ = request.method != "HEAD";
    request.id = id_ = request_id(request.header("X-Request-Id").value_or(""));
    request.from_loopback = from_loopback_;
    request.cancel = cancel_.get_token();

    // The connection holds itself meanwhile, so that no other thread can be the one to destroy it.
    awaiting_ = shared_from_this();
    try {
      loop_.shared.handler(std::move(request), [this](HttpResponse response) {
        if (loop_.context.get_executor().running_in_this_thread() && !in_burst_) return answer(std::move(response));
        asio::post(loop_.context, [this, response = std::move(response)]() mutable { answer(std::move(response)); });
      });
    } catch (const std::bad_alloc&) {
      awaiting_.reset();
    }
  }

  void answer(HttpResponse response) {
    const std::shared_ptr<Connection> self = std::move(awaiting_);
    if (!cancel_.stop_requested()) send(std::move(response));
  }

  // The rest of the request stays unread, so the connection cannot be used again.
  void refuse(const HttpRefusal& refusal) {
    parser_.take();
    answering_ = true;
    keep_alive_ = false;
    wants_body_ = true;
    send(error_response(refusal.status, refusal.message));
  }

  void send(HttpResponse response) {
    held_.resize(0);
    keep_alive_ = keep_alive_ && !loop_.closing;
    format_head(head_, response, id_, keep_alive_);
    if (std::exchange(sent_first_letter_, false)) head_.erase(0, 1);
    if (wants_body_ && response.body.size() <= kFirstReadBytes) {
      head_ += response.body;
      if (try_to_send_head()) return begin_request();
    } else if (wants_body_) {
      body_ = std::move(response.body);
    }
    due_ = transfer_due(Clock::now(), options_.client_timeout, body_.size());
    write(&Connection::on_sent);
  }

  // The usual reply goes out in one call, with no turn of the loop. Input that is waiting would be parsed from here,
  // ever deeper in the stack, so it takes the other way.
  bool try_to_send_head() {
    if (tls_ || !keep_alive_ || input_.size() > 0) return false;
    const ssize_t sent = ::send(socket_.native_handle(), head_.data(), head_.size(), MSG_NOSIGNAL);
    if (sent > 0) head_.erase(0, sent);
    return head_.empty();
  }

  void write(Step next) {
    const std::array parts{asio::const_buffer(asio::buffer(head_)), asio::const_buffer(asio::buffer(body_))};
    const auto without_pause = [](error_code problem, size_t /*sent*/) { return problem ? 0 : SIZE_MAX; };
    if (tls_) {
      asio::async_write(*tls_, parts, without_pause, then(next));
    } else {
      asio::async_write(socket_, parts, without_pause, then(next));
    }
  }

  void on_sent(error_code problem, size_t /*bytes*/) {
    std::string().swap(body_);
    if (problem) return;
    if (keep_alive_) return begin_request();
    due_ = Clock::now() + kLingerTime;
    if (!tls_) return linger({}, 0);
    // Sends the closing alert without waiting for the client's.
    SSL_set_shutdown(tls_->native_handle(), SSL_RECEIVED_SHUTDOWN);
    tls_->async_shutdown(then(&Connection::linger));
  }

  // Closing with input unread would reset the connection, and could lose the reply.
  void linger(error_code problem, size_t /*bytes*/) {
    socket_.shutdown(Socket::shutdown_send, problem);
    discard_input(problem, 0);
  }

  void discard_input(error_code problem, size_t /*bytes*/) {
    if (problem) return;
    input_.clear();
    socket_.async_read_some(input_.prepare(kMostUnparsedBytes), then(&Connection::discard_input));
  }

  Loop& loop_;
  const HttpOptions& options_;
  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  const bool from_loopback_;
  boost::beast::flat_buffer input_{kMostUnparsedBytes};
  HttpParser parser_;
  RequestBudget::Share held_;
  std::stop_source cancel_;
  std::shared_ptr<Connection> awaiting_;
  Clock::time_point due_;
  std::optional<Clock::time_point> body_start_;
  bool answering_ = false;
  bool in_burst_ = false;
  bool keep_alive_ = false;
  bool wants_body_ = true;
  bool sent_first_letter_ = false;
  std::string id_;
  std::string head_;
  std::string body_;
};

void Loop::adopt(Descriptor socket, bool from_loopback) {
  asio::post(context, [this, descriptor = std::move(socket), from_loopback]() mutable {
    Socket client(context);
    error_code problem;
    client.assign({AF_UNSPEC, 0}, descriptor.get(), problem);
    if (problem) return;
    descriptor.release();
    std::make_shared<Connection>(*this, std::move(client), from_loopback)->start();
  });
}

void Loop::close() {
  asio::post(context, [this] {
    closing = true;
    open_.reset();
    for (Connection* connection : connections_) connection->close_if_idle();
  });
}

void Loop::add(Connection* connection) {
  connections_.insert(connection);
  ++shared.connections;
  if (connections_.size() == 1) sweep_later();
}

void Loop::remove(Connection* connection) {
  connections_.erase(connection);
  --shared.connections;
  if (connections_.empty()) timer_.cancel();
}

// One timer for all costs a request less than its own would. It also keeps the loop running while answers are awaited.
void Loop::sweep_later() {
  timer_.expires_after(kSweepPeriod);
  timer_.async_wait([this](error_code cancelled) {
    if (cancelled || connections_.empty()) return;
    sweep_later();
    const Clock::time_point now = Clock::now();
    // Checking a connection may end it.
    for (auto next = connections_.begin(); next != connections_.end();) (*next++)->check(now);
  });
}

void Loop::run() {
  while (!context.stopped()) {
    try {
      context.run();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): unwinding has closed the connection at fault.
    }
  }
}

}  // namespace

class HttpServer::State {
 public:
  State(const HttpOptions& options, HttpHandler handler)
      : shared(options, std::move(handler)),
        acceptor(options.unix_socket.empty() ? Acceptor(options.host, options.port) : Acceptor(options.unix_socket)) {}

  Shared shared;
  std::list<Loop> loops;
  Acceptor acceptor;
};

HttpServer::HttpServer(const HttpOptions& options, HttpHandler handler)
    : state_(std::make_unique<State>(options, std::move(handler))) {
  std::list<Loop>& loops = state_->loops;
  for (int i = 0; i < network_threads(); ++i) loops.emplace_back(state_->shared);
  state_->acceptor.start([&loops, next = loops.begin()](Descriptor socket, bool from_loopback) mutable {
    next->adopt(std::move(socket), from_loopback);
    if (++next == loops.end()) next = loops.begin();
  });
}

// NOLINTNEXTLINE(bugprone-exception-escape): as for a Loop.
HttpServer::~HttpServer() { stop(); }

std::string HttpServer::url() const {
  const HttpOptions& options = state_->shared.options;
  if (!options.unix_socket.empty()) return state_->acceptor.address();
  return (options.tls ? "https://" : "http://") + state_->acceptor.address();
}

void HttpServer::close() {
  state_->acceptor.stop();
  for (Loop& loop : state_->loops) loop.close();
}

void HttpServer::stop() {
  close();
  state_->loops.clear();
}

}  // namespace inferry::transport
