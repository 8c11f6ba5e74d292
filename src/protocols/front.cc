#include "protocols/front.h"

#include <openssl/crypto.h>

#include "base/errors.h"
#include "base/text_lines.h"

namespace inferry::protocols {

void Front::authenticate(std::string_view authorization) const {
  if (options.token.empty()) return;
  const std::string_view scheme = authorization.substr(0, authorization.find(' '));
  const std::string_view token = trimmed(authorization.substr(scheme.size()));
  if (!transport::same_token(scheme, "Bearer") || token.size() != options.token.size() ||
      CRYPTO_memcmp(token.data(), options.token.data(), token.size()) != 0) {
    throw Error(Status::unauthenticated, authorization.empty() ? "the request has no token" : "the token is wrong")
        .with_remedy("Send the server's token as 'Authorization: Bearer TOKEN'.");
  }
}

void Front::authorize_change(bool from_loopback) const {
  server.authorize_change({.local = from_loopback, .has_token = !options.token.empty()});
}

const Signature& default_signature(const serving::ServedModel& model) {
  const std::vector<Signature>& all = model.compiled.signatures();
  const bool has_default = std::ranges::find(all, kDefaultSignature, &Signature::name) != all.end();
  try {
    return model.compiled.signature(has_default || !model.pipeline ? std::string_view() : model.pipeline->signature());
  } catch (const Error& error) {
    throw invalid("{}", error.cause()).with_remedy(error.remedy());
  }
}

Error within(const Error& error, std::string_view place) {
  return Error(error.status(), error.cause())
      .with_remedy(error.remedy())
      .about(error.subject().empty() ? std::string(place) : fmt::format("{}: {}", place, error.subject()));
}

std::string wire_message(const Error& error) {
  return error.subject().empty() && error.remedy().empty() ? error.cause() : error.what();
}

}  // namespace inferry::protocols
