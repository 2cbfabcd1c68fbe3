// A call on gRPC's port, as a state machine on a completion queue.
//
// To the library every method is a stream. It then hands over a call as soon as its headers are in,
// so one without a token or without room is refused before its message takes any memory.

#ifndef SLUICE_SERVICE_GRPC_GRPC_CALL_H_
#define SLUICE_SERVICE_GRPC_GRPC_CALL_H_

#include <grpcpp/grpcpp.h>

#include <atomic>
#include <chrono>
#include <string>
#include <tuple>
#include <utility>

#include "service/grpc/worker_state.h"

namespace sluice {

inline grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  return {static_cast<grpc::StatusCode>(status.raw_code()), std::string(status.message())};
}

inline absl::Status ShuttingDownError() {
  return absl::UnavailableError("the server is shutting down");
}

struct Endpoint {
  const Method& method() const { return service.methods[index]; }

  WorkerState& worker;
  TableService& service;
  int index;
};

// Makes a call of the method's kind, which waits for a caller.
void AwaitCall(const Endpoint& endpoint);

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
    call_.arrived = std::chrono::steady_clock::now();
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
    worker_.answered_at = waiting_since_ = std::chrono::steady_clock::now();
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

GrpcCall* NewUnaryCall(const Endpoint& endpoint);
GrpcCall* NewStreamCall(const Endpoint& endpoint);
GrpcCall* NewWatchCall(const Endpoint& endpoint);

}  // namespace sluice

#endif  // SLUICE_SERVICE_GRPC_GRPC_CALL_H_
