#ifndef SLUICE_SERVICE_HTTP_BEAST_CONNECTION_H_
#define SLUICE_SERVICE_HTTP_BEAST_CONNECTION_H_

#include "service/http/beast/asio.h"

// Beast, after Asio.
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "service/http/beast/loop.h"
#include "service/http/exchange.h"

namespace sluice::beast {

// Reads a request, has it served, writes the reply, and repeats. It reads nothing while a reply is
// owed, so a peer cannot queue work. All but Finish runs on its loop's thread.
class Connection final : public HttpExchange, public std::enable_shared_from_this<Connection> {
 public:
  using Instant = std::chrono::steady_clock::time_point;
  static constexpr Instant kNever = Instant::max();

  Connection(Loop& loop, Socket socket, TlsContext tls);

  void Start();
  // Shortens the present wait, because the loop is draining.
  void Hurry();
  void TimeOut();
  void Close();

  // When it began to wait for its peer, and when it gives up. Both are kNever while a route has
  // the request, and it must not be closed then.
  Instant waiting_since() const { return waiting_since_; }
  Instant deadline() const { return deadline_; }

 private:
  enum class Phase { kIdle, kReceiving, kServing, kSending, kClosing };
  using Then = void (Connection::*)(size_t bytes);
  // The one type of completion handler, so that each of Asio's operations is compiled once.
  struct Step;

  void Enter(Phase phase);
  void Read();
  void Write(Then then);

  void AwaitRequest();
  void Received(size_t bytes);
  void Parse();
  void Continued(size_t bytes);
  void TakeHeader();
  bool HasRoomForBody();
  void ReleaseBody();
  void Reject(int status, absl::string_view detail);

  void Finish() override;
  void Respond();
  void Sent(size_t bytes);
  void Discard(size_t bytes);

  Loop& loop_;
  Socket socket_;
  TlsContext tls_context_;
  std::optional<asio::ssl::stream<Socket&>> tls_;

  Phase phase_ = Phase::kIdle;
  Instant waiting_since_;
  Instant deadline_;

  boost::beast::flat_buffer in_;
  std::optional<boost::beast::http::request_parser<boost::beast::http::string_body>> parser_;
  size_t parsed_bytes_ = 0;
  bool holds_large_body_ = false;
  bool keep_alive_ = false;
  std::string out_;
};

}  // namespace sluice::beast

#endif  // SLUICE_SERVICE_HTTP_BEAST_CONNECTION_H_
