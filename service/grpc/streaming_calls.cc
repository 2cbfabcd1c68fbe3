#include <chrono>
#include <utility>

#include "service/grpc/grpc_call.h"

namespace sluice {
namespace {

using std::chrono::steady_clock;

constexpr size_t kMaxWatchRequestBytes = 1024;

// A call that takes one of `places` for as long as it is open. Access is checked for each message,
// so the removal of its token or its CA ends it.
class StreamingCall : public GrpcCall {
 protected:
  StreamingCall(const Endpoint& endpoint, std::atomic<int64_t>& places)
      : GrpcCall(endpoint), places_(places) {}
  ~StreamingCall() override {
    if (has_place_) ++places_;
  }

  void AnswerIfAllowed() {
    const absl::Status allowed = CheckAccess();
    call_.arrived = steady_clock::now();
    allowed.ok() ? Answer() : Reject(allowed);
  }
  void NoteWritten() {
    waiting_since_ = Instant::max();
    call_.memory.Resize(0);
  }

 private:
  absl::Status Reserve() final {
    has_place_ = true;
    if (--places_ >= 0) return absl::OkStatus();
    return absl::ResourceExhaustedError("too many open streams: raise --max-connections");
  }

  std::atomic<int64_t>& places_;
  bool has_place_ = false;
};

// Reads a message, decides it, writes the reply, and only then reads again. So a client that does
// not read its replies stops being read, and gRPC's flow control holds it back.
class StreamCall final : public StreamingCall {
 public:
  explicit StreamCall(const Endpoint& endpoint)
      : StreamingCall(endpoint, endpoint.worker.port.streams_left) {
    HearOfCancellation();
  }

  void Notify(Instant too_long_ago) override {
    // A stream's reader may be slow for as long as its reply takes memory that nobody needs.
    if (!worker_.port.handler.call_budget().has_plenty()) GrpcCall::Notify(too_long_ago);
    if (MustClose() && reading_ && !std::exchange(closed_while_reading_, true)) CloseUndecided();
  }

 private:
  void Begin() override {
    opened_ = call_.arrived;
    ReadNext();
  }

  // An open stream would keep an old connection alive.
  bool MustClose() const {
    const std::chrono::microseconds max_age = worker_.port.max_connection_age;
    return worker_.closing || (max_age.count() > 0 && steady_clock::now() - opened_ > max_age);
  }

  void ReadNext() {
    NoteWritten();
    if (MustClose()) return CloseUndecided();
    reading_ = true;
    stream_.Read(&request_, &read_);
  }

  void OnRead(bool ok) {
    reading_ = false;
    if (closed_while_reading_) return DeleteIfOver();
    ok ? AnswerIfAllowed() : Fail(absl::OkStatus());
  }

  // The trailer tells the client that whatever has no reply is safe to send again.
  void CloseUndecided() {
    context_.AddTrailingMetadata("sluice-unanswered", "undecided");
    Fail(worker_.closing ? ShuttingDownError()
                         : absl::UnavailableError("the stream has reached --max-connection-age"));
  }

  void DeleteIfOver() {
    if (over_ && !reading_) Release();
  }

  void Send(const grpc::ByteBuffer& response) override { stream_.Write(response, &written_); }
  void Fail(const absl::Status& status) override { stream_.Finish(ToGrpc(status), &finished_); }

  Instant opened_;
  bool reading_ = false;
  bool closed_while_reading_ = false;
  bool over_ = false;
  Event read_ = [this](bool ok) { OnRead(ok); };
  Event written_ = [this](bool ok) { ok ? ReadNext() : Fail(absl::CancelledError()); };
  Event finished_ = [this](bool /*ok*/) {
    over_ = true;
    DeleteIfOver();
  };
};

// Answers its one request at once, and again after each change of health. It is never decided in a
// batch, so all of it runs on the queue's thread.
class WatchCall final : public StreamingCall {
 public:
  explicit WatchCall(const Endpoint& endpoint)
      : StreamingCall(endpoint, endpoint.worker.port.watches_left) {
    context_.AsyncNotifyWhenDone(&ended_);
  }

  void Notify(Instant too_long_ago) override {
    GrpcCall::Notify(too_long_ago);
    GoOn();
  }

 private:
  void Begin() override {
    waiting_since_ = call_.arrived;
    stream_.Read(&question_, &read_);
  }

  void OnRead(bool ok) {
    if (!ok) return Fail(MissingMessageError());
    if (question_.Length() <= kMaxWatchRequestBytes) return done_(true);
    question_.Clear();
    Reject(absl::InvalidArgumentError("service: the name is too long"));
  }

  void GoOn() {
    if (busy_) return;
    if (over_) return delete this;
    if (finishing_) return;
    const int64_t changes = worker_.health_changes;
    if (std::exchange(answered_changes_, changes) != changes) {
      request_ = question_;
      AnswerIfAllowed();
    } else if (worker_.closing) {
      Fail(ShuttingDownError());
    }
  }

  void Send(const grpc::ByteBuffer& response) override {
    busy_ = true;
    stream_.Write(response, &done_);
  }
  void Fail(const absl::Status& status) override {
    busy_ = finishing_ = true;
    stream_.Finish(ToGrpc(status), &done_);
  }

  grpc::ByteBuffer question_;
  int64_t answered_changes_ = -1;
  bool busy_ = true;  // An operation is under way.
  bool finishing_ = false;
  bool over_ = false;
  Event read_ = [this](bool ok) { OnRead(ok); };
  Event done_ = [this](bool /*ok*/) {
    busy_ = false;
    NoteWritten();
    GoOn();
  };
  Event ended_ = [this](bool /*ok*/) {
    over_ = true;
    GoOn();
  };
};

}  // namespace

GrpcCall* NewStreamCall(const Endpoint& endpoint) { return new StreamCall(endpoint); }

GrpcCall* NewWatchCall(const Endpoint& endpoint) { return new WatchCall(endpoint); }

}  // namespace sluice
