#pragma once

#include <exception>
#include <string>

#include "inferry/export.h"

namespace inferry {

// The numbers are gRPC's canonical codes.
enum class Status {
  cancelled = 1,
  unknown = 2,
  invalid_argument = 3,
  deadline_exceeded = 4,
  not_found = 5,
  already_exists = 6,
  permission_denied = 7,
  resource_exhausted = 8,
  failed_precondition = 9,
  unimplemented = 12,
  internal = 13,
  unavailable = 14,
  unauthenticated = 16,
};

// What every call throws. what() reads "subject: cause. Remedy."
class INFERRY_API Error : public std::exception {
 public:
  Error(Status status, std::string cause);

  // Adds a sentence that says what to do next.
  [[nodiscard]] Error with_remedy(std::string remedy) const;
  // Names the file, input or node at fault, unless a closer one has been named already.
  [[nodiscard]] Error about(std::string subject) const;

  Status status() const { return status_; }
  const std::string& subject() const { return subject_; }
  const std::string& cause() const { return cause_; }
  const std::string& remedy() const { return remedy_; }
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  void compose();

  Status status_;
  std::string subject_;
  std::string cause_;
  std::string remedy_;
  std::string message_;
};

}  // namespace inferry
