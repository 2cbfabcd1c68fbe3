#ifndef SLUICE_CLIENT_LIBRARY_CALL_QUEUE_H_
#define SLUICE_CLIENT_LIBRARY_CALL_QUEUE_H_

#include <cstddef>
#include <deque>
#include <functional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/library/connection.h"
#include "sluice/client.h"
#include "sluice/v1/rate_limiter.pb.h"

namespace sluice::client {

struct Call {
  Client::Request request;
  Instant deadline;
  Client::Callback done;  // Empty once the call has ended.
};

// The Allow calls of a stream, in order: those that were sent, and those still waiting to be.
// Not thread-safe.
class CallQueue {
 public:
  // Ends a call. It runs once for each, and must not use the queue.
  using End = std::function<void(const Client::Callback&, absl::StatusOr<Client::Decision>)>;

  explicit CallQueue(End end) : end_(std::move(end)) {}

  void Add(Call&& call);

  size_t waiting() const { return waiting_.size(); }
  size_t unanswered_messages() const { return message_sizes_.size(); }
  // Whether any call that was sent is still before its deadline.
  bool AwaitsAnswer() const;
  // No call's deadline is earlier than this.
  Instant earliest_deadline() const { return earliest_deadline_; }

  // Fills a message, well within the server's limits, and counts its calls as sent.
  void Send(v1::StreamAllowRequest& message);
  // Ends the calls of the oldest unanswered message.
  void Answer(const v1::StreamAllowResponse& reply);
  // Puts the sent calls back at the front. Only for calls that the server has not decided.
  void Unsend();

  void FailSent(const absl::Status& error);
  void FailWaiting(const absl::Status& error);
  // Ends the calls whose deadlines have passed. A sent one keeps its place, for its answer.
  void Expire(Instant now, const absl::Status& error);

 private:
  void EndCall(Call& call, absl::StatusOr<Client::Decision> outcome);

  const End end_;
  std::deque<Call> sent_;
  std::deque<size_t> message_sizes_;  // How `sent_` divides into messages.
  std::deque<Call> waiting_;
  Instant earliest_deadline_ = Instant::max();
};

}  // namespace sluice::client

#endif  // SLUICE_CLIENT_LIBRARY_CALL_QUEUE_H_
