#include "service/grpc/worker.h"

#include <chrono>
#include <mutex>
#include <string>
#include <utility>

#include "core/brief_lock.h"

namespace sluice {
namespace {

// Calls of each method that a worker is ready for. gRPC holds any more until it is.
constexpr int kAwaitedCalls = 32;
constexpr size_t kMaxSpareExchanges = 32;
// An exchange keeps the memory of its largest message, so after one this large it is let go.
constexpr size_t kLargeMessageBytes = size_t{256} << 10;

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  return {static_cast<grpc::StatusCode>(status.raw_code()), std::string(status.message())};
}

}  // namespace

absl::string_view TokenOf(const std::multimap<grpc::string_ref, grpc::string_ref>& metadata) {
  const auto found = metadata.find("authorization");
  return found == metadata.end() ? "" : BearerToken({found->second.data(), found->second.size()});
}

// A method on one worker, with its spare exchanges. Thread-safe, as a store may reply on a thread
// of its own.
class Worker::Endpoint {
 public:
  Endpoint(Worker& its_worker, const Method& its_method) : worker(its_worker), method(its_method) {}

  std::unique_ptr<Exchange> Borrow() {
    const std::lock_guard lock(lock_);
    if (spares_.empty()) return method.exchanges();
    std::unique_ptr<Exchange> exchange = std::move(spares_.back());
    spares_.pop_back();
    return exchange;
  }

  void Return(std::unique_ptr<Exchange> exchange) {
    const std::lock_guard lock(lock_);
    if (spares_.size() < kMaxSpareExchanges) spares_.push_back(std::move(exchange));
  }

  Worker& worker;
  const Method& method;

 private:
  BriefLock lock_;
  std::vector<std::unique_ptr<Exchange>> spares_;
};

// What both kinds of call do with a message. A call owns itself, and is deleted by its last event.
class Worker::Call {
 public:
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

 protected:
  explicit Call(Endpoint& endpoint) : endpoint_(endpoint), worker_(endpoint.worker) {
    ++worker_.calls_;
  }
  virtual ~Call() { --worker_.calls_; }

  absl::Status CheckAccess() const {
    const Admission& admission = worker_.admission_;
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
    request_bytes_ = bytes.size();
    exchange_ = endpoint_.Borrow();
    exchange_->Serve({reinterpret_cast<const char*>(bytes.begin()), bytes.size()},
                     [this](const absl::Status& status) { OnReply(status); });
  }

  // Each starts one operation. They may run on a store's thread.
  virtual void Send(const grpc::ByteBuffer& response) = 0;
  virtual void Fail(const absl::Status& status) = 0;

  Endpoint& endpoint_;
  Worker& worker_;
  grpc::ServerContext context_;
  grpc::ByteBuffer request_;

 private:
  void OnReply(const absl::Status& status) {
    if (!status.ok()) return Fail(status);
    const google::protobuf::MessageLite& response = exchange_->response();
    grpc::Slice bytes(response.ByteSizeLong());
    response.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(bytes.begin()));
    if (request_bytes_ + bytes.size() < kLargeMessageBytes) endpoint_.Return(std::move(exchange_));
    exchange_.reset();
    Send(grpc::ByteBuffer(&bytes, 1));
  }

  std::unique_ptr<Exchange> exchange_;
  size_t request_bytes_ = 0;
};

class Worker::UnaryCall final : public Call {
 public:
  explicit UnaryCall(Endpoint& endpoint) : Call(endpoint) {
    grpc::ServerCompletionQueue* queue = worker_.queue_.get();
    endpoint.method.await_unary(&context_, &request_, &writer_, queue, queue, &arrived_);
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

// Reads a message, decides it, writes the reply, and only then reads again. So a client that does
// not read its replies stops being read, and gRPC's flow control holds it back.
class Worker::StreamCall final : public Call {
 public:
  explicit StreamCall(Endpoint& endpoint) : Call(endpoint) {
    grpc::ServerCompletionQueue* queue = worker_.queue_.get();
    endpoint.method.await_stream(&context_, &stream_, queue, queue, &arrived_);
  }

  void EndIfIdle() {
    if (!reading_) return;
    ended_while_reading_ = true;
    EndUndecided();
  }

 private:
  void OnArrived(bool ok) {
    if (!ok) return delete this;
    new StreamCall(endpoint_);
    worker_.streams_.insert(this);
    if (--worker_.admission_.streams_left < 0) {
      return Fail(absl::ResourceExhaustedError("too many open streams: raise --max-connections"));
    }
    const absl::Status allowed = CheckAccess();
    allowed.ok() ? ReadNext() : Fail(allowed);
  }

  void ReadNext() {
    if (worker_.ending_streams_) return EndUndecided();
    reading_ = true;
    stream_.Read(&request_, &read_);
  }

  void OnRead(bool ok) {
    reading_ = false;
    if (ended_while_reading_) return DeleteIfOver();
    ok ? Answer() : Fail(absl::OkStatus());
  }

  // The trailer tells the client that whatever has no reply is safe to send again.
  void EndUndecided() {
    context_.AddTrailingMetadata("sluice-unanswered", "undecided");
    Fail(absl::UnavailableError("the server is shutting down"));
  }

  void DeleteIfOver() {
    if (!finished_ || reading_) return;
    worker_.streams_.erase(this);
    ++worker_.admission_.streams_left;
    delete this;
  }

  void Send(const grpc::ByteBuffer& response) override { stream_.Write(response, &written_); }
  void Fail(const absl::Status& status) override { stream_.Finish(ToGrpc(status), &closed_); }

  Stream stream_{&context_};
  bool reading_ = false;
  bool ended_while_reading_ = false;
  bool finished_ = false;
  Event arrived_ = [this](bool ok) { OnArrived(ok); };
  Event read_ = [this](bool ok) { OnRead(ok); };
  Event written_ = [this](bool ok) { ok ? ReadNext() : Fail(absl::CancelledError()); };
  Event closed_ = [this](bool /*ok*/) {
    finished_ = true;
    DeleteIfOver();
  };
};

Worker::Worker(std::unique_ptr<grpc::ServerCompletionQueue> queue,
               const std::vector<Service>& services, Admission& admission)
    : queue_(std::move(queue)), admission_(admission) {
  for (const Service& service : services) {
    for (const Method& method : service.methods) {
      Endpoint& endpoint = *endpoints_.emplace_back(std::make_unique<Endpoint>(*this, method));
      for (int i = 0; i < kAwaitedCalls; ++i) {
        if (method.await_stream) new StreamCall(endpoint);
        if (method.await_unary) new UnaryCall(endpoint);
      }
    }
  }
  thread_ = std::thread([this] {
    void* tag = nullptr;
    bool ok = false;
    while (queue_->Next(&tag, &ok)) (*static_cast<Event*>(tag))(ok);
  });
}

Worker::~Worker() {
  // A call may start operations until it is gone, and a queue that is shut down takes none.
  while (calls_ > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  queue_->Shutdown();
  thread_.join();
}

void Worker::EndStreams() {
  end_streams_ = [this](bool /*ok*/) {
    ending_streams_ = true;
    for (StreamCall* stream : streams_) stream->EndIfIdle();
  };
  alarm_.Set(queue_.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC), &end_streams_);
}

}  // namespace sluice
