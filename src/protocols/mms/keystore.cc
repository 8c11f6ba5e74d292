#include "protocols/mms/keystore.h"

#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#include <memory>

#include "base/errors.h"
#include "base/files.h"
#include "base/function_ref.h"

namespace inferry::protocols::mms {
namespace {

constexpr long kValidSeconds = 10L * 365 * 24 * 60 * 60;

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

std::string written_by(FunctionRef<int(BIO*)> write) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> memory(BIO_new(BIO_s_mem()), BIO_free);
  if (!memory || write(memory.get()) != 1) throw internal_error("OpenSSL cannot write PEM");
  char* text = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &text);
  return {text, static_cast<size_t>(size)};
}

std::string to_pem(const Certificate& certificate) {
  return written_by([&](BIO* out) { return PEM_write_bio_X509(out, certificate.get()); });
}

std::string to_pem(const Key& key) {
  return written_by(
      [&](BIO* out) { return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr); });
}

}  // namespace

transport::TlsOptions read_keystore(const std::filesystem::path& file, const std::string& password) {
  const std::string bytes = read_file(file);
  const auto* start = reinterpret_cast<const unsigned char*>(bytes.data());
  const std::unique_ptr<PKCS12, decltype(&PKCS12_free)> store(d2i_PKCS12(nullptr, &start, std::ssize(bytes)),
                                                              PKCS12_free);
  EVP_PKEY* found_key = nullptr;
  X509* found_certificate = nullptr;
  STACK_OF(X509)* chain = nullptr;
  if (store) PKCS12_parse(store.get(), password.c_str(), &found_key, &found_certificate, &chain);
  const Key key(found_key, EVP_PKEY_free);
  const Certificate certificate(found_certificate, X509_free);
  std::string issuers;
  while (sk_X509_num(chain) > 0) issuers += to_pem(Certificate(sk_X509_shift(chain), X509_free));
  sk_X509_free(chain);
  if (!key || !certificate) {
    throw invalid("no key and certificate can be read from it as PKCS12")
        .about(file)
        .with_remedy("Check keystore_pass. If an old Java wrote it, convert it with `openssl pkcs12 -legacy`.");
  }
  return {.key = to_pem(key), .certificate = to_pem(certificate) + issuers};
}

transport::TlsOptions make_self_signed() {
  const Key key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const Certificate certificate(X509_new(), X509_free);
  if (!key || !certificate) throw internal_error("OpenSSL cannot make a key");
  X509* const fields = certificate.get();
  X509_NAME* const name = X509_get_subject_name(fields);
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>("localhost"), -1, -1, 0);
  X509_set_issuer_name(fields, name);
  ASN1_INTEGER_set(X509_get_serialNumber(fields), std::time(nullptr));
  X509_gmtime_adj(X509_getm_notBefore(fields), 0);
  X509_gmtime_adj(X509_getm_notAfter(fields), kValidSeconds);
  X509_set_pubkey(fields, key.get());
  if (X509_sign(fields, key.get(), EVP_sha256()) == 0) throw internal_error("OpenSSL cannot sign a certificate");
  return {.key = to_pem(key), .certificate = to_pem(certificate)};
}

}  // namespace inferry::protocols::mms
