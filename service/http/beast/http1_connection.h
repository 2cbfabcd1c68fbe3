#ifndef SLUICE_SERVICE_HTTP_BEAST_HTTP1_CONNECTION_H_
#define SLUICE_SERVICE_HTTP_BEAST_HTTP1_CONNECTION_H_

#include "service/http/beast/connection.h"

// Beast, after Asio.
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <memory>
#include <optional>
#include <utility>

#include "service/http/exchange.h"

namespace sluice::beast {

// Reads a request, has it served, writes the reply, and repeats. It reads nothing while a reply is
// owed, so a peer cannot queue work. Every connection starts as one of these.
class Http1Connection final : public Connection, private HttpExchange {
 public:
  Http1Connection(Loop& loop, std::unique_ptr<Channel> channel)
      : Connection(loop, std::move(channel)), HttpExchange(loop) {}

  void Start() override;
  void Sweep(Instant now, CallBudget::Duration patience) override;
  Instant waiting_since() const override { return waiting_since_; }

 private:
  enum class Phase { kIdle, kReceiving, kServing, kSending, kClosing };

  void Enter(Phase phase);
  void AwaitRequest();
  void Received(size_t bytes) override;
  void Parse();
  void TakeHeader();
  // Returns true if the request has been refused.
  bool RefuseIfBad(ErrorCode error);
  void AwaitBody();
  void Respond() override;
  void Sent() override;

  Phase phase_ = Phase::kIdle;
  Instant waiting_since_;
  Instant closing_since_ = kNever;

  std::optional<boost::beast::http::request_parser<boost::beast::http::string_body>> parser_;
  size_t parsed_bytes_ = 0;
  bool may_be_http2_ = true;
  bool keep_alive_ = false;
};

}  // namespace sluice::beast

#endif  // SLUICE_SERVICE_HTTP_BEAST_HTTP1_CONNECTION_H_
