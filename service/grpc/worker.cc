#include "service/grpc/worker.h"

#include <grpcpp/alarm.h>

#include <chrono>
#include <utility>

namespace sluice {
namespace {

// Has a queue's thread notify its calls. It owns itself.
class Notifier {
 public:
  explicit Notifier(WorkerState& worker) : worker_(worker) {
    alarm_.Set(&worker.queue, gpr_inf_past(GPR_CLOCK_MONOTONIC), &arrived_);
  }

 private:
  WorkerState& worker_;
  grpc::Alarm alarm_;
  Event arrived_ = [this](bool /*ok*/) {
    worker_.NotifyCalls();
    delete this;
  };
};

}  // namespace

Worker::Worker(std::unique_ptr<grpc::ServerCompletionQueue> queue,
               const std::vector<std::unique_ptr<TableService>>& services,
               grpc::AsyncGenericService& unknown, PortState& port)
    : queue_(std::move(queue)), state_{*queue_, port} {
  for (const auto& service : services) AwaitCalls(state_, *service);
  AwaitUnknownCalls(state_, unknown);
  thread_ = std::thread([this] {
    void* tag = nullptr;
    bool ok = false;
    while (queue_->Next(&tag, &ok)) (*static_cast<Event*>(tag))(ok);
  });
}

Worker::~Worker() {
  // A call may start operations until it is gone, and a queue that is shut down takes none.
  while (state_.calls > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  queue_->Shutdown();
  thread_.join();
}

void Worker::Notify(bool health_changed) {
  if (health_changed) ++state_.health_changes;
  if (health_changed || !is_idle()) new Notifier(state_);
}

void Worker::Close() {
  state_.closing = true;
  new Notifier(state_);
}

}  // namespace sluice
