#include "transport/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <vector>

#include "base/errors.h"

namespace inferry::transport {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Error unusable(std::string_view part) {
  const char* const reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return invalid("the TLS {} cannot be used ({})", part, reason == nullptr ? "it is empty" : reason)
      .with_remedy("Give the certificate and its own key in PEM form, with no passphrase.");
}

Owned<BIO> open_text(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all};
}

// Without this, OpenSSL would ask at the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

std::vector<Owned<X509>> read_certificates(const std::string& text, std::string_view part) {
  const Owned<BIO> input = open_text(text);
  std::vector<Owned<X509>> certificates;
  while (X509* const next = PEM_read_bio_X509(input.get(), nullptr, no_passphrase, nullptr)) {
    certificates.emplace_back(next, X509_free);
  }
  if (certificates.empty() || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) throw unusable(part);
  ERR_clear_error();
  return certificates;
}

void require_client_certificates(SSL_CTX* context, const std::string& authority) {
  for (const Owned<X509>& certificate : read_certificates(authority, "authority for clients")) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate.get());
    SSL_CTX_add_client_CA(context, certificate.get());
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  // Without some name, a verified client cannot resume its session.
  constexpr unsigned char kName[] = "inferry";
  SSL_CTX_set_session_id_context(context, kName, sizeof(kName));
}

}  // namespace

TlsContext make_tls_context(const TlsOptions& options) {
  TlsContext context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!context) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);

  const std::vector<Owned<X509>> chain = read_certificates(options.certificate, "certificate");
  if (SSL_CTX_use_certificate(context.get(), chain.front().get()) != 1) throw unusable("certificate");
  for (size_t i = 1; i < chain.size(); ++i) {
    if (SSL_CTX_add1_chain_cert(context.get(), chain[i].get()) != 1) throw unusable("certificate");
  }
  const Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(open_text(options.key).get(), nullptr, no_passphrase, nullptr),
                            EVP_PKEY_free);
  if (!key || SSL_CTX_use_PrivateKey(context.get(), key.get()) != 1 || SSL_CTX_check_private_key(context.get()) != 1) {
    throw unusable("key");
  }
  if (options.verify_clients) require_client_certificates(context.get(), options.client_authority);
  return context;
}

}  // namespace inferry::transport
