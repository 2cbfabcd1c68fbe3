// The fixed window: at most `limit` until the window ends, and then a fresh start.
//
// Mark::time is when the window began: at its first request or, when aligned, on the Unix epoch's
// grid. Mark::amount is what has been spent in it.

#include "core/algorithms/fixed_window.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace sluice {
namespace {

class FixedWindow final : public Algorithm {
 public:
  explicit FixedWindow(const Settings& settings) : Algorithm(settings, settings.limit) {}

  StateShape shape() const override { return StateShape::kMark; }

  Micros Wait(const State& state, int64_t cost, Micros now) const override {
    return Used(state, now) + cost <= capacity() ? 0 : FreshAt(state) - now;
  }

  int64_t Remaining(const State& state, Micros now) const override {
    return std::max<int64_t>(0, capacity() - Used(state, now));
  }

  Micros FreshAt(const State& state) const override {
    return state.only().time + settings().window;
  }

  void Spend(State& state, int64_t cost, Micros now) const override {
    const int64_t used = Used(state, now);
    state.Set({used == 0 ? StartAt(now) : state.only().time, std::min(used + cost, kMaxUsage)});
  }

  void Refund(State& state, int64_t amount, Micros now) const override {
    const int64_t used = Used(state, now) - amount;
    if (used <= 0) return state.Clear();
    state.Set({state.only().time, used});
  }

  // An aligned count moves to the new grid's current window. Any other keeps its start.
  void Inherit(State& state, const Algorithm& /*previous*/, Micros now) const override {
    if (settings().aligned) state.Set({StartAt(now), state.only().amount});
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
  int64_t Used(const State& state, Micros now) const {
    return state.empty() || FreshAt(state) <= now ? 0 : state.only().amount;
  }

  Micros StartAt(Micros now) const {
    return settings().aligned ? now - now % settings().window : now;
  }
};

}  // namespace

absl::StatusOr<AlgorithmPtr> MakeFixedWindow(const Settings& settings) {
  return std::make_shared<FixedWindow>(settings);
}

}  // namespace sluice
