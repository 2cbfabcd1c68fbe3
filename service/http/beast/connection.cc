#include "service/http/beast/connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/pem.h>

#include <boost/asio/write.hpp>
#include <utility>

namespace sluice::beast {
namespace {

std::string PeerChainOf(const SSL* tls) {
  const std::shared_ptr<BIO> pem(BIO_new(BIO_s_mem()), BIO_free);
  if (X509* own = SSL_get0_peer_certificate(tls)) PEM_write_bio_X509(pem.get(), own);
  const STACK_OF(X509)* others = SSL_get_peer_cert_chain(tls);
  for (int i = 0; i < sk_X509_num(others); ++i)
    PEM_write_bio_X509(pem.get(), sk_X509_value(others, i));
  std::string text(BIO_ctrl_pending(pem.get()), '\0');
  BIO_read(pem.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

}  // namespace

Channel::Channel(Socket its_socket, TlsContext context)
    : socket(std::move(its_socket)), tls_context(std::move(context)) {
  const int on = 1;
  setsockopt(socket.native_handle(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (tls_context) tls.emplace(socket, *tls_context);
}

struct Connection::Step {
  void operator()(ErrorCode error, size_t bytes = 0) const {
    if (error || !self->is_open()) return self->Close();
    ((*self).*then)(bytes);
  }

  std::shared_ptr<Connection> self;
  void (Connection::*then)(size_t bytes);
};

bool Connection::ShouldClose(Instant now) const {
  const std::chrono::microseconds max_age = loop_.listener().options.max_connection_age;
  return loop_.draining() || (max_age.count() > 0 && now - channel_->opened > max_age);
}

void Connection::CloseSocket() {
  ErrorCode ignored;
  if (is_open()) channel_->socket.close(ignored);
}

void Connection::Close() {
  CloseSocket();
  loop_.Forget(*this);
}

void Connection::Handshake() {
  if (!channel_->tls) return Received(0);
  channel_->tls->async_handshake(asio::ssl::stream_base::server,
                                 Step{shared_from_this(), &Connection::AfterHandshake});
}

void Connection::AfterHandshake(size_t /*bytes*/) {
  if (channel_->tls) channel_->certificates = PeerChainOf(channel_->tls->native_handle());
  Received(0);
}

void Connection::Read() {
  if (std::exchange(is_reading_, true)) return;
  Step step{shared_from_this(), &Connection::AfterRead};
  const asio::mutable_buffer room = channel_->in.prepare(kReadBytes);
  if (channel_->tls && !is_lingering_) return channel_->tls->async_read_some(room, std::move(step));
  channel_->socket.async_read_some(room, std::move(step));
}

void Connection::AfterRead(size_t bytes) {
  is_reading_ = false;
  if (is_lingering_) return Read();
  loop_.SweepSoonIfShort();
  channel_->in.commit(bytes);
  Received(bytes);
}

void Connection::Write() {
  Step step{shared_from_this(), &Connection::AfterWrite};
  if (channel_->tls) return asio::async_write(*channel_->tls, asio::buffer(out_), std::move(step));
  asio::async_write(channel_->socket, asio::buffer(out_), std::move(step));
}

void Connection::AfterWrite(size_t bytes) {
  bytes > kReadBytes ? std::string().swap(out_) : out_.clear();
  Sent();
}

void Connection::Linger() {
  is_lingering_ = true;
  ErrorCode ignored;
  channel_->socket.shutdown(Socket::shutdown_send, ignored);
  Read();
}

}  // namespace sluice::beast
