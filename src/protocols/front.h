#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "protocols/wire_options.h"
#include "serving/server.h"

// What every protocol shares, over REST and gRPC alike.
namespace inferry::protocols {

struct Front {
  serving::Server& server;
  WireOptions options;
  // What a compressed REST body may inflate to.
  size_t max_body_bytes = 0;

  // Throws unauthenticated if there is a token and the Authorization header does not carry it.
  void authenticate(std::string_view authorization) const;
  // Throws permission_denied unless a caller that has been authenticated may change the models.
  void authorize_change(bool from_loopback) const;
};

// The model that a request names.
struct ModelChoice {
  std::string name;
  std::optional<int64_t> version;
  std::optional<std::string> label;
};

// Throws in its protocol's words.
using FindModel = serving::ModelHandle (*)(const serving::Repository&, const ModelChoice&);

// The signature of a request that names none: the model's default or only one, or else its pipeline's.
const Signature& default_signature(const serving::ServedModel& model);

// Names a wider place before the subject that the error may have already.
Error within(const Error& error, std::string_view place);

// An error with neither subject nor remedy is a wording that clients match on, and gets no full stop.
std::string wire_message(const Error& error);

}  // namespace inferry::protocols
