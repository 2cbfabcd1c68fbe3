#ifndef SLUICE_TESTS_CLIENT_LIBRARY_TLS_DOORMAN_H_
#define SLUICE_TESTS_CLIENT_LIBRARY_TLS_DOORMAN_H_

#include <openssl/ssl.h>
#include <sys/socket.h>

#include <csignal>
#include <memory>
#include <string>
#include <thread>

#include "tests/support/certificate.h"

namespace sluice::testing {

// A balancer with no server behind it: it finishes each TLS handshake, and hangs up.
class TlsDoorman {
 public:
  // It asks for a client certificate if it is given a CA.
  TlsDoorman(const Certificate& own, const std::string& client_ca) {
    std::signal(SIGPIPE, SIG_IGN);
    SSL_CTX_use_certificate_chain_file(context_.get(), own.cert.c_str());
    SSL_CTX_use_PrivateKey_file(context_.get(), own.key.c_str(), SSL_FILETYPE_PEM);
    SSL_CTX_set_alpn_select_cb(context_.get(), ChooseHttp2, nullptr);
    if (!client_ca.empty()) {
      SSL_CTX_load_verify_file(context_.get(), client_ca.c_str());
      SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
                         nullptr);
    }
    BIO_do_accept(listener_.get());
    address_ = std::string("127.0.0.1:") + BIO_get_accept_port(listener_.get());
    thread_ = std::thread([this] {
      while (BIO_do_accept(listener_.get()) > 0) {
        const std::shared_ptr<SSL> tls(SSL_new(context_.get()), SSL_free);
        BIO* connection = BIO_pop(listener_.get());
        SSL_set_bio(tls.get(), connection, connection);
        SSL_accept(tls.get());
      }
    });
  }

  ~TlsDoorman() {
    shutdown(static_cast<int>(BIO_get_fd(listener_.get(), nullptr)), SHUT_RDWR);
    thread_.join();
  }

  const std::string& address() const { return address_; }

 private:
  static int ChooseHttp2(SSL* /*tls*/, const unsigned char** chosen, unsigned char* size,
                         const unsigned char* /*offered*/, unsigned /*offered_size*/,
                         void* /*unused*/) {
    *chosen = reinterpret_cast<const unsigned char*>("h2");
    *size = 2;
    return SSL_TLSEXT_ERR_OK;
  }

  const std::shared_ptr<SSL_CTX> context_{SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  const std::shared_ptr<BIO> listener_{BIO_new_accept("127.0.0.1:0"), BIO_free_all};
  std::string address_;
  std::thread thread_;
};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_CLIENT_LIBRARY_TLS_DOORMAN_H_
