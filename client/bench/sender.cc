#include "client/bench/sender.h"

#include <deque>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "client/library/connection.h"
#include "client/library/messages.h"
#include "sluice/v1/rate_limiter.grpc.pb.h"

namespace sluice::bench {
namespace {

using Stub = v1::RateLimiter::Stub;

template <typename Message>
concept ManyRequests = requires(Message message) {
  message.add_requests();
};

// What every kind of sender has: a connection, and a message that it refills for each call.
template <typename Message>
class MessageSender : public Sender {
 public:
  MessageSender(Run& run, ClientNames& names, grpc::CompletionQueue& events)
      : run_(run), events_(events), connection_(run.plan().server), names_(names) {
    if constexpr (ManyRequests<Message>) {
      for (int64_t i = 0; i < run.plan().batch; ++i) {
        message_.add_requests()->set_policy(run.plan().policy);
      }
    } else {
      message_.set_policy(run.plan().policy);
    }
    link_.channel->WaitForConnected(std::chrono::system_clock::now() + run.plan().server.timeout);
  }

 protected:
  const Message& NextMessage() {
    if constexpr (ManyRequests<Message>) {
      for (auto& request : *message_.mutable_requests()) names_.Next(*request.mutable_client());
    } else {
      names_.Next(*message_.mutable_client());
    }
    return message_;
  }

  // A request counts as refused unless the reply says otherwise, so that a server that only sends
  // empty replies can be timed too.
  template <typename Reply>
  void RecordReply(Clock::time_point due, const Reply& reply) {
    Counts counts;
    absl::Status error;
    if constexpr (ManyRequests<Message>) {
      for (const v1::AllowResponse& response : reply.responses()) {
        counts.allowed += response.allowed();
        if (response.has_error() && ++counts.errors == 1) error = client::Decode(response).status();
      }
    } else if constexpr (std::is_same_v<Reply, v1::AllowResponse>) {
      counts.allowed = reply.allowed();
    } else {
      counts.allowed = reply.retry_after().seconds() == 0 && reply.retry_after().nanos() == 0;
    }
    counts.refused = run_.plan().batch - counts.allowed - counts.errors;
    run_.Record(due, counts, error);
  }

  void RecordFailure(Clock::time_point due, grpc::Status status) {
    if (cancelled_) status = {grpc::StatusCode::DEADLINE_EXCEEDED, ""};
    run_.Record(due, {.errors = run_.plan().batch}, connection_.Explain(status));
  }

  Run& run_;
  grpc::CompletionQueue& events_;
  client::Connection connection_;
  const client::Link link_ = connection_.CurrentLink();
  Stub stub_{link_.channel};
  bool cancelled_ = false;

 private:
  ClientNames& names_;
  Message message_;
};

// Its calls have no deadlines, which would cost both ends a timer each.
template <typename Message, typename Reply, auto kStart>
class UnarySender final : public MessageSender<Message> {
 public:
  UnarySender(Run& run, ClientNames& names, grpc::CompletionQueue& events)
      : MessageSender<Message>(run, names, events), slots_(run.plan().in_flight) {
    for (Slot& slot : slots_) {
      slot.finished = [this, &slot](bool) { OnFinished(slot); };
      free_.push_back(&slot);
    }
  }

  bool HasRoom() const override { return !free_.empty(); }
  bool idle() const override { return free_.size() == slots_.size(); }

  void Send(Clock::time_point due) override {
    Slot& slot = *free_.back();
    free_.pop_back();
    slot.due = due;
    this->connection_.Authorize(slot.context.emplace());
    (this->stub_.*kStart)(&*slot.context, this->NextMessage(), &this->events_)
        ->Finish(&slot.reply, &slot.status, &slot.finished);
  }

  void Cancel() override {
    this->cancelled_ = true;
    for (Slot& slot : slots_) {
      if (slot.context) slot.context->TryCancel();
    }
  }

 private:
  struct Slot {
    std::optional<grpc::ClientContext> context;
    Reply reply;
    grpc::Status status;
    Clock::time_point due;
    Sender::Event finished;
  };

  void OnFinished(Slot& slot) {
    if (slot.status.ok()) {
      this->RecordReply(slot.due, slot.reply);
    } else {
      this->RecordFailure(slot.due, slot.status);
    }
    slot.context.reset();
    free_.push_back(&slot);
  }

  std::vector<Slot> slots_;
  std::vector<Slot*> free_;
};

// One stream. If the server ends it, the sender sends no more.
class StreamSender final : public MessageSender<v1::StreamAllowRequest> {
 public:
  StreamSender(Run& run, ClientNames& names, grpc::CompletionQueue& events)
      : MessageSender(run, names, events) {
    connection_.Authorize(context_);
    stream_ = stub_.AsyncStreamAllow(&context_, &events_, &written_);
    stream_->Read(&reply_, &read_);
  }

  bool HasRoom() const override {
    return reading_ && !writing_ && static_cast<int64_t>(due_.size()) < run_.plan().in_flight;
  }
  bool idle() const override { return finished_; }

  void Send(Clock::time_point due) override {
    due_.push_back(due);
    writing_ = true;
    stream_->Write(NextMessage(), &written_);
  }

  void Close() override {
    if (std::exchange(closed_, true) || writing_ || !reading_) return;
    Proceed();
  }

  void Cancel() override {
    cancelled_ = true;
    context_.TryCancel();
  }

 private:
  void OnRead(bool ok) {
    reading_ = ok;
    if (!ok) {
      if (!writing_) Proceed();
      return;
    }
    if (!due_.empty()) {
      RecordReply(due_.front(), reply_);
      due_.pop_front();
    }
    stream_->Read(&reply_, &read_);
  }

  // Takes the stream's next step towards its end. No write may be under way.
  void Proceed() {
    writing_ = false;
    if (!reading_) {
      stream_->Finish(&status_, &ended_);
    } else if (closed_ && !std::exchange(half_closed_, true)) {
      writing_ = true;
      stream_->WritesDone(&written_);
    }
  }

  void OnEnded() {
    finished_ = true;
    if (status_.ok()) status_ = {grpc::StatusCode::UNAVAILABLE, "it ended the stream"};
    if (due_.empty() && !closed_) due_.push_back(Clock::now());  // The call that it cannot send.
    for (const Clock::time_point due : due_) RecordFailure(due, status_);
  }

  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<v1::StreamAllowRequest, v1::StreamAllowResponse>>
      stream_;
  v1::StreamAllowResponse reply_;
  grpc::Status status_;
  std::deque<Clock::time_point> due_;  // Of the unanswered messages.
  bool writing_ = true;
  bool reading_ = true;
  bool closed_ = false;
  bool half_closed_ = false;
  bool finished_ = false;
  Event written_ = [this](bool) { Proceed(); };
  Event read_ = [this](bool ok) { OnRead(ok); };
  Event ended_ = [this](bool) { OnEnded(); };
};

}  // namespace

std::unique_ptr<Sender> Sender::Open(Run& run, ClientNames& names, grpc::CompletionQueue& events) {
  using AllowSender = UnarySender<v1::AllowRequest, v1::AllowResponse, &Stub::AsyncAllow>;
  using RetryAfterSender =
      UnarySender<v1::RetryAfterRequest, v1::RetryAfterResponse, &Stub::AsyncRetryAfter>;
  using BatchSender =
      UnarySender<v1::BatchAllowRequest, v1::BatchAllowResponse, &Stub::AsyncBatchAllow>;
  switch (run.plan().mode) {
    case Mode::kUnary:
      return std::make_unique<AllowSender>(run, names, events);
    case Mode::kRetryAfter:
      return std::make_unique<RetryAfterSender>(run, names, events);
    case Mode::kBatch:
      return std::make_unique<BatchSender>(run, names, events);
    default:
      return std::make_unique<StreamSender>(run, names, events);
  }
}

}  // namespace sluice::bench
