#include "core/store/redis/job.h"

#include <algorithm>
#include <utility>

#include "core/decision/decide.h"

namespace sluice::redis {
namespace {

// The wait of a degraded refusal, which keeps callers that honour it from spinning.
constexpr Micros kDegradedWait = kSecond;

// The nodes of a cluster read their own clocks, so each counter's marks are moved to one time.
void Restore(const Reading& reading, Micros now, State& state) {
  state = State();
  for (const Mark& mark : reading.marks)
    state.Append({mark.time + now - reading.time, mark.amount});
}

// What the script must take back of `spent` to leave the counter as `decided`, in its own units.
double Excess(const Check& check, const Reading& reading, const State& decided, Micros now) {
  const std::optional<double> decided_rate = check.algorithm->Rate(decided, now);
  if (!decided_rate) return static_cast<double>(reading.spent - check.spent);
  State charged;
  Restore(reading, now, charged);
  check.algorithm->Spend(charged, reading.spent, now);
  return *check.algorithm->Rate(charged, now) - *decided_rate;
}

template <typename Parts>
Micros LatestReading(const Parts& parts) {
  Micros latest = 0;
  for (const auto& part : parts) latest = std::max(latest, part.reading.time);
  return latest;
}

}  // namespace

Job::Job(Batch& batch, Done done, std::shared_ptr<const Catalog> catalog, Micros deadline)
    : batch_(batch),
      done_(std::move(done)),
      catalog_(std::move(catalog)),
      deadline_(deadline),
      request_count_(batch.requests().size()),
      progress_(request_count_) {
  for (size_t i = 0; i < request_count_; ++i)
    progress_[i].open = batch.requests()[i].check_count > 0;
}

std::vector<Job::Step> Job::Begin(const Keyspace& keyspace) {
  const Request& last = batch_.requests().back();
  parts_.resize(last.first_check + last.check_count);
  std::vector<Step> looks;
  for (uint32_t index = 0; index < request_count_; ++index) {
    const Request& request = batch_.requests()[index];
    const absl::Span<Part> parts = PartsOf(request);
    bool spans_groups = false;
    for (size_t i = 0; i < parts.size(); ++i) {
      const Check& check = batch_.checks(request)[i];
      parts[i].place = catalog_->PlaceOf(check, keyspace);
      parts[i].refund = static_cast<double>(check.refund);
      spans_groups |= parts[i].place.group != parts[0].place.group;
    }
    StepAction& action = progress_[index].action;
    if (request.action == Action::kReset) {
      action = StepAction::kReset;
    } else if (request.action == Action::kPeek) {
      action = StepAction::kLook;
    } else if (spans_groups) {
      action = StepAction::kLook;
      AddSteps(index, looks);
    }
  }
  return looks.empty() ? NextRound() : looks;
}

std::vector<Job::Step> Job::NextRound() {
  std::vector<Step> steps;
  for (uint32_t index = 0; index < request_count_; ++index) {
    if (progress_[index].open) AddSteps(index, steps);
  }
  return steps;
}

void Job::AddSteps(uint32_t index, std::vector<Step>& steps) {
  Progress& progress = progress_[index];
  for (const Part& part : PartsOf(batch_.requests()[index])) {
    const auto group = static_cast<uint32_t>(part.place.group);
    const auto same = [&](const Step& step) { return step.group == group; };
    if (progress.action == StepAction::kUndo && part.refund <= 0) continue;
    if (std::any_of(steps.end() - static_cast<ptrdiff_t>(progress.awaited), steps.end(), same)) {
      continue;
    }
    steps.push_back({index, group});
    ++progress.awaited;
    ++awaited_;
  }
  progress.open = progress.awaited > 0;
}

void Job::Write(const Step& step, ScriptCall& call) const {
  const Request& request = batch_.requests()[step.request];
  const StepAction action = progress_[step.request].action;
  bool begun = false;
  for (size_t i = 0; i < request.check_count; ++i) {
    const Part& part = parts_[request.first_check + i];
    if (part.place.group != step.group) continue;
    if (!std::exchange(begun, true)) {
      call.AddStep(action, request.detail,
                   action == StepAction::kUndo ? part.reading.time : request.time.value_or(0));
    }
    call.AddCheck(batch_.checks(request)[i], part.place, part.refund);
  }
}

Micros Job::Read(const Step& step, ScriptResult& result) {
  Micros changed_at = 0;
  for (Part& part : PartsOf(batch_.requests()[step.request])) {
    if (part.place.group != step.group) continue;
    part.reading = result.NextCheck(part.place.id.algorithm);
    if (std::exchange(part.refund, 0) > 0 || part.reading.spent > 0) changed_at = part.reading.time;
  }
  Settle(step,
         result.ok() ? absl::OkStatus() : absl::UnavailableError("Redis's answer was cut short"));
  return changed_at;
}

void Job::Settle(const Step& step, const absl::Status& outcome) {
  Progress& progress = progress_[step.request];
  progress.failure.Update(outcome);
  --awaited_;
  if (--progress.awaited == 0) Conclude(step.request);
}

void Job::Abandon(const absl::Status& failure) {
  for (uint32_t index = 0; index < request_count_; ++index) {
    if (!progress_[index].open) continue;
    progress_[index].failure.Update(failure);
    Conclude(index);
  }
}

void Job::Finish() {
  finished_ = true;
  std::exchange(done_, nullptr)();
}

absl::Span<Job::Part> Job::PartsOf(const Request& request) {
  return absl::MakeSpan(parts_).subspan(request.first_check, request.check_count);
}

void Job::Conclude(uint32_t index) {
  Request& request = batch_.requests()[index];
  Progress& progress = progress_[index];
  progress.open = false;
  // The decision stands whether or not its undoing worked.
  if (progress.action == StepAction::kUndo) return;
  if (!progress.failure.ok()) return Degrade(request, batch_.checks(request), progress.failure);
  if (progress.action == StepAction::kLook) return ConcludeLook(request, progress);
  ConcludeDecision(request, progress);
}

void Job::ConcludeLook(Request& request, Progress& progress) {
  DecideFromReadings(request);
  if (request.action == Action::kPeek) return;
  const absl::Span<Check> checks = batch_.checks(request);
  progress.action = request.decision.allowed ? StepAction::kDecidePart : StepAction::kRefuse;
  progress.open =
      std::any_of(checks.begin(), checks.end(), [](const Check& check) { return check.spent > 0; });
}

void Job::ConcludeDecision(Request& request, Progress& progress) {
  Decision on_looking = std::move(request.decision);
  DecideFromReadings(request);
  if (progress.action == StepAction::kRefuse) {
    // Room has come since the look, but the request was not charged for it.
    if (request.decision.allowed) request.decision = std::move(on_looking);
    return;
  }
  const absl::Span<Part> parts = PartsOf(request);
  for (size_t i = 0; i < parts.size(); ++i) {
    const Check& check = batch_.checks(request)[i];
    if (parts[i].reading.spent == check.spent) continue;
    if (progress.action != StepAction::kDecidePart || parts[i].reading.spent < check.spent) {
      request.decision.error = absl::InternalError("Redis and the server decided differently");
      return;
    }
    parts[i].refund = Excess(check, parts[i].reading, states_[i], LatestReading(parts));
    progress.action = StepAction::kUndo;
    progress.open = true;
  }
}

void Job::DecideFromReadings(Request& request) {
  const absl::Span<Part> parts = PartsOf(request);
  const absl::Span<Check> checks = batch_.checks(request);
  const Micros now = LatestReading(parts);
  states_.resize(parts.size());
  state_pointers_.resize(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    Restore(parts[i].reading, now, states_[i]);
    state_pointers_[i] = &states_[i];
    checks[i].refund = 0;  // The readings are from after it.
  }
  request.decision = {};
  Decide(request, checks, state_pointers_.data(), now);
}

// The strictest of the policies has its way: an error, then a refusal.
void Degrade(Request& request, absl::Span<const Check> checks, const absl::Status& failure) {
  const auto any_says = [&](OnStoreError answer) {
    return std::any_of(checks.begin(), checks.end(), [&](const Check& check) {
      return check.limit->policy->on_store_error() == answer;
    });
  };
  const bool is_question = request.action == Action::kAllow || request.action == Action::kPeek;
  if (!is_question || any_says(OnStoreError::kFail)) {
    request.decision = {.error = failure};
    return;
  }
  const bool refused = any_says(OnStoreError::kRefuse);
  request.decision = {
      .allowed = !refused, .degraded = true, .retry_after = refused ? kDegradedWait : 0};
}

}  // namespace sluice::redis
