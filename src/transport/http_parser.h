#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "transport/http.h"

// HTTP/1.1 as text, with no sockets.
namespace inferry::transport {

// The parser may leave this many bytes unused while it waits for more, and no more.
inline constexpr size_t kMostUnparsedBytes = size_t{63} << 10;

// Why a connection cannot go on.
struct HttpRefusal {
  int status;
  std::string message;
};

// Reads one request after another.
class HttpParser {
 public:
  explicit HttpParser(size_t max_body_bytes);
  ~HttpParser();

  // Returns how many of the bytes it has used: the rest must come again, with what follows. Throws HttpRefusal.
  size_t feed(std::string_view bytes);

  bool has_begun() const;
  bool has_header() const;
  bool is_done() const;
  // These need the header.
  bool expects_continue() const;
  bool keeps_alive() const;
  size_t body_size() const;

  // Once it is done. The parser is then ready for the next request.
  HttpRequest take();

 private:
  class Message;

  std::unique_ptr<Message> message_;
};

// Replaces `head` with the status line and the header fields.
void format_head(std::string& head, const HttpResponse& response, std::string_view request_id, bool keep_alive);

}  // namespace inferry::transport
