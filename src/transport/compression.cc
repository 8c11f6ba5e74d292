#include "transport/compression.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>

#include "base/errors.h"

namespace inferry::transport {
namespace {

constexpr int kEitherHeader = MAX_WBITS + 32;
constexpr size_t kFirstRoom = size_t{16} << 10;
constexpr size_t kMostAtOnce = size_t{1} << 30;

}  // namespace

std::string inflate(std::string_view bytes, size_t limit) {
  z_stream stream{};
  if (inflateInit2(&stream, kEitherHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
  std::string result;
  size_t written = 0;
  for (int status = Z_OK; status != Z_STREAM_END || !bytes.empty();) {
    if (status == Z_STREAM_END) inflateReset(&stream);  // A gzip file may be several, end to end.
    if (written == result.size()) result.resize(std::min(std::max(2 * written, kFirstRoom) - 1, limit) + 1);
    const auto offered = static_cast<uInt>(std::min(bytes.size(), kMostAtOnce));
    const auto room = static_cast<uInt>(std::min(result.size() - written, kMostAtOnce));
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(result.data() + written);
    stream.avail_out = room;
    status = ::inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw invalid("the compressed request is damaged ({})", stream.msg == nullptr ? "it ends early" : stream.msg)
          .with_remedy("Compress it with gzip, or send it as it is.");
    }
    bytes.remove_prefix(offered - stream.avail_in);
    written += room - stream.avail_out;
    if (written > limit) {
      throw invalid("the request inflates to more than the limit of {} bytes", limit)
          .with_remedy("Send less, or raise the server's limit.");
    }
  }
  result.resize(written);
  return result;
}

void inflate_body(HttpRequest& request, size_t limit) {
  const std::string_view coding = request.header("Content-Encoding").value_or("");
  if (coding.empty() || same_token(coding, "identity")) return;
  if (!same_token(coding, "gzip") && !same_token(coding, "x-gzip") && !same_token(coding, "deflate")) {
    throw unsupported("the content encoding '{}' is not supported", coding).with_remedy("Use gzip, deflate or none.");
  }
  request.body = inflate(request.body, limit);
}

}  // namespace inferry::transport
