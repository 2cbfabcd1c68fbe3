#include "core/store/redis/tls.h"

#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/policy/address.h"

namespace sluice::redis {
namespace {

std::string TlsReason(unsigned long error) {
  if (ERR_SYSTEM_ERROR(error)) return std::strerror(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return reason == nullptr ? "" : reason;
}

absl::Status CannotLoad(absl::string_view what, const std::string& path) {
  const std::string reason = TlsReason(ERR_get_error());
  ERR_clear_error();
  return absl::InvalidArgumentError(
      absl::StrCat("cannot load ", what, " from ", Printable(path), ": ", reason));
}

bool IsAddress(const std::string& host) { return Network::ParseAddress(host).has_value(); }

}  // namespace

Tls::Tls(std::string url_host)
    : context_(SSL_CTX_new(TLS_client_method()), SSL_CTX_free), url_host_(std::move(url_host)) {}

absl::StatusOr<Tls> Tls::Load(const RedisOptions& options) {
  Tls tls(options.address.host);
  SSL_CTX* context = tls.context_.get();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  // An encrypted key fails, rather than ask at the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  if (options.tls_ca.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else if (SSL_CTX_load_verify_locations(context, options.tls_ca.c_str(), nullptr) != 1) {
    return CannotLoad("CA certificates", options.tls_ca);
  }
  if (options.tls_cert.empty()) return tls;
  if (SSL_CTX_use_certificate_chain_file(context, options.tls_cert.c_str()) != 1) {
    return CannotLoad("a certificate", options.tls_cert);
  }
  if (SSL_CTX_use_PrivateKey_file(context, options.tls_key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return CannotLoad("the certificate's private key", options.tls_key);
  }
  return tls;
}

bufferevent* Tls::NewSocket(const EventLoop& loop, const std::string& host,
                            int socket_options) const {
  const std::string& name = IsAddress(host) && !IsAddress(url_host_) ? url_host_ : host;
  SSL* session = SSL_new(context_.get());
  SSL_set1_host(session, name.c_str());  // It takes an address too.
  if (!IsAddress(name)) {
    SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
             const_cast<char*>(name.c_str()));
  }
  return bufferevent_openssl_socket_new(loop.base(), -1, session, BUFFEREVENT_SSL_CONNECTING,
                                        socket_options);
}

std::string Tls::Fault(bufferevent* socket) {
  const long verdict = SSL_get_verify_result(bufferevent_openssl_get_ssl(socket));
  if (verdict != X509_V_OK) {
    return absl::StrCat("its certificate is not trusted: ", X509_verify_cert_error_string(verdict));
  }
  while (const unsigned long error = bufferevent_get_openssl_error(socket)) {
    if (ERR_GET_LIB(error) == ERR_LIB_SSL) return absl::StrCat("TLS failed: ", TlsReason(error));
  }
  return "";
}

}  // namespace sluice::redis
