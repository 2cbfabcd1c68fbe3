#include "service/http/beast/http2_connection.h"

#include <algorithm>
#include <utility>

namespace sluice::beast {
namespace {

// A backlog is read for up to this many turns before any of it is served. After a pause most of its
// calls have been reset further on, and those are then neither charged nor answered.
constexpr int kMaxPostponedTurns = 64;

}  // namespace

Http2Connection::Http2Connection(Loop& loop, std::unique_ptr<Channel> channel)
    : Connection(loop, std::move(channel)),
      session_(loop, loop.listener().router, channel_->certificates, [this] { RequestTurn(); }),
      unsent_(loop.listener().handler.call_budget()),
      active_at_(channel_->opened) {}

void Http2Connection::RequestTurn() {
  if (!std::exchange(has_turn_, true)) loop_.ScheduleTurn(shared_from_this());
}

void Http2Connection::Received(size_t bytes) {
  boost::beast::flat_buffer& in = channel_->in;
  const Instant now = std::chrono::steady_clock::now();
  session_.Receive({static_cast<const char*>(in.data().data()), in.size()}, now);
  in.consume(in.size());
  if (!session_.is_idle()) active_at_ = now;
  has_backlog_ = bytes == kReadBytes;
  RequestTurn();
  if (writing_since_ == kNever && !session_.is_over()) Read();
}

void Http2Connection::BeginTurn() {
  if (std::exchange(has_backlog_, false) && ++postponed_turns_ < kMaxPostponedTurns) return;
  postponed_turns_ = 0;
  session_.Dispatch();
}

void Http2Connection::EndTurn() {
  has_turn_ = false;
  if (postponed_turns_ > 0) RequestTurn();
  if (!is_open()) return Close();
  if (writing_since_ != kNever || lingering_since_ != kNever) return;
  session_.Send(out_);
  if (!out_.empty()) {
    writing_since_ = loop_.turn_decided_at();
    unsent_.Resize(out_.size());
    Write();
  } else if (session_.is_over()) {
    session_.Abandon();
    lingering_since_ = loop_.turn_decided_at();
    Linger();
  }
}

void Http2Connection::Sent() {
  writing_since_ = kNever;
  unsent_.Resize(0);
  if (!session_.is_over()) Read();
  if (session_.has_more_to_do()) RequestTurn();
}

void Http2Connection::Sweep(Instant now, CallBudget::Duration patience) {
  if (!is_open()) return;
  if (now - lingering_since_ > kLastCall) return Close();
  if (ShouldClose(now) ||
      (session_.is_idle() && now - active_at_ > loop_.listener().options.idle_timeout)) {
    closing_since_ = std::min(closing_since_, now);
    session_.BeginDrain();
  }
  if (loop_.draining()) patience = std::min<CallBudget::Duration>(patience, kLastRequest);
  if (now - writing_since_ > patience) {
    ++loop_.listener().counts.timed_out;
    return Close();
  }
  if (now - closing_since_ > (loop_.draining() ? kLastCall : kLastRequest))
    session_.StopAccepting();
  session_.Expire(now, patience);
  if (session_.has_more_to_do()) RequestTurn();
}

// A route that has one of its requests will ask for another turn.
void Http2Connection::Close() {
  CloseSocket();
  session_.Abandon();
  if (!session_.is_serving()) Connection::Close();
}

}  // namespace sluice::beast
