// HttpListener on Boost.Asio and Beast. No header of theirs leaves this folder.

#include <nghttp2/nghttp2.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "core/base/log.h"
#include "core/base/status_macros.h"
#include "service/http/beast/asio.h"
#include "service/http/beast/loop.h"
#include "service/http/listener.h"

namespace sluice::beast {
namespace {

int ChooseProtocol(SSL* /*tls*/, const unsigned char** chosen, unsigned char* size,
                   const unsigned char* offered, unsigned offered_size, void* /*unused*/) {
  const int found = nghttp2_select_next_protocol(const_cast<unsigned char**>(chosen), size, offered,
                                                 offered_size);
  return found >= 0 ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

// Null if there is no certificate.
absl::StatusOr<TlsContext> MakeTlsContext(const Certificates& certificates) {
  const std::string identity = certificates.identity_path();
  const std::string client_ca = certificates.client_ca_path();
  if (identity.empty()) return TlsContext();
  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX* native = context->native_handle();
  SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
  SSL_CTX_set_options(native, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  // No session is resumed, so every connection shows a certificate that is valid now.
  SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(native, 0);
  SSL_CTX_set_alpn_select_cb(native, ChooseProtocol, nullptr);

  ErrorCode error;
  context->use_certificate_chain_file(identity, error);
  if (!error) context->use_private_key_file(identity, asio::ssl::context::pem, error);
  if (!error && !client_ca.empty()) {
    context->load_verify_file(client_ca, error);
    SSL_CTX_set_verify(native, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  if (!error) return context;
  return absl::InternalError("HTTP cannot use the certificates: " + error.message());
}

Protocol ProtocolOf(const Descriptor& socket) {
  int family = AF_UNSPEC;
  socklen_t size = sizeof family;
  getsockopt(socket.get(), SOL_SOCKET, SO_DOMAIN, &family, &size);
  return {family, 0};
}

// Accepts connections on a thread of its own, and deals them to the loops in turn.
class BeastListener final : public HttpListener {
 public:
  BeastListener(Descriptor socket, ListenerState state, TlsContext tls)
      : state_(std::move(state)),
        protocol_(ProtocolOf(socket)),
        threads_(std::min(state_.options.threads, state_.options.max_connections)),
        tls_(std::move(tls)) {
    acceptor_.assign(protocol_, socket.Release());
    for (size_t i = 0; i < threads_; ++i) AddLoop();
    Accept();
    thread_ = std::thread([this] { context_.run(); });
  }

  ~BeastListener() override { Drain(); }

  void Drain() final {
    if (!thread_.joinable()) return;
    Post(context_, [this] {
      ErrorCode ignored;
      acceptor_.close(ignored);
      pause_.cancel();
    });
    thread_.join();
    for (const auto& loop : loops_) loop->Drain();
  }

  absl::Status UseCertificates(const Certificates& certificates) override {
    SLUICE_ASSIGN_OR_RETURN(TlsContext tls, MakeTlsContext(certificates));
    Post(context_, [this, tls] { tls_ = tls; });
    return absl::OkStatus();
  }

 private:
  void AddLoop() {
    loops_.push_back(std::make_unique<Loop>(state_, state_.options.max_connections / threads_));
  }

  Loop& NextLoop() {
    if (!state_.options.is_stalled()) return *loops_[accepted_++ % threads_];
    if (loops_.size() == threads_) AddLoop();
    return *loops_.back();
  }

  void Accept() {
    if (!acceptor_.is_open()) return;
    acceptor_.async_accept(context_, [this](ErrorCode error, Socket accepted) {
      if (!error) {
        Loop& loop = NextLoop();
        loop.Adopt(Socket(loop.context(), protocol_, accepted.release()), tls_);
        if (loop.being_adopted() * threads_ < kMostBeingAdopted) return Accept();
        return AcceptOnceAdopted(loop);
      }
      if (!acceptor_.is_open()) return;
      Log(LogLevel::kWarning, "cannot accept an HTTP connection: " + error.message());
      After(pause_, std::chrono::milliseconds(100), [this](ErrorCode) { Accept(); });
    });
  }

  // A flood would otherwise queue for a busy loop, outside the cap, until no descriptor was left.
  void AcceptOnceAdopted(const Loop& loop) {
    After(pause_, std::chrono::milliseconds(1), [this, &loop](ErrorCode) {
      const bool waits =
          acceptor_.is_open() && loop.being_adopted() > 0 && !state_.options.is_stalled();
      waits ? AcceptOnceAdopted(loop) : Accept();
    });
  }

  static constexpr size_t kMostBeingAdopted = 32;

  ListenerState state_;
  const Protocol protocol_;
  const size_t threads_;
  TlsContext tls_;
  std::vector<std::unique_ptr<Loop>> loops_;  // The spare is last, once it has been needed.
  size_t accepted_ = 0;

  asio::io_context context_{1};
  asio::basic_socket_acceptor<Protocol, Executor> acceptor_{context_};
  Timer pause_{context_};
  std::thread thread_;
};

}  // namespace
}  // namespace sluice::beast

namespace sluice {

absl::StatusOr<std::unique_ptr<HttpListener>> HttpListener::Start(
    Descriptor socket, const ListenerOptions& options, const Certificates& certificates,
    const Router& router, Handler& handler, ConnectionCounts& counts) {
  SLUICE_ASSIGN_OR_RETURN(beast::TlsContext tls, beast::MakeTlsContext(certificates));
  return std::make_unique<beast::BeastListener>(
      std::move(socket), beast::ListenerState{options, router, handler, counts}, std::move(tls));
}

}  // namespace sluice
