#include "protocols/listeners.h"

#include <sys/resource.h>

#include "base/errors.h"
#include "protocols/router.h"
#include "serving/log.h"

#if INFERRY_GRPC
#include "protocols/grpc/methods.h"
#endif

namespace inferry::protocols {
namespace {

// The usual 1024 would run out before the limits on connections are reached, and no model could then be read.
void allow_more_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 1 << 16));
  setrlimit(RLIMIT_NOFILE, &limit);
}

void announce(const std::string& url) { serving::log(serving::LogLevel::info, "Listening on " + url); }

}  // namespace

Listeners::Listeners(serving::Server& server, const ListenOptions& options)
    : front_{server, options.wire, options.http ? options.http->max_body_bytes : 0} {
  allow_more_descriptors();
  try {
    if (options.grpc) start_grpc(*options.grpc);
  } catch (const Error& error) {
    if (options.needs_grpc) throw;
    serving::log(serving::LogLevel::warning, "gRPC is not served", {{"reason", error.what()}});
  }
  if (!options.http) return;
  announce(http_.emplace(*options.http, make_router(front_, options.console)).url());
  if (options.console) serving::log(serving::LogLevel::info, "The console is at /ui");
}

void Listeners::start_grpc([[maybe_unused]] const transport::GrpcOptions& options) {
#if INFERRY_GRPC
  for (const std::string& url : grpc_.emplace(options, grpc_methods(front_)).urls()) announce(url);
#else
  throw unsupported("this build has no gRPC").with_remedy("Build with -DINFERRY_GRPC=ON.");
#endif
}

void Listeners::stop() {
  if (http_) http_->close();
  if (grpc_) grpc_->stop();
  if (http_) http_->stop();
}

}  // namespace inferry::protocols
