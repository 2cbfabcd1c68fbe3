// The peer that shows what gRPC itself costs: Allow and RetryAfter with nothing behind them, on one
// completion queue and with the server's allocator. It shares no code with the server.

#include <grpcpp/grpcpp.h>

#include <iostream>
#include <memory>

#include "absl/synchronization/mutex.h"
#include "sluice/v1/rate_limiter.grpc.pb.h"

namespace {

using Service = sluice::v1::RateLimiter::AsyncService;

class Event {
 public:
  virtual ~Event() = default;
  virtual void Happen() = 0;
};

template <typename Request, typename Response, auto kAwait>
class Call final : public Event {
 public:
  Call(Service& service, grpc::ServerCompletionQueue& queue) : service_(service), queue_(queue) {
    (service.*kAwait)(&context_, &request_, &writer_, &queue, &queue, static_cast<Event*>(this));
  }

  void Happen() override {
    if (answered_) return delete this;
    answered_ = true;
    writer_.Finish(Response(), grpc::Status::OK, static_cast<Event*>(this));
    new Call(service_, queue_);
  }

 private:
  Service& service_;
  grpc::ServerCompletionQueue& queue_;
  grpc::ServerContext context_;
  Request request_;
  grpc::ServerAsyncResponseWriter<Response> writer_{&context_};
  bool answered_ = false;
};

}  // namespace

int main() {
  namespace v1 = sluice::v1;
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  Service service;
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.RegisterService(&service);
  const std::unique_ptr<grpc::ServerCompletionQueue> queue = builder.AddCompletionQueue();
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  for (int i = 0; i < 32; ++i) {
    new Call<v1::AllowRequest, v1::AllowResponse, &Service::RequestAllow>(service, *queue);
    new Call<v1::RetryAfterRequest, v1::RetryAfterResponse, &Service::RequestRetryAfter>(service,
                                                                                         *queue);
  }
  std::cout << "null_server ready on 127.0.0.1:" << port << std::endl;
  void* tag = nullptr;
  bool ok = false;
  while (queue->Next(&tag, &ok)) static_cast<Event*>(tag)->Happen();
}
