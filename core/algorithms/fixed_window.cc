// The fixed window: at most `limit` until the window ends, and then a fresh start.
//
// Mark::time is when the window began: at its first request or, when aligned, on the Unix epoch's
// grid. Mark::amount is what has been spent in it. The stored settings are `aligned` and `window`.

#include "core/algorithms/fixed_window.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace sluice {
namespace {

class FixedWindow final : public Algorithm {
 public:
  explicit FixedWindow(const Settings& settings)
      : Algorithm(settings, {settings.aligned ? 1 : 0, settings.window}, settings.limit) {}

  bool Fits(const State& state, int64_t cost, int64_t ceiling, Micros now) const override {
    return Count(state, now) + cost <= ceiling;
  }

  Micros Wait(const State& state, int64_t cost, Micros now) const override {
    return Fits(state, cost, capacity(), now) ? 0 : FreshAt(state) - now;
  }

  int64_t Remaining(const State& state, Micros now) const override {
    return std::max<int64_t>(0, capacity() - Count(state, now));
  }

  double Used(const State& state, Micros now) const override {
    return static_cast<double>(Count(state, now));
  }

  Micros FreshAt(const State& state) const override {
    return state.only().time + settings().window;
  }

  void Spend(State& state, int64_t cost, Micros now) const override {
    const int64_t used = Count(state, now);
    state.Set({used == 0 ? StartAt(now) : state.only().time, std::min(used + cost, kMaxUsage)});
  }

  void Refund(State& state, int64_t amount, Micros now) const override {
    const int64_t used = Count(state, now) - amount;
    if (used <= 0) return state.Clear();
    state.Set({state.only().time, used});
  }

  // An aligned count moves to the new grid's current window. Any other keeps its start.
  void ConvertState(State& state, const Algorithm& /*previous*/, Micros now) const override {
    if (settings().aligned) state.Set({StartAt(now), state.only().amount});
  }

  void Rewind(State& state, Micros by, Micros now) const override {
    state.Set({settings().aligned ? StartAt(now) : state.only().time - by, state.only().amount});
  }

  std::optional<Micros> UntilBoundary(Micros now) const override {
    if (!settings().aligned) return std::nullopt;
    return StartAt(now) + settings().window - now;
  }

  AlgorithmPtr WithLimit(int64_t limit) const override {
    Settings requested = settings();
    requested.limit = std::clamp<int64_t>(limit, 0, kMaxAmount);
    return std::make_shared<FixedWindow>(requested);
  }

  bool IsValid(const Mark& mark) const override {
    return mark.amount > 0 && mark.amount <= kMaxUsage;
  }

  std::string Describe() const override {
    return absl::StrCat("at most ", FormatCount(capacity()), " in each ",
                        FormatDuration(settings().window),
                        settings().aligned ? " by the UTC clock" : " from the first request");
  }

 private:
  int64_t Count(const State& state, Micros now) const {
    return state.empty() || FreshAt(state) <= now ? 0 : state.only().amount;
  }

  Micros StartAt(Micros now) const {
    return settings().aligned ? now - now % settings().window : now;
  }
};

absl::StatusOr<AlgorithmPtr> MakeFixedWindow(const Settings& settings) {
  return std::make_shared<FixedWindow>(settings);
}

constexpr absl::string_view kFixedWindowKeys[] = {"limit", "window", "aligned"};

}  // namespace

constinit const AlgorithmEntry kFixedWindowEntry = {
    .kind = AlgorithmKind::kFixedWindow,
    .name = "fixed_window",
    .keys = kFixedWindowKeys,
    .resolve = ResolveLimitPerWindow,
    .make = MakeFixedWindow,
};

}  // namespace sluice
