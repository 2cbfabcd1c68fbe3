#include "client/bench/stub_load.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "client/bench/client_names.h"
#include "client/bench/sender.h"
#include "client/library/next_event.h"
#include "grpcpp/completion_queue.h"

namespace sluice::bench {
namespace {

// gRPC's waits overshoot by up to this much, so the end of a wait for a call's turn is a spin.
constexpr std::chrono::milliseconds kWaitSlack{2};

class StubLoad {
 public:
  explicit StubLoad(Run& run) : run_(run), names_(run.plan().clients, run.plan().distribution) {
    for (int64_t i = 0; i < run.plan().connections; ++i) {
      senders_.push_back(Sender::Open(run, names_, events_));
    }
  }

  void SendCalls() {
    std::optional<Clock::time_point> due;
    for (Clock::time_point now = Clock::now(); now < run_.end(); now = Clock::now()) {
      Sender* sender = SenderWithRoom();
      if (sender == nullptr) {
        if (AllIdle()) return;
        HandleEvent(run_.end());
        continue;
      }
      if (!due) due = run_.NextDue(now);
      if (!due) return;
      if (*due > now) {
        HandleEvent(*due - kWaitSlack);
        continue;
      }
      sender->Send(*due);
      due.reset();
    }
  }

  void AwaitAnswers() {
    for (const auto& sender : senders_) sender->Close();
    const Clock::time_point deadline = Clock::now() + run_.plan().server.timeout;
    while (!AllIdle() && Clock::now() < deadline) HandleEvent(deadline);
    for (const auto& sender : senders_) sender->Cancel();
    while (!AllIdle()) HandleEvent(Clock::now() + std::chrono::seconds(1));
  }

 private:
  Sender* SenderWithRoom() {
    for (size_t tried = 0; tried < senders_.size(); ++tried) {
      turn_ = (turn_ + 1) % senders_.size();
      if (senders_[turn_]->HasRoom()) return senders_[turn_].get();
    }
    return nullptr;
  }

  bool AllIdle() const {
    return std::all_of(senders_.begin(), senders_.end(),
                       [](const auto& sender) { return sender->idle(); });
  }

  void HandleEvent(Clock::time_point until) {
    if (const auto event = client::NextEvent(events_, until - Clock::now())) {
      (*static_cast<Sender::Event*>(event->tag))(event->ok);
    }
  }

  Run& run_;
  ClientNames names_;
  grpc::CompletionQueue events_;
  std::vector<std::unique_ptr<Sender>> senders_;
  size_t turn_ = 0;
};

}  // namespace

void LoadThroughStub(Run& run) {
  StubLoad load(run);
  run.Start();
  load.SendCalls();
  load.AwaitAnswers();
}

}  // namespace sluice::bench
