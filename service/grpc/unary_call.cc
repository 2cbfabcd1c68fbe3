#include <chrono>
#include <string>
#include <utility>

#include "service/grpc/grpc_call.h"

namespace sluice {
namespace {

using std::chrono::steady_clock;

// What the library keeps for a call.
constexpr size_t kLibraryCallBytes = 16 << 10;
constexpr std::chrono::milliseconds kSlowStore(5);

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

}  // namespace

GrpcCall* NewUnaryCall(const Endpoint& endpoint) { return new UnaryCall(endpoint); }

}  // namespace sluice
