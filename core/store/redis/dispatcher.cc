#include "core/store/redis/dispatcher.h"

#include <limits>
#include <utility>

namespace sluice::redis {
namespace {

// One call runs while the next is on the wire.
constexpr int kCallsPerGroup = 2;
// Redis serves nobody else during a call, and this many take it about a millisecond.
constexpr size_t kChecksPerCall = 512;

// Retries are rationed, as they compete with the move that they wait for.
constexpr Micros kRetryInterval = 2 * kMillisecond;
constexpr int kRetriesAtOnce = 64;
// For a caller with no deadline, behind a move that was never finished.
constexpr Micros kLongestBlock = 10 * kSecond;

// It is full, cannot save, or lacks replicas.
bool RefusesWrites(const Response& response) {
  return response.Is("OOM") || response.Is("MISCONF") || response.Is("NOREPLICAS");
}

}  // namespace

Dispatcher::Dispatcher(const EventLoop& loop, Client& client, const KeyLayout& layout,
                       RecentRefusals& refusals, bool caller_clock, Events events)
    : loop_(loop),
      client_(client),
      layout_(layout),
      events_(std::move(events)),
      undoer_(loop, client, layout, refusals),
      retry_(loop, [this] { RetryBlocked(); }) {
  if (caller_clock) latest_ = 0;
}

// A caller hears of a refusal only once its charges are undone, unless that fails at first.
void Dispatcher::Advance(Job& job) {
  if (std::vector<Undo> undos = job.TakeUndos(); !undos.empty()) {
    return undoer_.Send(std::move(undos), latest_, [this, &job] {
      Advance(job);
      FlushSoon();
    });
  }
  const std::vector<Job::Step> steps = job.NextRound();
  if (steps.empty()) return events_.on_decided(job);
  for (const Job::Step& step : steps) {
    queues_[step.group].waiting.push_back({&job, step});
    MarkDue(step.group);
  }
}

void Dispatcher::Settle(const Queued& queued, const absl::Status& outcome) {
  queued.job->Settle(queued.step, outcome);
  if (!queued.job->awaits_steps()) Advance(*queued.job);
}

void Dispatcher::MarkDue(size_t group) {
  if (!std::exchange(queues_[group].is_due, true)) due_groups_.push_back(group);
}

// Once for all the replies that have been read together, so that more steps share each call.
void Dispatcher::FlushSoon() {
  if (std::exchange(is_flush_posted_, true)) return;
  loop_.Post([this] {
    is_flush_posted_ = false;
    Flush();
  });
}

void Dispatcher::Flush() {
  for (; !due_groups_.empty(); due_groups_.pop_front()) {
    const size_t group = due_groups_.front();
    GroupQueue& queue = queues_[group];
    while (!queue.waiting.empty() && queue.calls_under_way < kCallsPerGroup) {
      Send({.group = group, .counts_as_under_way = true}, queue.waiting, kChecksPerCall);
    }
    queue.is_due = false;
  }
  undoer_.Flush();
}

// Fills the call from the front of `steps`.
void Dispatcher::Send(Call call, std::deque<Queued>& steps, size_t max_checks) {
  const bool writes = call.write_failure.ok();
  script_call_.Clear(writes ? ScriptNeeds::Purpose::kDecide : ScriptNeeds::Purpose::kRead);
  Job::CallReceipt receipt = {undoer_};
  while (!steps.empty() && script_call_.check_count() < max_checks) {
    const Queued queued = steps.front();
    steps.pop_front();
    if (const absl::Status unwanted = queued.job->CheckStillWanted(queued.step); !unwanted.ok()) {
      Settle(queued, unwanted);
      continue;
    }
    queued.job->Write(queued.step, script_call_, writes ? &receipt : nullptr);
    call.steps.push_back(queued);
  }
  if (call.steps.empty()) return;

  const size_t group = call.group;
  if (call.counts_as_under_way) ++queues_[group].calls_under_way;
  call.receipt = receipt.receipt;
  Command command =
      script_call_.ToCommand(layout_, group, latest_, call.receipt ? call.receipt->key : "");
  client_.Send(SlotOfGroup(group), std::move(command), OnSilence::kFail,
               [this, call = std::move(call)](const Response& response) mutable {
                 if (call.counts_as_under_way) --queues_[call.group].calls_under_way;
                 response.status.ok() ? Deliver(call, ScriptResult(response.reply.text()))
                                      : HandleFailure(call, response);
                 call.receipt = nullptr;
                 MarkDue(call.group);
                 FlushSoon();
               });
}

void Dispatcher::SendAlone(const Queued& step) {
  std::deque<Queued> alone = {step};
  Send({.group = step.step.group}, alone, 1);
}

void Dispatcher::Deliver(const Call& call, ScriptResult result) {
  for (const Queued& queued : call.steps) {
    const Micros changed_at = queued.job->Read(queued.step, result, !call.write_failure.ok());
    if (latest_ && changed_at > *latest_) {
      events_.on_change(latest_.emplace(changed_at));
    }
    Settle(queued, result.ok()
                       ? call.write_failure
                       : client_.Failure(SlotOfGroup(call.group), "its answer was cut short"));
  }
}

void Dispatcher::HandleFailure(const Call& call, const Response& response) {
  if (response.is_in_doubt) {
    if (call.receipt) call.receipt->is_in_doubt = true;
  } else {
    for (const Queued& queued : call.steps) queued.job->Unwrite(queued.step);
  }

  // The slot is moving. A step on its own may find all its keys on one side.
  if (response.Is("TRYAGAIN") && call.steps.size() > 1) {
    for (const Queued& step : call.steps) SendAlone(step);
    return;
  }
  const Micros blocked_since = call.steps.front().blocked_since.value_or(loop_.Now());
  if (response.Is("TRYAGAIN") && loop_.Now() - blocked_since < kLongestBlock) {
    blocked_.emplace_back(call.steps.front()).blocked_since = blocked_since;
    return retry_.StartBy(kRetryInterval);
  }

  events_.on_failure(response.status);
  if (RefusesWrites(response) && call.write_failure.ok()) {
    std::deque<Queued> again(call.steps.begin(), call.steps.end());
    return Send({call.group, call.counts_as_under_way, response.status}, again,
                std::numeric_limits<size_t>::max());
  }
  for (const Queued& queued : call.steps) Settle(queued, response.status);
}

void Dispatcher::RetryBlocked() {
  for (int i = 0; i < kRetriesAtOnce && !blocked_.empty(); ++i) {
    SendAlone(blocked_.front());
    blocked_.pop_front();
  }
  if (!blocked_.empty()) retry_.Restart(kRetryInterval);
  Flush();
}

}  // namespace sluice::redis
