// The exponential limiter, which Tony Finch devised for Exim: it measures a client's rate as the
// Unix load average measures load, and refuses a request that would lift the rate over the limit.
//
// After a gap of x windows, a stored rate r has decayed to r * e^-x, and a request of cost c adds
// c * g, where g = (1 - e^-x) / x. The result is never less than c, so a first request counts in
// full.
//
// Mark::time is the time of the last request. Mark::amount holds the bits of r, a double in cost
// per window. The stored settings are `window` alone.

#include "core/algorithms/exponential.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace sluice {
namespace {

// 1/1!, 1/2!, ... 1/18!. Each factorial is exact in a double.
constexpr std::array<double, 18> kInverseFactorials = [] {
  std::array<double, 18> inverses{};
  double factorial = 1;
  for (size_t i = 0; i < inverses.size(); ++i) {
    factorial *= static_cast<double>(i + 1);
    inverses[i] = 1 / factorial;
  }
  return inverses;
}();

// (1 - e^-x) / x for x from 0 to 1, by its series. Subtracting from 1 would lose the digits of a
// small x, and a Redis script, which must give the same bits, has no expm1.
double SeriesWeight(double x) {
  double sum = 0;
  for (size_t i = x <= 0x1p-6 ? 8 : kInverseFactorials.size(); i-- > 0;) {
    sum = kInverseFactorials[i] - x * sum;
  }
  return sum;
}

double StoredRate(const State& state) { return std::bit_cast<double>(state.only().amount); }

class Exponential final : public Algorithm {
 public:
  explicit Exponential(const Settings& settings)
      : Algorithm(settings, {0, settings.window}, settings.limit),
        limit_(static_cast<double>(settings.limit)),
        window_(static_cast<double>(settings.window)) {}

  bool has_real_amounts() const override { return true; }

  bool Fits(const State& state, int64_t cost, int64_t ceiling, Micros now) const override {
    return RateAfter(Decay(state, now), cost) <= static_cast<double>(ceiling);
  }

  // The first microsecond that Fits itself accepts, so that rounding cannot break the promise.
  // The estimate is nearly always that microsecond, and then two evaluations confirm it.
  Micros Wait(const State& state, int64_t cost, Micros now) const override {
    if (state.empty()) return 0;
    const auto fits = [&](Micros time) { return Fits(state, cost, capacity(), time); };
    Micros accepted = std::max(now, state.only().time + EstimateGap(StoredRate(state), cost));
    Micros refused = now - 1;
    for (Micros step = 1; !fits(accepted); step *= 2) {
      refused = accepted;
      accepted += step;
    }
    for (Micros step = 1; accepted - refused > 1; step = std::min(2 * step, kCentury)) {
      const Micros probe = accepted - std::min(step, (accepted - refused) / 2);
      (fits(probe) ? accepted : refused) = probe;
    }
    return accepted - now;
  }

  int64_t Remaining(const State& state, Micros now) const override {
    const Decayed decayed = Decay(state, now);
    const double estimate = (limit_ - RateAfter(decayed, 0)) / decayed.weight;
    auto cost = static_cast<int64_t>(std::clamp(estimate, 0.0, limit_));
    while (cost > 0 && RateAfter(decayed, cost) > limit_) --cost;
    while (cost < capacity() && RateAfter(decayed, cost + 1) <= limit_) ++cost;
    return cost;
  }

  double Used(const State& state, Micros now) const override {
    return RateAfter(Decay(state, now), 0);
  }

  // After 1 + ln r windows the old rate is 1/e, and g is at most 1 - 1/e, so any request's own
  // cost outweighs the two.
  Micros FreshAt(const State& state) const override {
    const double windows = 1 + std::log(std::max(1.0, StoredRate(state)));
    return state.only().time + static_cast<Micros>(std::ceil(window_ * windows));
  }

  void Spend(State& state, int64_t cost, Micros now) const override {
    const double rate = RateAfter(Decay(state, now), cost);
    state.Set({now, std::bit_cast<int64_t>(std::min(rate, static_cast<double>(kMaxUsage)))});
  }

  void Refund(State& state, int64_t amount, Micros now) const override {
    if (IsFresh(state, now)) return state.Clear();
    const double rate = StoredRate(state) - static_cast<double>(amount);
    if (rate <= 0) return state.Clear();
    state.Set({state.only().time, std::bit_cast<int64_t>(rate)});
  }

  // The rate stands, and the gap so far stays the same number of windows, rounded down.
  void ConvertState(State& state, const Algorithm& previous, Micros now) const override {
    const __int128 gap = __int128{std::max<Micros>(0, now - state.only().time)} *
                         settings().window / previous.settings().window;
    state.Set({now - static_cast<Micros>(gap), state.only().amount});
  }

  std::optional<double> Rate(const State& state, Micros now) const override {
    return Used(state, now);
  }

  bool IsValid(const Mark& mark) const override {
    const auto rate = std::bit_cast<double>(mark.amount);
    return rate > 0 && rate <= static_cast<double>(kMaxUsage);
  }

  std::string Describe() const override {
    return absl::StrCat("a smoothed rate of at most ", FormatCount(capacity()), " per ",
                        FormatDuration(settings().window),
                        settings().count_refused ? ", refused attempts included" : "");
  }

 private:
  // The part of the formula that does not depend on the cost.
  struct Decayed {
    double rate = 0;
    double weight = 1;  // g
    double gap = 0;     // In microseconds, if `rate` has yet to decay over it. Otherwise 0.
  };

  Decayed Decay(const State& state, Micros now) const {
    if (state.empty()) return {};
    const Micros gap = now - state.only().time;
    if (gap <= 0) return {.rate = StoredRate(state)};
    const double x = static_cast<double>(gap) / window_;
    if (gap >= settings().window && FreshAt(state) <= now) return {};
    if (gap <= settings().window) {
      return {StoredRate(state), SeriesWeight(x), static_cast<double>(gap)};
    }
    const double decay = std::exp(-x);
    return {.rate = StoredRate(state) * decay, .weight = (1 - decay) / x};
  }

  // Two forms of one function. The second is exact for a client paced at exactly the limit, where
  // its bracket is 0. The first is stable after a long gap.
  double RateAfter(const Decayed& d, int64_t cost) const {
    const auto c = static_cast<double>(cost);
    if (d.gap == 0) return std::max(c, c * d.weight + d.rate);
    return std::max(c, d.rate + d.weight * ((c * window_ - d.rate * d.gap) / window_));
  }

  // Solves c * g + r * e^-x = limit by Newton's method. The left side is convex, so from the lower
  // bound ln((r + c) / limit) the steps rise to the root.
  Micros EstimateGap(double rate, int64_t cost) const {
    const auto c = static_cast<double>(cost);
    if (rate + c <= limit_) return 0;
    double decay = limit_ / (rate + c);
    double x = -std::log(decay);
    for (int i = 0; i < 8; ++i) {
      const bool tiny = x < 1e-4;
      const double weight = tiny ? 1 - x / 2 + x * x / 6 : (1 - decay) / x;
      const double weight_slope = tiny ? x / 3 - 0.5 : (decay - weight) / x;
      const double step = (c * weight + rate * decay - limit_) / (rate * decay - c * weight_slope);
      x += step;
      if (step * step * window_ < 0.25) break;  // What is left is under half the step's square.
      decay = std::exp(-x);
    }
    return static_cast<Micros>(std::ceil(x * window_));
  }

  const double limit_;
  const double window_;
};

absl::StatusOr<AlgorithmPtr> MakeExponential(const Settings& settings) {
  if (settings.limit == 0) return SettingError("limit", "must be at least 1");
  return std::make_shared<Exponential>(settings);
}

constexpr absl::string_view kExponentialKeys[] = {"limit", "window", "count_refused"};

}  // namespace

constinit const AlgorithmEntry kExponentialEntry = {
    .kind = AlgorithmKind::kExponential,
    .name = "exponential",
    .keys = kExponentialKeys,
    .resolve = ResolveLimitPerWindow,
    .make = MakeExponential,
};

}  // namespace sluice
