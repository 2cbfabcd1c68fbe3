#include "core/store/redis/client/socket.h"

// Asio 1.74 uses this without including it.
#include <utility>

// The rest.
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace sluice::redis {

namespace asio = boost::asio;

// Each operation under way keeps it alive.
class Socket::Stream : public std::enable_shared_from_this<Stream> {
 public:
  Stream(const EventLoop& loop, Target target, Events events)
      : loop_(loop),
        target_(std::move(target)),
        events_(std::move(events)),
        resolver_(loop.context()),
        socket_(loop.context().get_executor()),
        attempt_timer_(loop, [this] { GiveUpAttempt(); }) {}

  // Look-ups share one thread, so an address must not queue behind a slow name.
  void Resolve() {
    const RedisAddress& address = target_.address;
    ErrorCode is_name;
    const asio::ip::address number = asio::ip::make_address(address.host, is_name);
    if (!is_name) {
      endpoints_.emplace_back(number, address.port);
      return Connect();
    }
    resolver_.async_resolve(
        address.host, absl::StrCat(address.port),
        [this, self = shared_from_this()](ErrorCode error, const Tcp::resolver::results_type& all) {
          if (is_closed_) return;
          if (error) return events_.on_failure("cannot resolve the name: " + error.message());
          endpoints_.assign(all.begin(), all.end());
          events_.on_progress();
          Connect();
        });
  }

  void Write(absl::string_view bytes) {
    unsent_.append(bytes.data(), bytes.size());
    if (std::exchange(is_writing_, true)) return;
    loop_.Post([self = shared_from_this()] { self->WriteUnsent(); });
  }

  void Close() {
    is_closed_ = true;
    attempt_timer_.Stop();
    resolver_.cancel();
    CloseDescriptor();
  }

  size_t choice() const { return target_.first_choice + failed_attempts_; }

 private:
  using ErrorCode = boost::system::error_code;
  using Tcp = asio::ip::tcp;
  using TcpSocket = asio::basic_stream_socket<Tcp, asio::io_context::executor_type>;
  // One type of handler, as each new one compiles Asio's operations again.
  using Handler = std::function<void(ErrorCode, size_t)>;

  void CloseDescriptor() {
    ErrorCode ignored;
    socket_.close(ignored);
  }

  void Connect() {
    attempt_timer_.Restart(target_.patience);
    has_timed_out_ = false;
    const Tcp::endpoint& endpoint = endpoints_[choice() % endpoints_.size()];
    socket_.async_connect(endpoint, [this, self = shared_from_this()](ErrorCode error) {
      if (is_closed_) return;
      if (error || has_timed_out_) return TryNextAddress(error);
      socket_.set_option(Tcp::no_delay(true), error);
      socket_.set_option(Tcp::socket::keep_alive(true), error);
      events_.on_progress();
      target_.tls != nullptr ? ShakeHands() : Open();
    });
  }

  void ShakeHands() {
    tls_.emplace(socket_, target_.tls->context());
    target_.tls->ExpectHost(*tls_->native_handle(), target_.address.host);
    tls_->async_handshake(asio::ssl::stream_base::client,
                          [this, self = shared_from_this()](ErrorCode error) {
                            if (is_closed_) return;
                            error || has_timed_out_ ? TryNextAddress(error) : Open();
                          });
  }

  void GiveUpAttempt() {
    has_timed_out_ = true;
    CloseDescriptor();
  }

  void TryNextAddress(ErrorCode error) {
    const std::string cause = Explain(error);
    CloseDescriptor();
    ++failed_attempts_ < endpoints_.size() ? Connect() : events_.on_failure(cause);
  }

  std::string Explain(ErrorCode error) {
    if (has_timed_out_) return NoAnswerIn(target_.patience);
    if (error == asio::error::eof || error == asio::ssl::error::stream_truncated) {
      return "it closed the connection";
    }
    if (!tls_ || error.category() != asio::error::get_ssl_category()) return error.message();
    const std::string distrust = Tls::Distrust(*tls_->native_handle());
    return distrust.empty() ? "TLS failed: " + error.message() : distrust;
  }

  void Open() {
    attempt_timer_.Stop();
    Read();
    events_.on_open();
  }

  Handler OnSuccess(void (Stream::*next)(size_t)) {
    return [this, self = shared_from_this(), next](ErrorCode error, size_t bytes) {
      if (!is_closed_) error ? events_.on_failure(Explain(error)) : (this->*next)(bytes);
    };
  }

  void Read() {
    const asio::mutable_buffer room = asio::buffer(received_);
    tls_ ? tls_->async_read_some(room, OnSuccess(&Stream::Deliver))
         : socket_.async_read_some(room, OnSuccess(&Stream::Deliver));
  }

  void Deliver(size_t bytes) {
    events_.on_data({received_.data(), bytes});
    if (!is_closed_) Read();
  }

  void WriteUnsent(size_t /*written*/ = 0) {
    is_writing_ = !unsent_.empty() && !is_closed_;
    if (!is_writing_) return;
    sending_.swap(unsent_);
    unsent_.clear();
    const asio::const_buffer bytes = asio::buffer(sending_);
    tls_ ? asio::async_write(*tls_, bytes, OnSuccess(&Stream::WriteUnsent))
         : asio::async_write(socket_, bytes, OnSuccess(&Stream::WriteUnsent));
  }

  const EventLoop& loop_;
  const Target target_;
  const Events events_;
  Tcp::resolver resolver_;
  std::vector<Tcp::endpoint> endpoints_;
  size_t failed_attempts_ = 0;
  TcpSocket socket_;
  std::optional<asio::ssl::stream<TcpSocket&>> tls_;
  Timer attempt_timer_;
  bool has_timed_out_ = false;
  bool is_closed_ = false;

  std::array<char, 64 << 10> received_;
  std::string unsent_;
  std::string sending_;
  bool is_writing_ = false;
};

Socket::Socket(const EventLoop& loop, Target target, Events events)
    : stream_(std::make_shared<Stream>(loop, std::move(target), std::move(events))) {
  stream_->Resolve();
}

Socket::~Socket() { stream_->Close(); }

void Socket::Write(absl::string_view bytes) { stream_->Write(bytes); }

size_t Socket::choice() const { return stream_->choice(); }

std::string NoAnswerIn(Micros span) { return "no answer in " + FormatDuration(span); }

}  // namespace sluice::redis
