#include "core/store/redis/dispatcher.h"

#include <limits>
#include <utility>

#include "absl/strings/match.h"

namespace sluice::redis {
namespace {

// One call runs while the next is on the wire.
constexpr int kCallsPerGroup = 2;
// Redis serves nobody else during a call, and this many take it about a millisecond.
constexpr size_t kChecksPerCall = 512;

// Retries are rationed, as they compete with the move that they wait for.
constexpr Micros kRetryInterval = 2 * kMillisecond;
constexpr int kRetriesAtOnce = 64;

template <typename Queue>
void DropFinished(Queue& steps) {
  while (!steps.empty() && steps.front().job->finished()) steps.pop_front();
}

}  // namespace

Dispatcher::Dispatcher(const EventLoop& loop, Nodes& nodes, const KeyLayout& layout,
                       bool caller_clock, Events events)
    : nodes_(nodes),
      layout_(layout),
      events_(std::move(events)),
      retry_(loop, [this] { RetryBlocked(); }) {
  if (caller_clock) latest_ = 0;
}

void Dispatcher::Enqueue(const std::shared_ptr<Job>& job, const std::vector<Job::Step>& steps) {
  if (steps.empty()) return events_.on_decided(*job);
  for (const Job::Step& step : steps) {
    queues_[step.group].waiting.push_back({job, step});
    MarkDue(step.group);
  }
}

void Dispatcher::MarkDue(size_t group) {
  if (!std::exchange(queues_[group].is_due, true)) due_groups_.push_back(group);
}

void Dispatcher::Flush() {
  for (const size_t group : due_groups_) {
    GroupQueue& queue = queues_[group];
    queue.is_due = false;
    DropFinished(queue.waiting);
    while (!queue.waiting.empty() && queue.calls_under_way < kCallsPerGroup) {
      Send({.group = group, .counts_as_under_way = true}, queue.waiting, kChecksPerCall);
    }
  }
  due_groups_.clear();
}

// Fills the call from the front of `steps`, passing over those whose jobs have timed out.
void Dispatcher::Send(Call call, std::deque<Queued>& steps, size_t max_checks) {
  script_call_.Clear();
  for (DropFinished(steps); !steps.empty() && script_call_.check_count() < max_checks;
       DropFinished(steps)) {
    Queued& queued = call.steps.emplace_back(std::move(steps.front()));
    steps.pop_front();
    const size_t checks_before = script_call_.check_count();
    queued.job->Write(queued.step, script_call_);
    queued.check_count = script_call_.check_count() - checks_before;
  }
  if (call.steps.empty()) return;

  const size_t group = call.group;
  if (call.counts_as_under_way) ++queues_[group].calls_under_way;
  std::string command = script_call_.ToCommand(layout_, group, latest_, call.with_script);
  nodes_.Send(group, std::move(command),
              [this, call = std::move(call)](const absl::StatusOr<Reply>& reply) mutable {
                if (call.counts_as_under_way) --queues_[call.group].calls_under_way;
                Answer(call, reply);
                MarkDue(call.group);
                Flush();
              });
}

void Dispatcher::SendAlone(Queued step) {
  const size_t group = step.step.group;
  std::deque<Queued> alone = {std::move(step)};
  Send({.group = group}, alone, 1);
}

void Dispatcher::Answer(Call& call, const absl::StatusOr<Reply>& reply) {
  if (!reply.ok()) return Fail(call, reply.status());
  if (!reply->is_error()) return Deliver(call, ScriptResult(reply->text()));

  if (absl::StartsWith(reply->text(), "NOSCRIPT") && !call.with_script) {
    std::deque<Queued> again(call.steps.begin(), call.steps.end());
    Send(
        {.group = call.group, .counts_as_under_way = call.counts_as_under_way, .with_script = true},
        again, std::numeric_limits<size_t>::max());
  } else if (!absl::StartsWith(reply->text(), "TRYAGAIN")) {
    Fail(call, nodes_.OwnerOf(call.group).Failure(reply->text()));
  } else if (call.steps.size() > 1) {
    // The slot is moving. A step on its own may find all its keys on one side.
    for (Queued& step : call.steps) SendAlone(std::move(step));
  } else {
    blocked_.push_back(std::move(call.steps.front()));
    retry_.StartIfIdle(kRetryInterval);
  }
}

void Dispatcher::Deliver(const Call& call, ScriptResult result) {
  for (const Queued& queued : call.steps) {
    result.NextStep();
    if (queued.job->finished()) {
      for (size_t i = 0; i < queued.check_count; ++i) result.NextCheck(false);
      continue;
    }
    const Micros changed_at = queued.job->Read(queued.step, result);
    if (latest_ && changed_at > *latest_) events_.on_change(latest_.emplace(changed_at));
    Advance(queued.job);
  }
}

void Dispatcher::Fail(const Call& call, const absl::Status& failure) {
  events_.on_failure(failure);
  for (const Queued& queued : call.steps) {
    if (queued.job->finished()) continue;
    queued.job->Settle(queued.step, failure);
    Advance(queued.job);
  }
}

void Dispatcher::Advance(const std::shared_ptr<Job>& job) {
  if (!job->awaits_steps()) Enqueue(job, job->NextRound());
}

void Dispatcher::RetryBlocked() {
  DropFinished(blocked_);
  for (int i = 0; i < kRetriesAtOnce && !blocked_.empty(); ++i) {
    SendAlone(std::move(blocked_.front()));
    blocked_.pop_front();
  }
  if (!blocked_.empty()) retry_.Restart(kRetryInterval);
}

}  // namespace sluice::redis
