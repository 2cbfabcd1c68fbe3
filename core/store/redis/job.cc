#include "core/store/redis/job.h"

#include <algorithm>
#include <utility>

#include "core/decision/decide.h"

namespace sluice::redis {
namespace {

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

Job::Job(Batch& batch, Done done, Micros deadline)
    : batch_(batch),
      done_(std::move(done)),
      deadline_(deadline),
      request_count_(batch.size()),
      progress_(request_count_) {
  for (size_t i = 0; i < request_count_; ++i) progress_[i].open = !batch.decision(i).checks.empty();
}

std::vector<Job::Step> Job::Begin(const Keyspace& keyspace) {
  parts_.resize(batch_.checks().size());
  std::vector<Step> looks;
  for (uint32_t index = 0; index < request_count_; ++index) {
    const Request& request = batch_.request(index);
    const absl::Span<Part> parts = PartsOf(index);
    bool spans_groups = false;
    for (size_t i = 0; i < parts.size(); ++i) {
      const Check& check = batch_.decision(index).checks[i];
      parts[i].place = PlaceOf(check, batch_.policies().history(), keyspace);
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
  for (const Part& part : PartsOf(index)) {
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
  const Request& request = batch_.request(step.request);
  const absl::Span<const Check> checks = batch_.decision(step.request).checks;
  const StepAction action = progress_[step.request].action;
  bool begun = false;
  for (size_t i = 0; i < checks.size(); ++i) {
    const Part& part = parts_[FirstPartOf(step.request) + i];
    if (part.place.group != step.group) continue;
    if (!std::exchange(begun, true)) {
      call.AddStep(action, request.detail,
                   action == StepAction::kUndo ? part.reading.time : request.time.value_or(0));
    }
    call.AddCheck(request, checks[i], part.place, part.refund);
  }
}

Micros Job::Read(const Step& step, ScriptResult& result) {
  Micros changed_at = 0;
  const Check* next_check = batch_.decision(step.request).checks.data();
  for (Part& part : PartsOf(step.request)) {
    const Check& check = *next_check++;
    if (part.place.group != step.group) continue;
    part.reading = result.NextCheck(check.algorithm->has_real_amounts());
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

size_t Job::FirstPartOf(uint32_t index) const {
  return batch_.decision(index).checks.data() - batch_.checks().data();
}

absl::Span<Job::Part> Job::PartsOf(uint32_t index) {
  return absl::MakeSpan(parts_).subspan(FirstPartOf(index), batch_.decision(index).checks.size());
}

void Job::Conclude(uint32_t index) {
  Progress& progress = progress_[index];
  progress.open = false;
  // The decision stands whether or not its undoing worked.
  if (progress.action == StepAction::kUndo) return;
  if (!progress.failure.ok()) {
    batch_.decision(index).error = progress.failure;
    return;
  }
  progress.action == StepAction::kLook ? ConcludeLook(index) : ConcludeDecision(index);
}

void Job::ConcludeLook(uint32_t index) {
  DecideFromReadings(index);
  if (batch_.request(index).action == Action::kPeek) return;
  const Decision& decision = batch_.decision(index);
  progress_[index].action = decision.allowed ? StepAction::kDecidePart : StepAction::kRefuse;
  progress_[index].open = std::any_of(decision.checks.begin(), decision.checks.end(),
                                      [](const Check& check) { return check.spent > 0; });
}

void Job::ConcludeDecision(uint32_t index) {
  Progress& progress = progress_[index];
  Decision& decision = batch_.decision(index);
  if (progress.action == StepAction::kRefuse) {
    Decision on_looking = decision;
    DecideFromReadings(index);
    // Room has come since the look, but the request was not charged for it.
    if (decision.allowed) decision = std::move(on_looking);
    return;
  }
  DecideFromReadings(index);
  const absl::Span<Part> parts = PartsOf(index);
  for (size_t i = 0; i < parts.size(); ++i) {
    const Check& check = decision.checks[i];
    if (parts[i].reading.spent == check.spent) continue;
    if (progress.action != StepAction::kDecidePart || parts[i].reading.spent < check.spent) {
      decision.error = absl::InternalError("Redis and the server decided differently");
      return;
    }
    parts[i].refund = Excess(check, parts[i].reading, states_[i], LatestReading(parts));
    progress.action = StepAction::kUndo;
    progress.open = true;
  }
}

void Job::DecideFromReadings(uint32_t index) {
  const absl::Span<Part> parts = PartsOf(index);
  Decision& decision = batch_.decision(index);
  const Micros now = LatestReading(parts);
  states_.resize(parts.size());
  state_pointers_.resize(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    Restore(parts[i].reading, now, states_[i]);
    state_pointers_[i] = &states_[i];
    decision.checks[i].refund = 0;  // The readings are from after it.
  }
  decision.ClearOutcome();
  Decide(batch_.request(index), state_pointers_.data(), now, decision);
}

}  // namespace sluice::redis
