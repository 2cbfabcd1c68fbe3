#include "service/grpc/grpc_call.h"

#include <grpc/grpc_security_constants.h>

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace sluice {
namespace {

using std::chrono::steady_clock;

// Calls of each method that a worker is ready for. gRPC holds any more until it is.
constexpr int kAwaitedCalls = 32;
// What the library keeps for a call.
constexpr size_t kLibraryCallBytes = 16 << 10;
constexpr size_t kMaxWatchRequestBytes = 1024;
constexpr std::chrono::milliseconds kSlowStore(5);

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  return {static_cast<grpc::StatusCode>(status.raw_code()), std::string(status.message())};
}

absl::Status ShuttingDownError() { return absl::UnavailableError("the server is shutting down"); }

struct Endpoint {
  const Method& method() const { return service.methods[index]; }

  WorkerState& worker;
  TableService& service;
  int index;
};

void AwaitCall(const Endpoint& endpoint);

}  // namespace

// What every kind of call does. A call is deleted by its last event.
class GrpcCall {
 public:
  GrpcCall(const GrpcCall&) = delete;
  GrpcCall& operator=(const GrpcCall&) = delete;

  void Await() {
    endpoint_.service.RequestAsyncBidiStreaming(endpoint_.index, &context_, &stream_,
                                                &worker_.queue, &worker_.queue, &arrived_);
  }

  Instant waiting_since() const { return waiting_since_; }

  // Gives up on a caller that has kept it waiting since before `too_long_ago`.
  virtual void Notify(Instant too_long_ago) {
    if (waiting_since() >= too_long_ago || std::exchange(has_given_up_, true)) return;
    CountOnce(absl::DeadlineExceededError(""));
    context_.TryCancel();
  }

 protected:
  explicit GrpcCall(const Endpoint& endpoint) : endpoint_(endpoint), worker_(endpoint.worker) {
    ++worker_.calls;
  }
  virtual ~GrpcCall() {
    call_.memory.Resize(0);
    if (worker_.admitted.erase(this) > 0) --worker_.admitted_calls;
    --worker_.calls;
  }

  // Takes what the call needs to stay, or says why it may not.
  virtual absl::Status Reserve() = 0;
  virtual void Begin() = 0;
  // Each starts one operation. They may run on a store's thread.
  virtual void Send(const grpc::ByteBuffer& response) = 0;
  virtual void Fail(const absl::Status& status) = 0;

  // Being told of a cancellation costs an event for each call, which only a store that keeps
  // requests waiting repays. A call that asks for that must end by Release.
  void HearOfCancellation() {
    if (!worker_.port.handler.limiter().store().is_remote()) return;
    ++holds_;
    context_.AsyncNotifyWhenDone(&closed_);
  }
  void Release() {
    if (--holds_ == 0) delete this;
  }

  void Reject(const absl::Status& error) {
    CountOnce(error);
    Fail(error);
  }
  void CountOnce(const absl::Status& error) {
    if (!is_counted_.exchange(true)) call_.metrics().CountRejection(error);
  }
  absl::Status CheckAccess() const {
    return worker_.port.CheckAccess(endpoint_.method().privilege, context_);
  }

  // Decides `request_`, which has been admitted.
  void Answer() {
    grpc::Slice bytes;
    if (!request_.TrySingleSlice(&bytes).ok() && !request_.DumpToSingleSlice(&bytes).ok()) {
      return Reject(MissingMessageError());
    }
    request_.Clear();
    const size_t own_bytes = call_.memory.bytes();
    if (!call_.memory.TryGrow(bytes.size())) return Reject(NoRoomForCallError());
    message_ = &call_.Borrow(endpoint_.method().new_call);
    const absl::Status parsed =
        message_->Parse({reinterpret_cast<const char*>(bytes.begin()), bytes.size()});
    if (!parsed.ok()) return Reject(parsed);
    // A reply may end the call on another thread.
    Gatherer& gatherer = worker_.gatherer;
    call_.Start([this, own_bytes](const absl::Status& status) { OnReply(status, own_bytes); });
    gatherer.Flush();
  }

  const Endpoint endpoint_;
  WorkerState& worker_;
  grpc::ServerContext context_;
  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{&context_};
  grpc::ByteBuffer request_;
  CallContext call_{worker_.gatherer};
  std::atomic<Instant> waiting_since_ = Instant::max();  // For its caller, to send or to read.
  bool has_given_up_ = false;

 private:
  void OnArrived(bool ok) {
    if (!ok) return delete this;
    AwaitCall(endpoint_);
    call_.arrived = steady_clock::now();
    if (worker_.port.handler.call_budget().is_nearly_full() &&
        call_.arrived - worker_.notified_at > CallBudget::kLeastPatience / 2) {
      worker_.NotifyCalls();
    }
    absl::Status admitted = CheckAccess();
    if (admitted.ok()) admitted = Reserve();
    if (!admitted.ok()) return Reject(admitted);
    worker_.admitted.insert(this);
    ++worker_.admitted_calls;
    Begin();
  }

  void OnReply(const absl::Status& status, size_t own_bytes) {
    if (!status.ok()) {
      is_counted_ = true;
      return Fail(status);
    }
    grpc::Slice bytes(message_->response().ByteSizeLong());
    std::ignore =
        message_->response().SerializeWithCachedSizesToArray(const_cast<uint8_t*>(bytes.begin()));
    call_.GiveBack();
    call_.memory.Resize(own_bytes + bytes.size());
    waiting_since_ = steady_clock::now();
    Send(grpc::ByteBuffer(&bytes, 1));
  }

  MessageCall* message_ = nullptr;
  std::atomic<bool> is_counted_ = false;
  int holds_ = 1;
  Event arrived_ = [this](bool ok) { OnArrived(ok); };
  Event closed_ = [this](bool /*ok*/) {
    if (context_.IsCancelled()) call_.Cancel();
    Release();
  };
};

namespace {

class UnaryCall final : public GrpcCall {
 public:
  explicit UnaryCall(const Endpoint& endpoint) : GrpcCall(endpoint) { HearOfCancellation(); }

 private:
  absl::Status Reserve() override {
    if (worker_.closing) return ShuttingDownError();
    return call_.memory.TryGrow(kLibraryCallBytes) ? absl::OkStatus() : NoRoomForCallError();
  }

  void Begin() override {
    const auto left = context_.deadline() - std::chrono::system_clock::now();
    if (left < std::chrono::hours(1)) call_.deadline = call_.arrived + left;
    waiting_since_ = call_.arrived;
    peer_ = context_.peer();
    stream_.Read(&request_, &read_);
  }

  void OnRead(bool ok) {
    waiting_since_ = Instant::max();
    if (!ok) return Fail(MissingMessageError());
    read_at_ = steady_clock::now();
    Answer();
  }

  void Send(const grpc::ByteBuffer& response) override {
    NoteReply();
    stream_.WriteAndFinish(response, {}, grpc::Status::OK, &finished_);
  }
  void Fail(const absl::Status& status) override {
    NoteReply();
    stream_.Finish(ToGrpc(status), &finished_);
  }
  // Hanging up would not make a slow store any faster.
  void NoteReply() { was_kept_by_store_ = steady_clock::now() - kSlowStore > read_at_; }

  Instant read_at_ = Instant::max();
  bool was_kept_by_store_ = false;
  std::string peer_;  // The library forgets it when the call is cancelled.
  Event read_ = [this](bool ok) { OnRead(ok); };
  Event finished_ = [this](bool ok) {
    if (ok) {
      worker_.shedder.NoteAnsweredCall();
    } else {
      CountOnce(absl::CancelledError());
      if (!has_given_up_ && !was_kept_by_store_) {
        worker_.shedder.NoteDeadCall(peer_, steady_clock::now());
      }
    }
    Release();
  };
};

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

// The library would refuse it too, but uncounted.
class UnknownCall {
 public:
  UnknownCall(WorkerState& worker, grpc::AsyncGenericService& service)
      : worker_(worker), service_(service) {
    ++worker.calls;
    service.RequestCall(&context_, &stream_, &worker.queue, &worker.queue, &arrived_);
  }
  ~UnknownCall() { --worker_.calls; }

 private:
  void OnArrived(bool ok) {
    if (!ok) return delete this;
    new UnknownCall(worker_, service_);
    const absl::Status error = UnknownMethodError(context_.method());
    worker_.port.handler.metrics().CountRejection(error);
    stream_.Finish(ToGrpc(error), &finished_);
  }

  WorkerState& worker_;
  grpc::AsyncGenericService& service_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  Event arrived_ = [this](bool ok) { OnArrived(ok); };
  Event finished_ = [this](bool /*ok*/) { delete this; };
};

void AwaitCall(const Endpoint& endpoint) {
  switch (endpoint.method().kind) {
    case Method::Kind::kUnary:
      return (new UnaryCall(endpoint))->Await();
    case Method::Kind::kStream:
      return (new StreamCall(endpoint))->Await();
    case Method::Kind::kWatch:
      return (new WatchCall(endpoint))->Await();
  }
}

}  // namespace

TableService::TableService(absl::Span<const Method> its_methods) : methods(its_methods) {
  using grpc::internal::RpcServiceMethod;
  for (size_t i = 0; i < methods.size(); ++i) {
    AddMethod(
        new RpcServiceMethod(methods[i].path.c_str(), RpcServiceMethod::BIDI_STREAMING, nullptr));
    MarkMethodRaw(static_cast<int>(i));
  }
}

absl::Status PortState::CheckAccess(Privilege privilege,
                                    const grpc::ServerContextBase& context) const {
  if (!access.has_credentials()) return access.Check(privilege, reach, {});
  absl::string_view token;
  const auto& metadata = context.client_metadata();
  if (const auto found = metadata.find("authorization"); found != metadata.end()) {
    token = BearerToken({found->second.data(), found->second.size()});
  }
  std::string chain;
  if (!access.options().tls_client_ca.empty()) {
    for (const char* part :
         {GRPC_X509_PEM_CERT_PROPERTY_NAME, GRPC_X509_PEM_CERT_CHAIN_PROPERTY_NAME}) {
      for (const grpc::string_ref& pem : context.auth_context()->FindPropertyValues(part)) {
        chain.append(pem.data(), pem.size());
      }
    }
  }
  return access.Check(privilege, reach, {token, chain});
}

// A call also seems to wait for its caller while this thread is busy with others. So when memory is
// nearly full, only those that have waited longest go.
void WorkerState::NotifyCalls() {
  notified_at = steady_clock::now();
  const CallBudget& budget = port.handler.call_budget();
  Instant too_long_ago = notified_at - budget.Patience(kRequestTimeout);
  if (budget.is_nearly_full() && !admitted.empty()) {
    std::vector<Instant> waits;
    waits.reserve(admitted.size());
    for (const GrpcCall* call : admitted) waits.push_back(call->waiting_since());
    const auto quarter = waits.begin() + std::ssize(waits) / 4;
    std::nth_element(waits.begin(), quarter, waits.end());
    if (*quarter < too_long_ago) too_long_ago = *quarter + Instant::duration(1);
  }
  // A call that is notified may end, and leave the set.
  for (GrpcCall* call : std::vector(admitted.begin(), admitted.end())) call->Notify(too_long_ago);
}

void AwaitCalls(WorkerState& worker, TableService& service) {
  for (int index = 0; index < std::ssize(service.methods); ++index) {
    for (int i = 0; i < kAwaitedCalls; ++i) AwaitCall({worker, service, index});
  }
}

void AwaitUnknownCalls(WorkerState& worker, grpc::AsyncGenericService& service) {
  for (int i = 0; i < kAwaitedCalls; ++i) new UnknownCall(worker, service);
}

}  // namespace sluice
