#pragma once

#include <openssl/types.h>

#include <memory>

#include "transport/listening.h"

namespace inferry::transport {

using TlsContext = std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)>;

// For a server of TLS 1.2 and later. Throws, naming the part of the options that is wrong.
TlsContext make_tls_context(const TlsOptions& options);

}  // namespace inferry::transport
