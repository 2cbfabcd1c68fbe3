// The token bucket, as the generic cell rate algorithm (GCRA).
//
// Rather than count tokens, remember when the bucket will be full. A token's arrival leaves that
// instant where it is, and taking a token moves it one refill interval later, so nothing needs
// refilling and part-earned time cannot be lost. With a burst of 2 and a token every 10 s, requests
// at 0 and 1 move it to 10 and then 20. At 2 the bucket is 18 s short of full; one more request
// needs it to be at most 10 s short, so the wait is 8 s.
//
// The interval is often not a whole number of microseconds (3 a second), so the shortfall, called
// the debt, is counted in ticks: a unit that divides both a microsecond and the interval.
//
// Mark::time is when the bucket is full, rounded up. Mark::amount is the ticks that rounding added.
// The stored settings are the ticks in a microsecond, and the ticks in a token.

#include "core/algorithms/token_bucket.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice {
namespace {

using Ticks = __int128;

// Rounds down. Nearly every dividend fits in 64 bits, where division is several times faster.
Ticks DivideDown(Ticks dividend, int64_t divisor) {
  if (divisor == 1) return dividend;
  if (dividend >> 64 == 0) return static_cast<uint64_t>(dividend) / static_cast<uint64_t>(divisor);
  return dividend / divisor;
}

Ticks DivideUp(Ticks dividend, int64_t divisor) {
  return DivideDown(dividend + divisor - 1, divisor);
}

StoredSettings TicksFor(const Settings& settings) {
  const int64_t divisor = std::gcd(settings.limit, settings.window);
  return {settings.limit / divisor, settings.window / divisor};
}

class TokenBucket final : public Algorithm {
 public:
  explicit TokenBucket(const Settings& settings)
      : Algorithm(settings, TicksFor(settings), settings.burst),
        ticks_per_micro_(stored_settings().scale),
        ticks_per_token_(stored_settings().window) {}

  // What a century repays.
  int64_t max_usage() const override {
    const Ticks tokens = DivideDown(Ticks{kCentury} * ticks_per_micro_, ticks_per_token_);
    return static_cast<int64_t>(std::min<Ticks>(tokens, kMaxUsage));
  }

  Micros Wait(const State& state, int64_t cost, Micros now) const override {
    const Ticks excess = Debt(state, now) - TicksOf(capacity() - cost);
    return excess <= 0 ? 0 : static_cast<Micros>(DivideUp(excess, ticks_per_micro_));
  }

  bool Fits(const State& state, int64_t cost, int64_t ceiling, Micros now) const override {
    return Debt(state, now) <= TicksOf(ceiling - cost);
  }

  int64_t Remaining(const State& state, Micros now) const override {
    const Ticks room = TicksOf(capacity()) - Debt(state, now);
    return room <= 0 ? 0 : static_cast<int64_t>(DivideDown(room, ticks_per_token_));
  }

  double Used(const State& state, Micros now) const override {
    return static_cast<double>(Debt(state, now)) / static_cast<double>(ticks_per_token_);
  }

  Micros FreshAt(const State& state) const override { return state.only().time; }

  void Spend(State& state, int64_t cost, Micros now) const override {
    SetDebt(state, Debt(state, now) + TicksOf(cost), now);
  }

  void Refund(State& state, int64_t amount, Micros now) const override {
    SetDebt(state, Debt(state, now) - TicksOf(amount), now);
  }

  // The instant of being full means something only at its own rate, so go through the tokens
  // missing: the whole ones, and then the part of one, rounded up.
  void ConvertState(State& state, const Algorithm& previous, Micros now) const override {
    const auto& old = static_cast<const TokenBucket&>(previous);
    const Ticks debt = old.Debt(state, now);
    const Ticks whole = DivideDown(debt, old.ticks_per_token_);
    const Ticks part = debt - whole * old.ticks_per_token_;
    SetDebt(state,
            std::min<Ticks>(whole, kMaxUsage) * ticks_per_token_ +
                DivideUp(part * ticks_per_token_, old.ticks_per_token_),
            now);
  }

  Micros QuotaWindow() const override {
    return static_cast<Micros>(DivideUp(TicksOf(capacity()), ticks_per_micro_));
  }

  bool IsValid(const Mark& mark) const override {
    return mark.amount >= 0 && mark.amount < ticks_per_micro_;
  }

  std::string Describe() const override {
    const int64_t limit = settings().limit;
    return absl::StrCat("a burst of ", FormatCount(capacity()), ", then ", FormatCount(limit),
                        limit == 1 ? " every " : " per ", FormatDuration(settings().window));
  }

 private:
  Ticks TicksOf(int64_t tokens) const { return Ticks{tokens} * ticks_per_token_; }

  Ticks Debt(const State& state, Micros now) const {
    if (state.empty() || state.only().time <= now) return 0;
    return Ticks{state.only().time - now} * ticks_per_micro_ - state.only().amount;
  }

  // An overdraft stops growing once it would take a century to repay.
  void SetDebt(State& state, Ticks debt, Micros now) const {
    if (debt <= 0) return state.Clear();
    debt = std::min(debt, Ticks{kCentury} * ticks_per_micro_);
    const auto until_full = static_cast<Micros>(DivideUp(debt, ticks_per_micro_));
    state.Set(
        {now + until_full, static_cast<int64_t>(Ticks{until_full} * ticks_per_micro_ - debt)});
  }

  const int64_t ticks_per_micro_;
  const int64_t ticks_per_token_;
};

absl::StatusOr<AlgorithmPtr> MakeTokenBucket(const Settings& settings) {
  if (settings.limit == 0) return SettingError("limit", "must be at least 1");
  if (settings.burst < 1 || settings.burst > kMaxAmount) {
    return SettingError("burst", "must be at least 1, and below 10^15");
  }
  if (Ticks{settings.burst} * settings.window > Ticks{kCentury} * settings.limit) {
    return SettingError("burst", "would take over 100 years to refill: lower it, or refill faster");
  }
  return std::make_shared<TokenBucket>(settings);
}

// The rate has two forms, and an override may change from one to the other. A `burst` that was left
// out follows `limit`.
absl::StatusOr<Settings> ResolveTokenBucket(const GivenSettings& given, const GivenSettings& base) {
  GivenSettings all = given.Over(base);
  if (given.limit || given.window) {
    if (given.refill_every) {
      return SettingError("refill_every",
                          "give the rate as refill_every or as limit and window, not both");
    }
    all.refill_every.reset();
  }
  if (!all.burst) all.burst = all.limit;
  if (all.refill_every) {
    if (*all.refill_every == 0 || *all.refill_every > kCentury) {
      return SettingError("refill_every", "must be from 1us to 100 years");
    }
    if (!all.burst) return MissingSettingError("burst", "10");
    return Settings{.limit = 1, .window = *all.refill_every, .burst = *all.burst};
  }
  if (!all.limit && !all.window) {
    return absl::InvalidArgumentError(
        "the rate is missing; add `refill_every: 10s`, or limit and window");
  }
  SLUICE_ASSIGN_OR_RETURN(Settings settings, ResolveLimitPerWindow(all, {}));
  settings.burst = all.burst.value_or(0);
  return settings;
}

constexpr absl::string_view kTokenBucketKeys[] = {"burst", "refill_every", "limit", "window"};

}  // namespace

constinit const AlgorithmEntry kTokenBucketEntry = {
    .kind = AlgorithmKind::kTokenBucket,
    .name = "token_bucket",
    .alias = "gcra",
    .keys = kTokenBucketKeys,
    .resolve = ResolveTokenBucket,
    .make = MakeTokenBucket,
};

}  // namespace sluice
