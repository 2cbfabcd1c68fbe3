#include "service/grpc/worker.h"

#include <grpcpp/alarm.h>

#include <chrono>
#include <utility>

namespace sluice {
namespace {

// Carries news to a queue's thread. It owns itself.
class Nudger {
 public:
  explicit Nudger(Desk& desk) : desk_(desk) {
    alarm_.Set(&desk.queue, gpr_inf_past(GPR_CLOCK_MONOTONIC), &arrived_);
  }

 private:
  Desk& desk_;
  grpc::Alarm alarm_;
  Event arrived_ = [this](bool /*ok*/) {
    // A call that is nudged may end, and leave the set.
    for (LastingCall* call : std::vector(desk_.lasting.begin(), desk_.lasting.end())) call->Nudge();
    delete this;
  };
};

}  // namespace

Worker::Worker(std::unique_ptr<grpc::ServerCompletionQueue> queue,
               const std::vector<Service>& services, Admission& admission)
    : queue_(std::move(queue)), desk_{*queue_, admission} {
  for (const Service& service : services) {
    for (const Method& method : service.methods) {
      endpoints_.push_back(std::make_unique<Endpoint>(desk_, method));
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
  while (desk_.calls > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  queue_->Shutdown();
  thread_.join();
}

void Worker::AnnounceHealth() {
  ++desk_.health_changes;
  new Nudger(desk_);
}

void Worker::EndStreams() {
  desk_.closing = true;
  new Nudger(desk_);
}

}  // namespace sluice
