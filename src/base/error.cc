#include "inferry/error.h"

#include <utility>

namespace inferry {

Error::Error(Status status, std::string cause) : status_(status), cause_(std::move(cause)) { compose(); }

Error Error::with_remedy(std::string remedy) const {
  Error error = *this;
  error.remedy_ = std::move(remedy);
  error.compose();
  return error;
}

Error Error::about(std::string subject) const {
  Error error = *this;
  if (error.subject_.empty()) error.subject_ = std::move(subject);
  error.compose();
  return error;
}

void Error::compose() {
  message_ = subject_.empty() ? cause_ : subject_ + ": " + cause_;
  message_ += '.';
  if (!remedy_.empty()) message_ += ' ' + remedy_;
}

}  // namespace inferry
