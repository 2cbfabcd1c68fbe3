#include "client/library/call_queue.h"

#include <algorithm>

#include "client/library/messages.h"
#include "core/units.h"

namespace sluice::client {
namespace {

// A message is closed on reaching either. Larger ones would save nothing more.
constexpr size_t kFullMessageCalls = kMaxBatch / 4;
constexpr size_t kFullMessageBytes = kMaxMessageBytes / 4;
// Room for a charge's numbers and tags, and for the description of its limits in the reply.
constexpr size_t kChargeOverheadBytes = 64;
constexpr size_t kDetailBytes = 1024;

static_assert(kFullMessageBytes + kMaxCharges * (2 * kMaxClientBytes + kChargeOverheadBytes) <
              kMaxMessageBytes);

size_t BytesAtMost(const Client::Request& request) {
  const size_t overhead = request.detail ? kDetailBytes : kChargeOverheadBytes;
  size_t bytes = request.client.size() + request.policy.size() + overhead;
  for (const Client::Charge& charge : request.also) {
    bytes += charge.client.size() + charge.policy.size() + overhead;
  }
  return bytes;
}

bool HasEnded(const Call& call) { return !call.done; }

}  // namespace

void CallQueue::Add(Call&& call) {
  earliest_deadline_ = std::min(earliest_deadline_, call.deadline);
  waiting_.push_back(std::move(call));
}

bool CallQueue::AwaitsAnswer() const { return !std::all_of(sent_.begin(), sent_.end(), HasEnded); }

void CallQueue::Send(v1::StreamAllowRequest& message) {
  message.Clear();
  size_t calls = 0;
  for (size_t bytes = 0;
       !waiting_.empty() && calls < kFullMessageCalls && bytes < kFullMessageBytes; ++calls) {
    Encode(waiting_.front().request, *message.add_requests());
    bytes += BytesAtMost(waiting_.front().request);
    sent_.push_back(std::move(waiting_.front()));
    waiting_.pop_front();
  }
  message_sizes_.push_back(calls);
}

void CallQueue::Answer(const v1::StreamAllowResponse& reply) {
  const size_t calls = message_sizes_.front();
  message_sizes_.pop_front();
  const bool counts_match = static_cast<size_t>(reply.responses_size()) == calls;
  for (size_t i = 0; i < calls; ++i) {
    EndCall(sent_.front(), counts_match ? Decode(reply.responses(static_cast<int>(i)))
                                        : MiscountError(calls, reply.responses_size()));
    sent_.pop_front();
  }
}

void CallQueue::Unsend() {
  for (; !sent_.empty(); sent_.pop_back()) {
    if (!HasEnded(sent_.back())) waiting_.push_front(std::move(sent_.back()));
  }
  message_sizes_.clear();
}

void CallQueue::FailSent(const absl::Status& error) {
  for (Call& call : sent_) EndCall(call, error);
  sent_.clear();
  message_sizes_.clear();
}

void CallQueue::FailWaiting(const absl::Status& error) {
  for (Call& call : waiting_) EndCall(call, error);
  waiting_.clear();
}

void CallQueue::Expire(Instant now, const absl::Status& error) {
  earliest_deadline_ = Instant::max();
  for (std::deque<Call>* calls : {&sent_, &waiting_}) {
    for (Call& call : *calls) {
      if (call.deadline <= now) {
        EndCall(call, error);
      } else {
        earliest_deadline_ = std::min(earliest_deadline_, call.deadline);
      }
    }
  }
  std::erase_if(waiting_, HasEnded);
}

void CallQueue::EndCall(Call& call, absl::StatusOr<Client::Decision> outcome) {
  if (!HasEnded(call)) end_(std::exchange(call.done, nullptr), std::move(outcome));
}

}  // namespace sluice::client
