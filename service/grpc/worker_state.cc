#include "service/grpc/worker_state.h"

#include <grpc/grpc_security_constants.h>

#include <algorithm>
#include <string>
#include <vector>

#include "service/grpc/grpc_call.h"

namespace sluice {
namespace {

// Calls of each method that a worker is ready for. gRPC holds any more until it is.
constexpr int kAwaitedCalls = 32;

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

}  // namespace

void AwaitCall(const Endpoint& endpoint) {
  switch (endpoint.method().kind) {
    case Method::Kind::kUnary:
      return NewUnaryCall(endpoint)->Await();
    case Method::Kind::kStream:
      return NewStreamCall(endpoint)->Await();
    case Method::Kind::kWatch:
      return NewWatchCall(endpoint)->Await();
  }
}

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
  notified_at = std::chrono::steady_clock::now();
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
