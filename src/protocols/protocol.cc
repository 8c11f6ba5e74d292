#include "protocols/protocol.h"

namespace inferry::protocols {

int http_status(Status status) {
  switch (status) {
    case Status::invalid_argument:
    case Status::failed_precondition: return 400;
    case Status::not_found: return 404;
    case Status::resource_exhausted: return 429;
    case Status::cancelled: return 499;
    case Status::unimplemented: return 501;
    case Status::unavailable: return 503;
    case Status::deadline_exceeded: return 504;
    default: return 500;
  }
}

std::string wire_message(const Error& error) {
  return error.subject().empty() && error.remedy().empty() ? error.cause() : error.what();
}

}  // namespace inferry::protocols
