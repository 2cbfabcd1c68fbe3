#include "core/decision/decide.h"

#include <algorithm>
#include <cassert>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace sluice {
namespace {

bool ExceedsCapacity(const Check& check) { return check.cost > check.algorithm->capacity(); }

// Whether `a` holds its request back for longer than `b`, which may be null.
bool HoldsLonger(const Check& a, const Check* b) {
  return b == nullptr ||
         std::pair(ExceedsCapacity(a), a.wait) > std::pair(ExceedsCapacity(*b), b->wait);
}

// Gives back refunds, and returns whether the request passes. A check that does not fit gets a
// wait of a century for now.
bool CheckAll(const Request& request, absl::Span<Check> checks, State* const* states, Micros now) {
  bool all_enforced_fit = true;
  bool has_alternative = false;
  bool an_alternative_fits = false;
  for (size_t i = 0; i < checks.size(); ++i) {
    Check& check = checks[i];
    if (check.refund > 0) check.algorithm->Refund(*states[i], check.refund, now);
    const int64_t ceiling = CeilingOf(request, check);
    const bool fits =
        (request.action == Action::kAdjust && check.cost == 0) ||
        (check.cost <= ceiling && check.algorithm->Fits(*states[i], check.cost, ceiling, now));
    check.wait = fits ? 0 : kCentury;
    if (check.role == Role::kEnforced) all_enforced_fit &= fits;
    if (check.role == Role::kAlternative) {
      has_alternative = true;
      an_alternative_fits |= fits;
    }
  }
  return all_enforced_fit && has_alternative == an_alternative_fits;
}

int64_t AmountToRecord(const Request& request, const Check& check, bool allowed) {
  if (request.action == Action::kPeek) return 0;
  if (check.wait == 0) return allowed ? check.cost : check.incurred;
  return CountsRefusal(request, check) ? check.cost : check.incurred;
}

// The check with the longest wait, where the alternatives count as the quickest of them.
const Check& LimitingCheck(absl::Span<Check> checks) {
  const Check* longest = nullptr;
  const Check* quickest = nullptr;
  for (const Check& check : checks) {
    if (check.role == Role::kEnforced && HoldsLonger(check, longest)) longest = &check;
    if (check.role == Role::kAlternative && (!quickest || HoldsLonger(*quickest, &check))) {
      quickest = &check;
    }
  }
  assert(longest != nullptr || quickest != nullptr);
  return quickest != nullptr && HoldsLonger(*quickest, longest) ? *quickest : *longest;
}

LimitStatus StatusOf(const Check& check, const State& state, int64_t remaining, Micros now) {
  const Algorithm& algorithm = *check.algorithm;
  return {
      .limit = check.limit,
      .algorithm = check.algorithm,
      .charges = check.charges,
      .remaining = remaining,
      .retry_after = check.wait,
      .more_after =
          remaining < algorithm.capacity() ? algorithm.Wait(state, remaining + 1, now) : 0,
      .reset_after = algorithm.IsFresh(state, now) ? 0 : algorithm.FreshAt(state) - now,
      .rate = algorithm.Rate(state, now),
  };
}

[[gnu::cold]] absl::Status OverdraftError(const Check& check) {
  return absl::InvalidArgumentError(absl::StrCat(
      "amount: it would overdraw ", check.limit->full_name().ToString(), " beyond ",
      FormatCount(check.algorithm->max_usage()), ", which is the most that it can count"));
}

}  // namespace

void Decide(const Request& request, State* const* states, Micros now, Decision& decision) {
  const absl::Span<Check> checks = decision.checks;
  if (request.action == Action::kReset) {
    for (size_t i = 0; i < checks.size(); ++i) states[i]->Clear();
    decision.allowed = true;
    return;
  }

  decision.allowed = CheckAll(request, checks, states, now);
  decision.time = now;
  decision.remaining = kUnlimited;
  int64_t best_alternative = -1;
  for (size_t i = 0; i < checks.size(); ++i) {
    Check& check = checks[i];
    State& state = *states[i];
    check.spent = AmountToRecord(request, check, decision.allowed);
    if (check.spent > 0) check.algorithm->Spend(state, check.spent, now);
    // From the state as it is now stored, which is what a retry will meet.
    if (check.wait > 0 && !ExceedsCapacity(check)) {
      check.wait = std::max<Micros>(1, check.algorithm->Wait(state, check.cost, now));
    }
    const bool used_up = check.wait > 0 && check.cost <= 1;
    const int64_t remaining = used_up ? 0 : check.algorithm->Remaining(state, now);
    if (check.role == Role::kEnforced) decision.remaining = std::min(decision.remaining, remaining);
    if (check.role == Role::kAlternative) best_alternative = std::max(best_alternative, remaining);
    if (request.detail) decision.limits.push_back(StatusOf(check, state, remaining, now));
  }
  if (best_alternative >= 0) decision.remaining = std::min(decision.remaining, best_alternative);

  if (decision.allowed) return;
  const Check& limiting = LimitingCheck(checks);
  if (request.action == Action::kAdjust) decision.error = OverdraftError(limiting);
  decision.refused_by = &limiting;
  decision.retry_after = limiting.wait;
  decision.exceeds_capacity = ExceedsCapacity(limiting);
}

}  // namespace sluice
