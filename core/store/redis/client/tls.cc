#include "core/store/redis/client/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <boost/asio/ssl/context.hpp>
#include <cstring>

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

absl::StatusOr<std::shared_ptr<Tls>> Tls::Load(const RedisOptions& options) {
  if (!options.tls) {
    if (options.tls_ca.empty() && options.tls_cert.empty()) return nullptr;
    return absl::InvalidArgumentError("certificates are given, but the URL is not rediss://");
  }
  using boost::asio::ssl::context;
  auto tls = std::make_shared<Tls>();
  tls->url_host_ = options.addresses.front().host;
  tls->context_ = std::make_shared<context>(context::tls_client);
  SSL_CTX* settings = tls->context_->native_handle();
  SSL_CTX_set_min_proto_version(settings, TLS1_2_VERSION);
  SSL_CTX_set_verify(settings, SSL_VERIFY_PEER, nullptr);
  // An encrypted key fails, rather than ask at the terminal.
  SSL_CTX_set_default_passwd_cb(settings, [](char*, int, int, void*) { return 0; });
  if (options.tls_ca.empty()) {
    SSL_CTX_set_default_verify_paths(settings);
  } else if (SSL_CTX_load_verify_locations(settings, options.tls_ca.c_str(), nullptr) != 1) {
    return CannotLoad("CA certificates", options.tls_ca);
  }
  if (options.tls_cert.empty()) return tls;
  if (SSL_CTX_use_certificate_chain_file(settings, options.tls_cert.c_str()) != 1) {
    return CannotLoad("a certificate", options.tls_cert);
  }
  if (SSL_CTX_use_PrivateKey_file(settings, options.tls_key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(settings) != 1) {
    return CannotLoad("the certificate's private key", options.tls_key);
  }
  return tls;
}

void Tls::ExpectHost(SSL& session, const std::string& host) const {
  const std::string& name = IsAddress(host) && !IsAddress(url_host_) ? url_host_ : host;
  SSL_set1_host(&session, name.c_str());  // It takes an address too.
  if (IsAddress(name)) return;
  SSL_ctrl(&session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
           const_cast<char*>(name.c_str()));
}

std::string Tls::Distrust(const SSL& session) {
  const long verdict = SSL_get_verify_result(&session);
  if (verdict == X509_V_OK) return "";
  return absl::StrCat("its certificate is not trusted: ", X509_verify_cert_error_string(verdict));
}

}  // namespace sluice::redis
