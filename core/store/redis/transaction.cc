#include "core/store/redis/transaction.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <utility>

#include "absl/container/fixed_array.h"
#include "absl/container/inlined_vector.h"
#include "core/decision/decide.h"

namespace sluice::redis {
namespace {

// So a Reset or a refund through another server shows within this time.
constexpr Micros kRefusalRepeatedFor = 500 * kMillisecond;
constexpr size_t kMaxRememberedReadings = 8;

}  // namespace

template <typename Find>
auto Transaction::DecideOn(Micros now, Find find) {
  absl::InlinedVector<State, 4> states(parts_.size());
  absl::FixedArray<State*> pointers(parts_.size());
  for (size_t i = 0; i < parts_.size(); ++i) find(i, *(pointers[i] = &states[i]));
  decision_.ClearOutcome();
  Decide(request_, pointers.data(), now, decision_);
  return states;
}

bool Transaction::RestoreReading(size_t i, Micros now, State& state) {
  const std::optional<Reading>& reading = parts_[i].reading;
  if (!reading) return false;
  reading->Restore(now, state);
  if (reading->is_after_refund) decision_.checks[i].refund = 0;
  return true;
}

bool Transaction::HasEveryReading() const {
  return std::all_of(parts_.begin(), parts_.end(),
                     [](const Part& part) { return part.reading.has_value(); });
}

Micros Transaction::LatestReading() const {
  Micros latest = 0;
  for (const Part& part : parts_) latest = std::max(latest, part.reading ? part.reading->time : 0);
  return latest;
}

bool Transaction::Predict(Micros now, Expected& expected) {
  bool rests_on_others = false;
  auto states = DecideOn(now, [&](size_t i, State& state) {
    if (const auto found = expected.find(parts_[i].target.place.id); found != expected.end()) {
      rests_on_others = true;
      state = std::move(found->second);
    } else {
      RestoreReading(i, now, state);
    }
  });
  for (size_t i = 0; i < parts_.size(); ++i) {
    const CounterId& id = parts_[i].target.place.id;
    if (Changed(request_, decision_.checks[i]) || expected.contains(id)) {
      expected[id] = std::move(states[i]);
    }
  }
  return rests_on_others;
}

bool Transaction::Conclude() {
  const Micros now = LatestReading();
  DecideOn(now, [&](size_t i, State& state) { RestoreReading(i, now, state); });
  for (size_t i = 0; i < parts_.size(); ++i) {
    const std::optional<Reading>& reading = parts_[i].reading;
    if (reading && reading->spent != decision_.checks[i].spent) return false;
  }
  return true;
}

// A counter of which nothing is known is taken to be as new, so the wait may be too short.
void Transaction::ConcludeInPart(const absl::Status& failure, const RecentRefusals& refusals,
                                 Micros local_now) {
  const bool is_question = request_.action == Action::kAllow || request_.action == Action::kPeek;
  if (is_question && absl::IsUnavailable(failure)) {
    const Micros now = LatestReading() > 0 ? LatestReading() : request_.time.value_or(local_now);
    uint64_t charges_unknown = 0;
    DecideOn(now, [&](size_t i, State& state) {
      const Check& check = decision_.checks[i];
      if (RestoreReading(i, now, state)) return;
      const auto* refusal = refusals.Find(parts_[i].target.place.id, local_now);
      if (refusal != nullptr && refusal->stored_id == check.algorithm->stored_id()) {
        refusal->readings[refusal->refused_by].Restore(now - (local_now - refusal->heard_at),
                                                       state);
      } else {
        charges_unknown |= check.charges;
      }
    });
    if (!decision_.allowed) {
      decision_.degraded = Records() || !HasEveryReading();
      std::erase_if(decision_.limits, [&](const LimitStatus& limit) {
        return limit.retry_after == 0 && (limit.charges & charges_unknown) != 0;
      });
      return;
    }
  }
  decision_.error = failure;
}

void Transaction::AddUndos(std::vector<Undo>& undos) const {
  const bool whole = !decision_.error.ok();
  for (size_t i = 0; i < parts_.size(); ++i) {
    const Part& part = parts_[i];
    const bool may_be_charged = !part.reading ||
                                part.reading->spent > (whole ? 0 : decision_.checks[i].spent) ||
                                (whole && part.target.terms.refund > 0);
    if (part.receipt && may_be_charged)
      undos.push_back({part.receipt, part.entry, part.target, whole});
  }
}

uint64_t Transaction::Question() const {
  uint64_t hash = request_.detail ? 1 : 0;
  for (const Part& part : parts_) {
    const CounterId& id = part.target.place.id;
    hash = XXH3_64bits_withSeed(&part.target.terms, sizeof part.target.terms, hash);
    hash = XXH3_64bits_withSeed(std::array{id.limit, id.client}.data(), 2 * sizeof hash, hash);
  }
  return hash;
}

bool Transaction::Records() const {
  return std::any_of(decision_.checks.begin(), decision_.checks.end(),
                     [this](const Check& check) { return Changed(request_, check); });
}

bool Transaction::RepeatRefusal(const RecentRefusals& refusals, Micros local_now) {
  if (request_.action != Action::kAllow || refusals.empty()) return false;
  for (const Part& part : parts_) {
    const auto* refusal = refusals.Find(part.target.place.id, local_now);
    const Micros age = refusal == nullptr ? kRefusalRepeatedFor : local_now - refusal->heard_at;
    if (age >= kRefusalRepeatedFor || refusal->readings.size() != parts_.size() ||
        refusal->question != Question()) {
      continue;
    }
    const Micros then = refusal->readings[refusal->refused_by].time;
    DecideOn(then + age,
             [&](size_t i, State& state) { refusal->readings[i].Restore(then, state); });
    return !decision_.allowed && !Records();
  }
  return false;
}

void Transaction::ForgetRefusals(RecentRefusals& refusals) const {
  for (const Part& part : parts_) {
    if (request_.action == Action::kReset || part.target.terms.refund > 0) {
      refusals.Forget(part.target.place.id);
    }
  }
}

void Transaction::UpdateRefusals(RecentRefusals& refusals, Micros local_now) const {
  ForgetRefusals(refusals);
  // A caller's time may jump, so only refusals by Redis's clock are known to last.
  if (request_.action == Action::kPeek || request_.time) return;
  for (size_t i = 0; i < parts_.size() && !refusals.empty(); ++i) {
    const Check& check = decision_.checks[i];
    if (check.cost > 0 && check.wait == 0) refusals.Forget(parts_[i].target.place.id);
  }
  if (request_.action != Action::kAllow || decision_.allowed || decision_.exceeds_capacity) return;

  assert(HasEveryReading());
  const Check& limiting = *decision_.refused_by;
  const auto index = static_cast<size_t>(&limiting - decision_.checks.data());
  const bool keeps_all = parts_.size() <= kMaxRememberedReadings;
  RecentRefusals::Refusal refusal = {.question = Question(),
                                     .refused_by = keeps_all ? index : 0,
                                     .stored_id = limiting.algorithm->stored_id(),
                                     .wait = limiting.wait};
  for (const Part& part : keeps_all ? parts_ : parts_.subspan(index, 1)) {
    if (part.reading) refusal.readings.push_back(*part.reading);
  }
  refusals.Remember(parts_[index].target.place.id, std::move(refusal), local_now);
}

}  // namespace sluice::redis
