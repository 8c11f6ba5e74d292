#include "transport/http_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <optional>

namespace inferry::transport {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

constexpr uint32_t kMostHeaderBytes = 32 << 10;
constexpr size_t kUsualFields = 8;
// Lets a parser that reads past the end of a body do so without moving it.
constexpr size_t kSpareBodyBytes = 64;

// Beast checks the syntax, and this puts each part straight into the request.
class Reader final : public http::basic_parser<true> {
 public:
  explicit Reader(size_t max_body_bytes) {
    header_limit(kMostHeaderBytes);
    body_limit(max_body_bytes);
    eager(true);
  }

  HttpRequest request;
  bool expects_continue = false;

 private:
  void on_request_impl(http::verb /*verb*/, Text method, Text target, int version, error_code& /*problem*/) override {
    request.method = method;
    request.target = target;
    request.headers.reserve(kUsualFields);
    version_ = version;
  }

  void on_field_impl(http::field field, Text name, Text value, error_code& problem) override {
    // Beast's own limit starts again with each packet.
    header_bytes_ += name.size() + value.size() + 4;
    if (header_bytes_ > kMostHeaderBytes) problem = http::error::header_limit;
    // A trailer's fields must not pass for the header's, which a proxy may have checked.
    if (is_header_done()) return;
    if (field == http::field::transfer_encoding) encoded_ = true;
    if (field == http::field::expect) expects_continue = version_ >= 11 && same_token(value, "100-continue");
    request.headers.emplace_back(name, value);
  }

  void on_header_impl(error_code& problem) override {
    if (encoded_ && !chunked()) problem = http::error::bad_transfer_encoding;
  }

  void on_body_init_impl(const boost::optional<uint64_t>& length, error_code& /*problem*/) override {
    if (length) request.body.reserve(static_cast<size_t>(*length) + kSpareBodyBytes);
  }

  size_t on_body_impl(Text bytes, error_code& /*problem*/) override {
    request.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }

  size_t on_chunk_body_impl(uint64_t /*remaining*/, Text bytes, error_code& problem) override {
    return on_body_impl(bytes, problem);
  }

  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/, error_code& /*problem*/) override {}
  void on_chunk_header_impl(uint64_t /*size*/, Text /*extensions*/, error_code& /*problem*/) override {}
  void on_finish_impl(error_code& /*problem*/) override {}

  int version_ = 0;
  size_t header_bytes_ = 0;
  bool encoded_ = false;
};

HttpRefusal refusal(error_code problem, size_t max_body_bytes) {
  if (problem == http::error::body_limit) {
    return {413, fmt::format("The body is over the limit of {} bytes. Send less, or raise the server's limit.",
                             max_body_bytes)};
  }
  if (problem == http::error::header_limit) {
    return {431, fmt::format("The header is over the limit of {} bytes.", kMostHeaderBytes)};
  }
  if (problem == http::error::bad_transfer_encoding) {
    return {400, "The only transfer encoding that is supported is chunked."};
  }
  return {400, fmt::format("This is not an HTTP/1.1 request ({}).", problem.message())};
}

}  // namespace

class HttpParser::Message {
 public:
  size_t max_body_bytes = 0;
  std::optional<Reader> reader;
};

HttpParser::HttpParser(size_t max_body_bytes) : message_(std::make_unique<Message>()) {
  message_->max_body_bytes = max_body_bytes;
  message_->reader.emplace(max_body_bytes);
}

HttpParser::~HttpParser() = default;

size_t HttpParser::feed(std::string_view bytes) {
  error_code problem;
  const size_t used = message_->reader->put(boost::asio::const_buffer(bytes.data(), bytes.size()), problem);
  if (problem == http::error::need_more) {
    if (bytes.size() - used < kMostUnparsedBytes) return used;
    problem = http::error::header_limit;
  }
  if (problem) throw refusal(problem, message_->max_body_bytes);
  return used;
}

bool HttpParser::has_begun() const { return message_->reader->got_some(); }

bool HttpParser::has_header() const { return message_->reader->is_header_done(); }

bool HttpParser::is_done() const { return message_->reader->is_done(); }

bool HttpParser::expects_continue() const { return message_->reader->expects_continue; }

bool HttpParser::keeps_alive() const { return message_->reader->keep_alive(); }

size_t HttpParser::body_size() const { return message_->reader->request.body.size(); }

HttpRequest HttpParser::take() {
  HttpRequest request = std::move(message_->reader->request);
  message_->reader.emplace(message_->max_body_bytes);
  return request;
}

void format_head(std::string& head, const HttpResponse& response, std::string_view request_id, bool keep_alive) {
  const auto field = [&](std::string_view name, std::string_view value) {
    const auto start = std::ssize(head);
    head.append(name).append(": ").append(value);
    // Whoever chose the text, it stays one field.
    std::replace_if(head.begin() + start, head.end(), [](unsigned char letter) { return letter < ' '; }, ' ');
    head += "\r\n";
  };
  const std::string_view reason = http::obsolete_reason(static_cast<http::status>(response.status));
  head.assign("HTTP/1.1 ").append(std::to_string(response.status)).append(" ").append(reason).append("\r\n");
  if (!response.content_type.empty()) field("Content-Type", response.content_type);
  field("Content-Length", std::to_string(response.body.size()));
  field("Connection", keep_alive ? "keep-alive" : "close");
  if (!request_id.empty()) field("X-Request-Id", request_id);
  for (const auto& [name, value] : response.headers) field(name, value);
  head += "\r\n";
}

}  // namespace inferry::transport
