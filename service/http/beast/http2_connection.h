#ifndef SLUICE_SERVICE_HTTP_BEAST_HTTP2_CONNECTION_H_
#define SLUICE_SERVICE_HTTP_BEAST_HTTP2_CONNECTION_H_

#include <memory>

#include "service/http/beast/connection.h"
#include "service/http/http2_session.h"

namespace sluice::beast {

// Carries an Http2Session's bytes. Requests are read throughout a turn of the loop, decided
// together at its end, and answered with one write. It stops reading while the peer does.
class Http2Connection final : public Connection {
 public:
  Http2Connection(Loop& loop, std::unique_ptr<Channel> channel);

  void Start() override { Received(0); }
  void Sweep(Instant now, CallBudget::Duration patience) override;
  void BeginTurn() override;
  void EndTurn() override;
  Instant waiting_since() const override { return session_.is_serving() ? kNever : active_at_; }
  void Close() override;

 private:
  void Received(size_t bytes) override;
  void Sent() override;
  void RequestTurn();

  Http2Session session_;
  Reservation unsent_;
  bool has_turn_ = false;
  bool has_backlog_ = false;  // The last read filled its buffer.
  int postponed_turns_ = 0;
  Instant active_at_;  // When it last had a request.
  Instant writing_since_ = kNever;
  Instant closing_since_ = kNever;
  Instant lingering_since_ = kNever;
};

}  // namespace sluice::beast

#endif  // SLUICE_SERVICE_HTTP_BEAST_HTTP2_CONNECTION_H_
