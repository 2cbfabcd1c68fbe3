#ifndef SLUICE_SERVICE_HTTP_BEAST_CONNECTION_H_
#define SLUICE_SERVICE_HTTP_BEAST_CONNECTION_H_

#include "service/http/beast/asio.h"

// Beast, after Asio.
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <memory>
#include <optional>
#include <string>

#include "service/http/beast/loop.h"

namespace sluice::beast {

// A peer's socket, which passes from an HTTP/1 connection to an HTTP/2 one if that is what it
// speaks.
struct Channel {
  Channel(Socket its_socket, TlsContext context);

  Socket socket;
  TlsContext tls_context;
  std::optional<asio::ssl::stream<Socket&>> tls;
  std::string certificates;  // The client's, as in Credentials.
  boost::beast::flat_buffer in;
  const Instant opened = std::chrono::steady_clock::now();
};

// What the two versions of HTTP share. It belongs to its loop's thread.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  static constexpr Instant kNever = Instant::max();

  virtual ~Connection() = default;

  virtual void Start() = 0;
  // Gives up on a peer that has kept a request waiting for longer than `patience`, or has been idle
  // too long. Begins to close if the loop is draining or the connection is old.
  virtual void Sweep(Instant now, CallBudget::Duration patience) = 0;
  // If it has asked the loop for a turn, these come before and after the turn's calls are decided.
  virtual void BeginTurn() {}
  virtual void EndTurn() {}

  // When it began to wait for its peer. It is kNever while a route has a request of its.
  virtual Instant waiting_since() const = 0;
  virtual void Close();

 protected:
  static constexpr size_t kReadBytes = size_t{16} << 10;
  // While it closes: how long a request may take to start, and then to arrive.
  static constexpr std::chrono::milliseconds kLastCall{100};
  static constexpr std::chrono::milliseconds kLastRequest{2000};

  Connection(Loop& loop, std::unique_ptr<Channel> channel)
      : loop_(loop), channel_(std::move(channel)) {}

  bool is_open() const { return channel_ != nullptr && channel_->socket.is_open(); }
  bool ShouldClose(Instant now) const;
  void CloseSocket();

  // Each ends in a call of Received or Sent, or else of Close.
  void Handshake();
  void Read();
  void Write();
  virtual void Received(size_t bytes) = 0;
  virtual void Sent() = 0;

  // Sends no more, and reads until the peer closes. Closing over unread input would reset the
  // connection, and could take the last reply with it.
  void Linger();

  Loop& loop_;
  std::unique_ptr<Channel> channel_;
  std::string out_;

 private:
  // The one type of completion handler, so that each of Asio's operations is compiled once.
  struct Step;

  void AfterHandshake(size_t bytes);
  void AfterRead(size_t bytes);
  void AfterWrite(size_t bytes);

  bool is_reading_ = false;
  bool is_lingering_ = false;
};

}  // namespace sluice::beast

#endif  // SLUICE_SERVICE_HTTP_BEAST_CONNECTION_H_
