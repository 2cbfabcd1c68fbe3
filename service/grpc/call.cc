#include "service/grpc/call.h"

#include <mutex>
#include <string>
#include <tuple>
#include <utility>

namespace sluice {
namespace {

// Calls of each method that a worker is ready for. gRPC holds any more until it is.
constexpr int kAwaitedCalls = 32;
constexpr size_t kMaxSpareExchanges = 32;
// Each field of an exchange keeps the most that it ever held, so it is let go after this much.
constexpr size_t kBytesPerExchange = size_t{2} << 20;
constexpr size_t kMaxWatchRequestBytes = 1024;

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  return {static_cast<grpc::StatusCode>(status.raw_code()), std::string(status.message())};
}

// What every kind of call does with a message. A call owns itself, and is deleted by its last
// event.
class Call {
 public:
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

 protected:
  explicit Call(Endpoint& endpoint) : endpoint_(endpoint), desk_(endpoint.desk) { ++desk_.calls; }
  virtual ~Call() { --desk_.calls; }

  absl::Status CheckAccess() const {
    const Admission& admission = desk_.admission;
    const absl::string_view token =
        admission.access.has_credentials() ? TokenOf(context_.client_metadata()) : "";
    return admission.access.Check(endpoint_.method.privilege, admission.reach, token);
  }

  // Decides `request_`. Access is checked for each message, so a token's removal ends its streams.
  void Answer() {
    const absl::Status allowed = CheckAccess();
    if (!allowed.ok()) return Fail(allowed);
    grpc::Slice bytes;
    if (!request_.TrySingleSlice(&bytes).ok() && !request_.DumpToSingleSlice(&bytes).ok()) {
      return Fail(absl::InvalidArgumentError("the request message is missing or unreadable"));
    }
    request_.Clear();
    exchange_ = endpoint_.Borrow();
    exchange_->bytes_handled += bytes.size();
    exchange_->Serve({reinterpret_cast<const char*>(bytes.begin()), bytes.size()},
                     [this](const absl::Status& status) { OnReply(status); });
  }

  // Each starts one operation. They may run on a store's thread.
  virtual void Send(const grpc::ByteBuffer& response) = 0;
  virtual void Fail(const absl::Status& status) = 0;

  Endpoint& endpoint_;
  Desk& desk_;
  grpc::ServerContext context_;
  grpc::ByteBuffer request_;

 private:
  void OnReply(const absl::Status& status) {
    if (!status.ok()) {
      exchange_.reset();
      return Fail(status);
    }
    const google::protobuf::MessageLite& response = exchange_->response();
    grpc::Slice bytes(response.ByteSizeLong());
    std::ignore = response.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(bytes.begin()));
    exchange_->bytes_handled += bytes.size();
    if (exchange_->bytes_handled < kBytesPerExchange) endpoint_.Return(std::move(exchange_));
    exchange_.reset();
    Send(grpc::ByteBuffer(&bytes, 1));
  }

  std::unique_ptr<Exchange> exchange_;
};

class UnaryCall final : public Call {
 public:
  explicit UnaryCall(Endpoint& endpoint) : Call(endpoint) {
    endpoint.method.await_unary(&context_, &request_, &writer_, &desk_.queue, &desk_.queue,
                                &arrived_);
  }

 private:
  void OnArrived(bool ok) {
    if (!ok) return delete this;
    Answer();
    new UnaryCall(endpoint_);
  }
  void Send(const grpc::ByteBuffer& response) override {
    writer_.Finish(response, grpc::Status::OK, &finished_);
  }
  void Fail(const absl::Status& status) override {
    writer_.FinishWithError(ToGrpc(status), &finished_);
  }

  UnaryWriter writer_{&context_};
  Event arrived_ = [this](bool ok) { OnArrived(ok); };
  Event finished_ = [this](bool /*ok*/) { delete this; };
};

// A call that takes one of `places` for as long as it is open.
class OpenCall : public Call, public LastingCall {
 protected:
  OpenCall(Endpoint& endpoint, std::atomic<int64_t>& places) : Call(endpoint), places_(places) {}
  ~OpenCall() override {
    if (desk_.lasting.erase(this) > 0) ++places_;
  }

  // Fails the call, and returns false, if it may not stay.
  bool Admit() {
    desk_.lasting.insert(this);
    const absl::Status admitted =
        --places_ < 0
            ? absl::ResourceExhaustedError("too many open streams: raise --max-connections")
            : CheckAccess();
    if (!admitted.ok()) Fail(admitted);
    return admitted.ok();
  }

  void Close() { Fail(absl::UnavailableError("the server is shutting down")); }

 private:
  std::atomic<int64_t>& places_;
};

// Reads a message, decides it, writes the reply, and only then reads again. So a client that does
// not read its replies stops being read, and gRPC's flow control holds it back.
class StreamCall final : public OpenCall {
 public:
  explicit StreamCall(Endpoint& endpoint)
      : OpenCall(endpoint, endpoint.desk.admission.streams_left) {
    endpoint.method.await_stream(&context_, &stream_, &desk_.queue, &desk_.queue, &arrived_);
  }

  void Nudge() override {
    if (desk_.closing && reading_ && !std::exchange(closed_while_reading_, true)) CloseUndecided();
  }

 private:
  void OnArrived(bool ok) {
    if (!ok) return delete this;
    new StreamCall(endpoint_);
    if (Admit()) ReadNext();
  }

  void ReadNext() {
    if (desk_.closing) return CloseUndecided();
    reading_ = true;
    stream_.Read(&request_, &read_);
  }

  void OnRead(bool ok) {
    reading_ = false;
    if (closed_while_reading_) return DeleteIfOver();
    ok ? Answer() : Fail(absl::OkStatus());
  }

  // The trailer tells the client that whatever has no reply is safe to send again.
  void CloseUndecided() {
    context_.AddTrailingMetadata("sluice-unanswered", "undecided");
    Close();
  }

  void DeleteIfOver() {
    if (over_ && !reading_) delete this;
  }

  void Send(const grpc::ByteBuffer& response) override { stream_.Write(response, &written_); }
  void Fail(const absl::Status& status) override { stream_.Finish(ToGrpc(status), &finished_); }

  Stream stream_{&context_};
  bool reading_ = false;
  bool closed_while_reading_ = false;
  bool over_ = false;
  Event arrived_ = [this](bool ok) { OnArrived(ok); };
  Event read_ = [this](bool ok) { OnRead(ok); };
  Event written_ = [this](bool ok) { ok ? ReadNext() : Fail(absl::CancelledError()); };
  Event finished_ = [this](bool /*ok*/) {
    over_ = true;
    DeleteIfOver();
  };
};

// Answers its one request at once, and again after each change of health. Its exchange replies on
// the queue's thread.
class WatchCall final : public OpenCall {
 public:
  explicit WatchCall(Endpoint& endpoint)
      : OpenCall(endpoint, endpoint.desk.admission.watches_left) {
    context_.AsyncNotifyWhenDone(&ended_);
    endpoint.method.await_watch(&context_, &question_, &writer_, &desk_.queue, &desk_.queue,
                                &arrived_);
  }

  void Nudge() override {
    if (busy_) return;
    if (over_) return delete this;
    if (finishing_) return;
    const int64_t changes = desk_.health_changes;
    if (std::exchange(answered_changes_, changes) != changes) {
      request_ = question_;
      Answer();
    } else if (desk_.closing) {
      Close();
    }
  }

 private:
  void OnArrived(bool ok) {
    if (!ok) return delete this;
    new WatchCall(endpoint_);
    busy_ = false;
    if (question_.Length() > kMaxWatchRequestBytes) {
      question_.Clear();
      return Fail(absl::InvalidArgumentError("service: the name is too long"));
    }
    if (Admit()) Nudge();
  }

  void Send(const grpc::ByteBuffer& response) override {
    busy_ = true;
    writer_.Write(response, &done_);
  }
  void Fail(const absl::Status& status) override {
    busy_ = finishing_ = true;
    writer_.Finish(ToGrpc(status), &done_);
  }

  WatchWriter writer_{&context_};
  grpc::ByteBuffer question_;
  int64_t answered_changes_ = -1;
  bool busy_ = true;  // An operation is under way.
  bool finishing_ = false;
  bool over_ = false;
  Event arrived_ = [this](bool ok) { OnArrived(ok); };
  Event done_ = [this](bool /*ok*/) {
    busy_ = false;
    Nudge();
  };
  Event ended_ = [this](bool /*ok*/) {
    over_ = true;
    Nudge();
  };
};

}  // namespace

absl::string_view TokenOf(const std::multimap<grpc::string_ref, grpc::string_ref>& metadata) {
  const auto found = metadata.find("authorization");
  return found == metadata.end() ? "" : BearerToken({found->second.data(), found->second.size()});
}

Endpoint::Endpoint(Desk& its_desk, const Method& its_method) : desk(its_desk), method(its_method) {
  for (int i = 0; i < kAwaitedCalls; ++i) {
    if (method.await_unary) new UnaryCall(*this);
    if (method.await_stream) new StreamCall(*this);
    if (method.await_watch) new WatchCall(*this);
  }
}

std::unique_ptr<Exchange> Endpoint::Borrow() {
  const std::lock_guard lock(lock_);
  if (spares_.empty()) return method.exchanges();
  std::unique_ptr<Exchange> exchange = std::move(spares_.back());
  spares_.pop_back();
  return exchange;
}

void Endpoint::Return(std::unique_ptr<Exchange> exchange) {
  const std::lock_guard lock(lock_);
  if (spares_.size() < kMaxSpareExchanges) spares_.push_back(std::move(exchange));
}

}  // namespace sluice
