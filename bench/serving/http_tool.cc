#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <memory>

#include "tool.h"

namespace bench {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Tcp = asio::ip::tcp;
using Socket = asio::basic_stream_socket<Tcp, asio::io_context::executor_type>;

// The least that a Beast server can do: it has one thread, and no timeouts.
class Echo : public std::enable_shared_from_this<Echo> {
 public:
  explicit Echo(Socket socket) : socket_(std::move(socket)) { socket_.set_option(Tcp::no_delay(true)); }

  void read() {
    request_ = {};
    http::async_read(socket_, buffer_, request_, [self = shared_from_this()](error_code problem, size_t) {
      if (!problem) self->write();
    });
  }

 private:
  void write() {
    response_ = {http::status::ok, request_.version(), std::move(request_.body())};
    response_.set(http::field::content_type, "application/json");
    response_.prepare_payload();
    http::async_write(socket_, response_, [self = shared_from_this()](error_code problem, size_t) {
      if (!problem) self->read();
    });
  }

  Socket socket_;
  boost::beast::flat_buffer buffer_;
  http::request<http::string_body> request_;
  http::response<http::string_body> response_;
};

void accept(asio::io_context& context, Tcp::acceptor& acceptor) {
  acceptor.async_accept(context, [&](error_code problem, Socket socket) {
    if (!problem) std::make_shared<Echo>(std::move(socket))->read();
    accept(context, acceptor);
  });
}

void echo() {
  asio::io_context context(1);
  Tcp::acceptor acceptor(context, {asio::ip::address_v4::loopback(), 0});
  announce(acceptor.local_endpoint().port());
  accept(context, acceptor);
  context.run();
}

struct Client {
  Socket socket;
  boost::beast::flat_buffer buffer{};
  http::response<http::string_body> response{};
};

void ask(Client& client, const std::string& request, double seconds, Tally& tally) {
  if (tally.seconds() >= seconds) return;
  const Clock::time_point sent = Clock::now();
  asio::write(client.socket, asio::buffer(request));
  client.response = {};
  http::async_read(client.socket, client.buffer, client.response, [&, seconds, sent](error_code problem, size_t) {
    if (problem) throw boost::system::system_error(problem);
    if (client.response.result() == http::status::ok) {
      tally.answered(sent);
    } else {
      ++(client.response.result() == http::status::service_unavailable ? tally.refused : tally.failed);
    }
    ask(client, request, seconds, tally);
  });
}

void load(const Load& load) {
  const std::string request =
      "POST " + load.path + " HTTP/1.1\r\nHost: 127.0.0.1\r\nUser-Agent: load\r\n" +
      "Accept: */*\r\nContent-Type: application/json\r\nContent-Length: " + std::to_string(load.payload.size()) +
      "\r\n\r\n" + load.payload;
  asio::io_context context(1);
  std::vector<Client> clients;
  for (int i = 0; i < load.clients; ++i) {
    Socket& socket = clients.emplace_back(Client{Socket(context)}).socket;
    socket.connect({asio::ip::address_v4::loopback(), static_cast<uint16_t>(std::stoi(load.port))});
    socket.set_option(Tcp::no_delay(true));
  }
  Tally tally;
  for (Client& client : clients) ask(client, request, load.seconds, tally);
  context.run();
  tally.print();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_tool({argv, argv + argc}, bench::echo, bench::load); }
