// The exact sliding window: at most `limit` in any span of `window`.
//
// The state is a log of what was accepted and when. A cost fits once enough of the oldest amounts
// have expired, so the wait is until the last of those does, and a search over the log's
// running totals finds it. Nothing has to be cleaned up first, so a query changes nothing. The
// stored settings are `window` alone.

#include "core/algorithms/sliding_window.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace sluice {
namespace {

// Above this limit, times are rounded up to a grain that keeps the log about this long. Amounts
// then expire a little late, and never early.
constexpr int64_t kMaxExactLimit = 65'536;
// A smaller limit's log grows this long only if adjustments keep overdrawing it. It is then rounded
// in the same way.
constexpr size_t kMaxExactMarks = 2 * kMaxExactLimit;

// The first index below `size` at which `reached` holds, or `size`. It is usually near the front,
// so the search gallops from there.
template <typename Predicate>
inline size_t FirstIndex(size_t size, Predicate reached) {
  size_t low = 0;
  size_t high = 0;
  for (; high < size && !reached(high); high = 2 * high + 1) low = high + 1;
  high = std::min(high, size);
  while (low < high) {
    const size_t middle = low + (high - low) / 2;
    if (reached(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

class SlidingWindow final : public Algorithm {
 public:
  explicit SlidingWindow(const Settings& settings)
      : Algorithm(settings, {0, settings.window}, settings.limit) {}

  bool keeps_log() const override { return true; }

  Micros Wait(const State& log, int64_t cost, Micros now) const override {
    const int64_t must_expire = log.Sum() + cost - capacity();
    if (must_expire <= 0) return 0;
    const size_t last =
        FirstIndex(log.size(), [&](size_t i) { return log.SumThrough(i) >= must_expire; });
    return std::max<Micros>(0, log.time(last) + settings().window - now);
  }

  bool Fits(const State& log, int64_t cost, int64_t ceiling, Micros now) const override {
    return log.Sum() + cost <= ceiling || LiveSum(log, now) + cost <= ceiling;
  }

  int64_t Remaining(const State& log, Micros now) const override {
    return std::max<int64_t>(0, capacity() - LiveSum(log, now));
  }

  double Used(const State& log, Micros now) const override {
    return static_cast<double>(LiveSum(log, now));
  }

  Micros FreshAt(const State& log) const override {
    return log.time(log.size() - 1) + settings().window;
  }

  void Spend(State& log, int64_t cost, Micros now) const override {
    if (const size_t expired = CountExpired(log, now)) log.DropOldest(expired);
    cost = std::min(cost, kMaxUsage - log.Sum());
    if (!log.empty() && log.time(log.size() - 1) >= now) return log.AddToNewest(cost);
    const bool exact = capacity() <= kMaxExactLimit && log.size() < kMaxExactMarks;
    if (cost > 0) log.Append({exact ? now : RoundUpToGrain(now), cost});
  }

  void Refund(State& log, int64_t amount, Micros /*now*/) const override {
    while (!log.empty() && log.newest().amount <= amount) {
      amount -= log.newest().amount;
      log.DropNewest();
    }
    if (!log.empty()) log.AddToNewest(-amount);
  }

  // What had expired under the old window must not count again under a longer one.
  void ConvertState(State& log, const Algorithm& previous, Micros now) const override {
    log.DropOldest(static_cast<const SlidingWindow&>(previous).CountExpired(log, now));
  }

  bool IsValid(const Mark& mark) const override {
    return mark.amount > 0 && mark.amount <= kMaxUsage;
  }

  std::string Describe() const override {
    return absl::StrCat("at most ", FormatCount(capacity()), " in any ",
                        FormatDuration(settings().window));
  }

 private:
  size_t CountExpired(const State& log, Micros now) const {
    return FirstIndex(log.size(), [&](size_t i) { return now - log.time(i) < settings().window; });
  }

  int64_t LiveSum(const State& log, Micros now) const {
    return log.Sum() - log.SumBefore(CountExpired(log, now));
  }

  Micros RoundUpToGrain(Micros time) const {
    const Micros grain = settings().window / kMaxExactLimit + 1;
    return (time + grain - 1) / grain * grain;
  }
};

absl::StatusOr<AlgorithmPtr> MakeSlidingWindow(const Settings& settings) {
  return std::make_shared<SlidingWindow>(settings);
}

constexpr absl::string_view kSlidingWindowKeys[] = {"limit", "window"};

}  // namespace

constinit const AlgorithmEntry kSlidingWindowEntry = {
    .kind = AlgorithmKind::kSlidingWindow,
    .name = "sliding_window",
    .keys = kSlidingWindowKeys,
    .resolve = ResolveLimitPerWindow,
    .make = MakeSlidingWindow,
};

}  // namespace sluice
