#include "client/library/allow_stream.h"

#include <algorithm>
#include <optional>

#include "client/library/next_event.h"
#include "sluice/v1/rate_limiter.grpc.pb.h"

namespace sluice::client {
namespace {

// A write ends as soon as the kernel has the bytes, too soon for calls to gather behind it. So a
// message counts as under way until it is answered. Two may be, which keeps both ends busy; beyond
// that only a large message goes, so that a long round trip does not cap the throughput.
constexpr size_t kEagerMessages = 2;
constexpr size_t kLargeMessageCalls = 256;
constexpr size_t kMaxUnansweredMessages = 32;

// A connection that owes an answer for this long, with no caller left waiting for it, is dead.
constexpr std::chrono::seconds kLongestSilence{5};
// How long a server that drained is given to come back, or to be replaced.
constexpr std::chrono::seconds kSuccessorGrace{5};

// The completion queue's tags are the addresses of these.
struct {
  char written, read, finished, interrupted;
} tags;

// Whether the server, in ending the RPC, promised that it decided nothing that it did not answer.
bool LeftUndecided(const grpc::ClientContext& context) {
  const auto& trailers = context.GetServerTrailingMetadata();
  const auto found = trailers.find("sluice-unanswered");
  return found != trailers.end() && found->second == "undecided";
}

}  // namespace

struct AllowStream::Rpc {
  Link link;
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<v1::StreamAllowRequest, v1::StreamAllowResponse>>
      stream;
  v1::StreamAllowResponse reply;
  grpc::Status status;
  Instant silent_since;
  bool greeted = false;
  bool writing = false;
  bool reading = false;
  bool read_all = false;
  bool closing = false;  // Nothing more may be written.
  bool abandoned = false;
};

AllowStream::AllowStream(Connection& connection, CallQueue& calls)
    : connection_(connection), calls_(calls) {}

AllowStream::~AllowStream() {
  if (rpc_ != nullptr) rpc_->context.TryCancel();
  while (rpc_ != nullptr || interrupted_) {
    Listen();
    Poll(kLongestSilence);
  }
}

bool AllowStream::quiet() const {
  return rpc_ == nullptr ||
         (rpc_->greeted && !rpc_->writing && !rpc_->closing && calls_.unanswered_messages() == 0);
}

void AllowStream::Step() {
  const Instant now = std::chrono::steady_clock::now();
  if (calls_.earliest_deadline() <= now) {
    calls_.Expire(now, connection_.Explain({grpc::StatusCode::DEADLINE_EXCEEDED, ""}));
    return;
  }
  AbandonIfSilent(now);
  Send(now);
  Listen();
  Instant until = std::min(calls_.earliest_deadline(), now + std::chrono::seconds(1));
  if (rpc_ == nullptr) until = std::min(until, next_open_);
  Poll(until - now);
}

void AllowStream::CatchUp() {
  while (Poll({})) continue;
  if (rpc_ == nullptr || rpc_->link.channel->GetState(false) == GRPC_CHANNEL_READY) return;
  do {
    Listen();
  } while (Poll({}));
}

void AllowStream::Listen() {
  if (rpc_ == nullptr || rpc_->reading || rpc_->read_all) return;
  rpc_->reading = true;
  rpc_->stream->Read(&rpc_->reply, &tags.read);
}

void AllowStream::Interrupt() {
  if (!interrupted_.exchange(true)) {
    interruption_.Set(&events_, gpr_inf_past(GPR_CLOCK_MONOTONIC), &tags.interrupted);
  }
}

void AllowStream::Send(Instant now) {
  if (calls_.waiting() == 0) return;
  if (rpc_ == nullptr) {
    if (now >= next_open_) Open(now);
    return;
  }
  if (!rpc_->greeted || rpc_->writing || rpc_->closing) return;
  const size_t room =
      calls_.waiting() >= kLargeMessageCalls ? kMaxUnansweredMessages : kEagerMessages;
  if (calls_.unanswered_messages() >= room) return;
  calls_.Send(message_);
  Write(now);
}

void AllowStream::Open(Instant now) {
  rpc_ = std::make_unique<Rpc>();
  rpc_->link = connection_.CurrentLink();
  connection_.Authorize(rpc_->context);
  // The headers go with the greeting, so starting the call has no event of its own.
  rpc_->context.set_initial_metadata_corked(true);
  rpc_->stream = v1::RateLimiter::NewStub(rpc_->link.channel)
                     ->AsyncStreamAllow(&rpc_->context, &events_, nullptr);
  message_.Clear();
  Write(now);
}

void AllowStream::Write(Instant now) {
  if (calls_.unanswered_messages() <= 1) rpc_->silent_since = now;
  rpc_->writing = true;
  rpc_->stream->Write(message_, &tags.written);
}

void AllowStream::AbandonIfSilent(Instant now) {
  if (quiet() || rpc_->abandoned || now - rpc_->silent_since < kLongestSilence) return;
  if (calls_.AwaitsAnswer()) return;
  rpc_->abandoned = rpc_->closing = true;
  rpc_->context.TryCancel();
  connection_.HangUp();
}

bool AllowStream::Poll(std::chrono::nanoseconds patience) {
  const std::optional<Event> event = NextEvent(events_, patience);
  if (!event) return false;
  const auto [tag, ok] = *event;
  if (tag == &tags.interrupted) {
    interrupted_ = false;
  } else if (tag == &tags.finished) {
    OnFinished();
  } else {
    if (!ok) rpc_->closing = true;
    if (tag == &tags.written) rpc_->writing = false;
    if (tag == &tags.read) OnRead(ok);
    if (rpc_->read_all && !rpc_->writing) rpc_->stream->Finish(&rpc_->status, &tags.finished);
  }
  return true;
}

void AllowStream::OnRead(bool ok) {
  rpc_->reading = false;
  rpc_->read_all = !ok;
  if (!ok) return;
  rpc_->silent_since = std::chrono::steady_clock::now();
  if (calls_.unanswered_messages() > 0) calls_.Answer(rpc_->reply);
  if (!rpc_->greeted) {
    rpc_->greeted = true;
    rpc_->link.NoteAnswer();
    successor_due_ = {};
  }
}

void AllowStream::OnFinished() {
  const std::unique_ptr<Rpc> rpc = std::move(rpc_);
  const Instant now = std::chrono::steady_clock::now();
  if (rpc->status.ok()) rpc->status = {grpc::StatusCode::UNAVAILABLE, "it ended the stream"};
  const absl::Status error = connection_.Explain(rpc->status, rpc->link);
  const bool server_left = rpc->status.error_code() == grpc::StatusCode::UNAVAILABLE ||
                           rpc->status.error_code() == grpc::StatusCode::CANCELLED;
  if (server_left && LeftUndecided(rpc->context)) {
    calls_.Unsend();
    connection_.HangUp();
    successor_due_ = now + kSuccessorGrace;
  }
  calls_.FailSent(error);

  // Calls that are still waiting get an RPC of their own, unless this one was it.
  if (rpc->greeted || rpc->abandoned) return;
  if (server_left && now < successor_due_) {
    next_open_ = now + Connection::kRedialInterval;
  } else {
    calls_.FailWaiting(error);
  }
}

}  // namespace sluice::client
