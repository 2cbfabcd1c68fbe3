#include "client/library/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <csignal>
#include <functional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/strip.h"
#include "grpcpp/security/tls_certificate_provider.h"
#include "grpcpp/security/tls_certificate_verifier.h"
#include "grpcpp/security/tls_credentials_options.h"

namespace sluice::client {
namespace {

namespace grpc_tls = grpc::experimental;

// The first object of its kind in `pem`, or null.
template <typename Object>
std::shared_ptr<Object> ParsePem(const std::string& pem,
                                 Object* (*read)(BIO*, Object**, pem_password_cb*, void*),
                                 void (*release)(Object*)) {
  const std::shared_ptr<BIO> text(BIO_new_mem_buf(pem.c_str(), -1), BIO_free);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  return {read(text.get(), nullptr, no_password, nullptr), release};
}

const char* ProblemWith(const Client::Tls& tls) {
  if (!tls.ca.empty() && !ParsePem(tls.ca, PEM_read_bio_X509, X509_free)) {
    return "tls: the CA holds no PEM certificate";
  }
  if (tls.cert.empty() != tls.key.empty()) return "tls: give a certificate and its key together";
  if (tls.cert.empty()) return nullptr;
  const std::shared_ptr<X509> cert = ParsePem(tls.cert, PEM_read_bio_X509, X509_free);
  const std::shared_ptr<EVP_PKEY> key = ParsePem(tls.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (!cert) return "tls: the certificate is not a PEM certificate";
  if (!key) return "tls: the key is not an unencrypted PEM key";
  if (X509_check_private_key(cert.get(), key.get()) != 1) {
    return "tls: the key does not belong to the certificate";
  }
  return nullptr;
}

// gRPC's own check of the server's name, which runs once the chain is verified, with a witness.
class WitnessedVerifier final : public grpc_tls::ExternalCertificateVerifier {
 public:
  explicit WitnessedVerifier(std::shared_ptr<std::atomic<bool>> verified)
      : verified_(std::move(verified)) {}

  bool Verify(grpc_tls::TlsCustomVerificationCheckRequest* request,
              std::function<void(grpc::Status)> callback, grpc::Status* status) override {
    const bool done = name_.Verify(request, std::move(callback), status);
    *verified_ = done && status->ok();
    return done;
  }

  void Cancel(grpc_tls::TlsCustomVerificationCheckRequest* request) override {
    name_.Cancel(request);
  }

 private:
  grpc_tls::HostNameCertificateVerifier name_;
  const std::shared_ptr<std::atomic<bool>> verified_;
};

void UseIdentity(const Client::Tls& tls, SSL_CTX* context) {
  if (tls.cert.empty()) return;
  const std::shared_ptr<BIO> chain(BIO_new_mem_buf(tls.cert.c_str(), -1), BIO_free);
  const auto next = [&] { return PEM_read_bio_X509(chain.get(), nullptr, nullptr, nullptr); };
  SSL_CTX_use_certificate(context, std::shared_ptr<X509>(next(), X509_free).get());
  SSL_CTX_use_PrivateKey(context, ParsePem(tls.key, PEM_read_bio_PrivateKey, EVP_PKEY_free).get());
  while (X509* issuer = next()) SSL_CTX_add0_chain_cert(context, issuer);
}

bool FailsAfterAskingForCertificate(const std::string& address, const Client::Tls& tls) {
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX_set_max_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_alpn_protos(context.get(), reinterpret_cast<const unsigned char*>("\x02h2"), 3);
  UseIdentity(tls, context.get());
  bool was_asked = false;
  SSL_CTX_set_cert_cb(
      context.get(), [](SSL*, void* asked) { return int{*static_cast<bool*>(asked) = true}; },
      &was_asked);
  const std::shared_ptr<BIO> connection(BIO_new_ssl_connect(context.get()), BIO_free_all);
  BIO_set_conn_hostname(connection.get(), address.c_str());
  // The timeout counts ticks of the wall clock's seconds, so 1 could be over at once.
  return BIO_do_connect_retry(connection.get(), /*timeout=*/2, /*nap_milliseconds=*/1) < 0 &&
         was_asked;
}

}  // namespace

bool RefusesClientCertificate(const std::string& server, const Client::Tls& tls) {
  if (server.starts_with("unix")) return true;
  bool refuses = false;
  // On a thread of its own, since OpenSSL's writes can raise SIGPIPE.
  std::thread([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    refuses =
        FailsAfterAskingForCertificate(std::string(absl::StripPrefix(server, "dns:///")), tls);
  }).join();
  return refuses;
}

absl::Status CheckTls(const Client::Tls& tls) {
  const char* problem = ProblemWith(tls);
  ERR_clear_error();
  return problem == nullptr ? absl::OkStatus() : absl::InvalidArgumentError(problem);
}

// Newer gRPCs deprecate this provider for one that older ones lack.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
std::shared_ptr<grpc::ChannelCredentials> TlsCredentials(
    const Client::Tls& tls, std::shared_ptr<std::atomic<bool>> verified) {
  grpc_tls::TlsChannelCredentialsOptions options;
  std::vector<grpc_tls::IdentityKeyCertPair> identity;
  if (!tls.cert.empty()) identity.push_back({tls.key, tls.cert});
  if (!tls.ca.empty() || !identity.empty()) {
    options.set_certificate_provider(
        std::make_shared<grpc_tls::StaticDataCertificateProvider>(tls.ca, identity));
  }
  if (!tls.ca.empty()) options.watch_root_certs();
  if (!identity.empty()) options.watch_identity_key_cert_pairs();
  options.set_certificate_verifier(
      grpc_tls::ExternalCertificateVerifier::Create<WitnessedVerifier>(std::move(verified)));
  return grpc_tls::TlsCredentials(options);
}
#pragma GCC diagnostic pop

}  // namespace sluice::client
