#include "core/http/certificate.h"

#include <gnutls/abstract.h>

#include <array>
#include <mutex>
#include <span>

#include "core/base/error.h"
#include "core/os/file.h"

namespace steward::http {
namespace {

constexpr size_t kLargestPemFile = size_t{1} << 20;

gnutls_datum_t datum_of(std::string& text) {
  return {reinterpret_cast<unsigned char*>(text.data()), static_cast<unsigned>(text.size())};
}

void require_tls(int result, const std::string& subject, std::string_view what) {
  if (result < 0) throw Error("{} {}: {}", subject, what, gnutls_strerror(result));
}

struct Certificate {
  std::array<gnutls_pcert_st, 16> chain{};
  unsigned length = 0;
  gnutls_privkey_t key = nullptr;

  Certificate() = default;
  Certificate(const Certificate&) = delete;
  Certificate& operator=(const Certificate&) = delete;
  ~Certificate() {
    for (gnutls_pcert_st& each : std::span(chain).first(length)) gnutls_pcert_deinit(&each);
    gnutls_privkey_deinit(key);
  }
};

/// GnuTLS compares a key with a certificate only when it gets both in one call.
int compare_key(const gnutls_datum_t& certificate, const gnutls_datum_t& key) {
  gnutls_certificate_credentials_t trial = nullptr;
  if (const int result = gnutls_certificate_allocate_credentials(&trial); result < 0) return result;
  const int result =
      gnutls_certificate_set_x509_key_mem(trial, &certificate, &key, GNUTLS_X509_FMT_PEM);
  gnutls_certificate_free_credentials(trial);
  return result;
}

// libmicrohttpd gives the callback no context, so these belong to the process.
std::mutex certificate_mutex;
std::shared_ptr<Certificate> current_certificate;

int give_certificate(gnutls_session_t /*session*/, const gnutls_datum_t* /*issuers*/, int /*count*/,
                     const gnutls_pk_algorithm_t* /*algorithms*/, int /*count*/,
                     gnutls_pcert_st** chain, unsigned* length, gnutls_privkey_t* key) {
  // Each connection has a thread, which keeps its certificate alive through a reload.
  thread_local std::shared_ptr<Certificate> in_use;
  const std::lock_guard lock(certificate_mutex);
  in_use = current_certificate;
  *chain = in_use->chain.data();
  *length = in_use->length;
  *key = in_use->key;
  return 0;
}

}  // namespace

void use_certificate(const std::string& certificate_file, const std::string& key_file) {
  std::string certificate_text = read_file(certificate_file, kLargestPemFile);
  std::string key_text = read_file(key_file, kLargestPemFile);
  const gnutls_datum_t certificate = datum_of(certificate_text);
  const gnutls_datum_t key = datum_of(key_text);

  auto next = std::make_shared<Certificate>();
  auto length = static_cast<unsigned>(next->chain.size());
  require_tls(gnutls_pcert_list_import_x509_raw(next->chain.data(), &length, &certificate,
                                                GNUTLS_X509_FMT_PEM, 0),
              certificate_file, "is not a certificate in PEM format");
  next->length = length;
  require_tls(gnutls_privkey_init(&next->key), key_file, "cannot be loaded");
  require_tls(gnutls_privkey_import_x509_raw(next->key, &key, GNUTLS_X509_FMT_PEM, nullptr, 0),
              key_file, "is not a private key in PEM format without a passphrase");
  require_tls(compare_key(certificate, key), key_file, "is not the key of " + certificate_file);

  const std::lock_guard lock(certificate_mutex);
  current_certificate = std::move(next);
}

void* certificate_callback() {
  gnutls_certificate_retrieve_function2* callback = give_certificate;
  return reinterpret_cast<void*>(callback);
}

}  // namespace steward::http
