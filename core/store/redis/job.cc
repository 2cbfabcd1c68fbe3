#include "core/store/redis/job.h"

#include <algorithm>
#include <bitset>
#include <optional>

namespace sluice::redis {
namespace {

StepAction FirstActionOf(const Request& request) {
  if (request.action == Action::kReset) return StepAction::kReset;
  return request.action == Action::kPeek ? StepAction::kLook : StepAction::kDecide;
}

}  // namespace

void Job::Begin(const Context& context) {
  refusals_ = &context.refusals;
  loop_ = &context.loop;
  const Micros now = loop_->Now();
  parts_.reserve(batch_.checks().size());
  progress_.resize(batch_.size());
  for (uint32_t index = 0; index < batch_.size(); ++index) {
    const Request& request = batch_.request(index);
    Decision& decision = batch_.decision(index);
    for (const Check& check : decision.checks) {
      Place place;
      if (context.placement_failure.ok() || UnplacedPolicy(check, context.keyspace) == nullptr) {
        place = PlaceOf(check, batch_.policies().history(), context.keyspace);
      } else {
        decision.error = context.placement_failure;
      }
      if (place.since == context.started_at) place.since = -place.since;
      parts_.push_back({Target(request, check, place)});
    }
    if (decision.checks.empty() || !decision.error.ok()) continue;
    const absl::Span<Part> parts = PartsOf(index);
    Progress& progress = progress_[index];
    progress.action = FirstActionOf(request);
    progress.is_split = progress.action == StepAction::kDecide &&
                        std::any_of(parts.begin(), parts.end(), [&](const Part& part) {
                          return part.target.place.group != parts[0].target.place.group;
                        });
    TransactionOf(index).ForgetRefusals(*refusals_);
    progress.is_open = !TransactionOf(index).RepeatRefusal(*refusals_, now);
  }
}

void Job::Abandon(const absl::Status& failure) {
  for (size_t index = 0; index < batch_.size(); ++index) {
    Decision& decision = batch_.decision(index);
    if (!decision.checks.empty()) decision.error = failure;
  }
}

std::vector<Job::Step> Job::NextRound() {
  std::vector<Step> steps;
  while (steps.empty() && (!to_predict_.empty() || wave_end_ < progress_.size())) {
    if (to_predict_.empty()) {
      steps = BeginWave();
      if (!steps.empty()) break;
    }
    Predict();
    for (uint32_t index = wave_begin_; index < wave_end_; ++index) {
      if (progress_[index].is_open) AddSteps(index, steps);
    }
  }
  return steps;
}

// Returns the looks. A split request needs those of the requests before it that share its groups.
std::vector<Job::Step> Job::BeginWave() {
  wave_begin_ = wave_end_;
  uint32_t splits_end = wave_begin_;
  std::bitset<kGroups> split_groups;
  for (bool is_one_time = true; wave_end_ < progress_.size(); ++wave_end_) {
    is_one_time &= batch_.request(wave_end_).time == batch_.request(wave_begin_).time;
    if (!progress_[wave_end_].is_open || !progress_[wave_end_].is_split) continue;
    if (!is_one_time) break;
    splits_end = wave_end_ + 1;
    for (const Part& part : PartsOf(wave_end_)) split_groups.set(part.target.place.group);
  }

  std::vector<Step> looks;
  for (uint32_t index = wave_begin_; index < splits_end; ++index) {
    const Progress& progress = progress_[index];
    if (!progress.is_open || progress.action == StepAction::kLook) continue;
    if (progress.action == StepAction::kReset) {
      to_predict_.push_back(index);
    } else if (split_groups.test(PartsOf(index)[0].target.place.group)) {
      to_predict_.push_back(index);
      AddSteps(index, looks);
    }
  }
  return looks;
}

void Job::Predict() {
  Micros now = 0;
  for (const uint32_t index : to_predict_)
    now = std::max(now, TransactionOf(index).LatestReading());
  Transaction::Expected expected;
  for (const uint32_t index : std::exchange(to_predict_, {})) {
    Progress& progress = progress_[index];
    if (!progress.is_open) continue;
    Transaction transaction = TransactionOf(index);
    const bool rests_on_others = transaction.Predict(now, expected);
    if (!progress.is_split) continue;
    const Decision& decision = batch_.decision(index);
    progress.action = decision.allowed ? StepAction::kDecidePart : StepAction::kRefuse;
    // The script abridges a log for one request, so another's refusal is timed from a new reading.
    progress.is_open = rests_on_others || transaction.Records();
    if (!progress.is_open) transaction.UpdateRefusals(*refusals_, loop_->Now());
  }
}

void Job::AddSteps(uint32_t index, std::vector<Step>& steps) {
  Progress& progress = progress_[index];
  for (Part& part : PartsOf(index)) {
    part.reading.reset();
    const auto group = static_cast<uint32_t>(part.target.place.group);
    const auto same = [&](const Step& step) { return step.group == group; };
    if (std::any_of(steps.end() - static_cast<ptrdiff_t>(progress.awaited), steps.end(), same))
      continue;
    steps.push_back({index, group});
    ++progress.awaited;
    ++awaited_;
  }
}

StepAction Job::ActionOf(uint32_t index) const {
  return to_predict_.empty() ? progress_[index].action : StepAction::kLook;
}

absl::Status Job::CheckStillWanted(const Step& step) const {
  const Progress& progress = progress_[step.request];
  if (!progress.failure.ok() && ActionOf(step.request) == StepAction::kDecidePart)
    return progress.failure;
  return batch_.check_still_wanted ? batch_.check_still_wanted(step.request) : absl::OkStatus();
}

void Job::Write(const Step& step, ScriptCall& call, CallReceipt* receipt) {
  const Request& request = batch_.request(step.request);
  const StepAction action = receipt != nullptr ? ActionOf(step.request) : StepAction::kLook;
  call.AddStep(action, request.detail, request.time.value_or(0));
  for (Part& part : PartsOf(step.request)) {
    if (part.target.place.group != step.group) continue;
    if (action == StepAction::kLook && part.target.terms.refund > 0) {
      Target without_refund = part.target;
      without_refund.terms.refund = 0;
      call.AddCheck(without_refund);
    } else {
      call.AddCheck(part.target);
    }
    if (action != StepAction::kDecidePart) continue;
    if (receipt->receipt == nullptr) receipt->receipt = receipt->undoer.NewReceipt(step.group);
    part.receipt = receipt->receipt;
    part.entry = receipt->entries++;
  }
}

void Job::Unwrite(const Step& step) {
  for (Part& part : PartsOf(step.request)) {
    if (part.target.place.group == step.group) part.receipt = nullptr;
  }
}

Micros Job::Read(const Step& step, ScriptResult& result, bool only_looked) {
  Micros changed_at = 0;
  const bool refunds = !only_looked && ActionOf(step.request) != StepAction::kLook;
  const Check* next_check = batch_.decision(step.request).checks.data();
  result.NextStep();
  for (Part& part : PartsOf(step.request)) {
    const Check& check = *next_check++;
    if (part.target.place.group != step.group) continue;
    Reading reading = result.NextCheck(check.algorithm->has_real_amounts());
    reading.is_after_refund = refunds;
    if ((refunds && check.refund > 0) || reading.spent > 0) changed_at = reading.time;
    if (result.ok()) part.reading = std::move(reading);
  }
  return changed_at;
}

void Job::Settle(const Step& step, const absl::Status& outcome) {
  Progress& progress = progress_[step.request];
  progress.failure.Update(outcome);
  --awaited_;
  if (--progress.awaited > 0) return;
  if (ActionOf(step.request) == StepAction::kLook &&
      TransactionOf(step.request).HasEveryReading()) {
    progress.failure = absl::OkStatus();
  }
  if (to_predict_.empty() || !progress.failure.ok()) Conclude(step.request);
}

void Job::Conclude(uint32_t index) {
  Progress& progress = progress_[index];
  Decision& decision = batch_.decision(index);
  Transaction transaction = TransactionOf(index);
  progress.is_open = false;
  if (ActionOf(index) == StepAction::kRefuse) {
    // It was not charged, so it stays refused even if Redis has failed, or room has come since.
    if (!progress.failure.ok()) return;
    Decision expected = decision;
    transaction.Conclude();
    if (decision.allowed) return void(decision = std::move(expected));
  } else if (!progress.failure.ok()) {
    transaction.ConcludeInPart(progress.failure, *refusals_, loop_->Now());
    transaction.AddUndos(undos_);
    return;
  } else if (!transaction.Conclude()) {
    if (progress.action != StepAction::kDecidePart || decision.allowed) {
      decision.error = absl::InternalError("Redis and the server decided differently");
    }
    transaction.AddUndos(undos_);
  }
  transaction.UpdateRefusals(*refusals_, loop_->Now());
}

absl::Span<Part> Job::PartsOf(uint32_t index) {
  const absl::Span<const Check> checks = batch_.decision(index).checks;
  return absl::MakeSpan(parts_).subspan(checks.data() - batch_.checks().data(), checks.size());
}

Transaction Job::TransactionOf(uint32_t index) {
  return {batch_.request(index), batch_.decision(index), PartsOf(index)};
}

}  // namespace sluice::redis
