#include "tests/core/conformance/simulation.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "absl/numeric/int128.h"

namespace sluice::testing {
namespace {

// Each microsecond earns `limit` parts, and `window` parts make a token.
class CountedTokens : public Simulation {
 public:
  explicit CountedTokens(const Settings& settings)
      : Simulation(settings), tokens_(settings.burst) {}

  Room RoomAt(Micros now) const override {
    CountedTokens later = *this;
    later.Earn(now);
    return {later.tokens_, later.tokens_};
  }

  void Spend(int64_t cost, Micros now) override {
    Earn(now);
    tokens_ -= cost;
  }

  void Refund(int64_t amount, Micros now) override {
    Earn(now);
    Add(amount);
  }

  bool CanCount(int64_t amount, Micros now) const override {
    const absl::int128 missing = settings_.burst - RoomAt(now).surely + amount;
    return missing <= kMaxUsage && missing * settings_.window <= PartsInACentury();
  }

  // The part of a token is rounded down to one that the new rate can earn.
  void CarryOver(const Settings& next, Micros moment) override {
    Earn(moment);
    const int64_t step = std::gcd(next.limit, next.window);
    const absl::int128 parts = absl::int128(parts_) * next.window / settings_.window / step * step;
    const absl::int128 missing = absl::int128(settings_.burst - tokens_) * next.window - parts;
    settings_ = next;
    const absl::int128 counted = std::min(missing, PartsInACentury());
    const absl::int128 whole = (counted + next.window - 1) / next.window;
    tokens_ = next.burst - static_cast<int64_t>(whole);
    parts_ = static_cast<int64_t>(whole * next.window - counted);
  }

 private:
  absl::int128 PartsInACentury() const { return absl::int128(kCentury) * settings_.limit; }

  void Earn(Micros now) {
    const absl::int128 parts = parts_ + absl::int128(now - looked_at_) * settings_.limit;
    looked_at_ = now;
    parts_ = static_cast<int64_t>(parts % settings_.window);
    Add(parts / settings_.window);
  }

  void Add(absl::int128 tokens) {
    tokens_ = static_cast<int64_t>(std::min<absl::int128>(tokens_ + tokens, settings_.burst));
    if (tokens_ == settings_.burst) parts_ = 0;
  }

  int64_t tokens_;
  int64_t parts_ = 0;
  Micros looked_at_ = 0;
};

class AcceptedTimes : public Simulation {
 public:
  explicit AcceptedTimes(const Settings& settings) : Simulation(settings) {}

  Room RoomAt(Micros now) const override {
    int64_t room = settings_.limit;
    for (const Accepted& accepted : accepted_) {
      if (now - accepted.time < settings_.window) room -= accepted.cost;
    }
    return {room, room};
  }

  void Spend(int64_t cost, Micros now) override { accepted_.push_back({now, cost}); }

  void Refund(int64_t amount, Micros /*now*/) override {
    for (auto newest = accepted_.rbegin(); newest != accepted_.rend(); ++newest) {
      const int64_t given = std::min(amount, newest->cost);
      newest->cost -= given;
      amount -= given;
    }
  }

  void CarryOver(const Settings& next, Micros moment) override {
    std::erase_if(accepted_,
                  [&](const Accepted& a) { return moment - a.time >= settings_.window; });
    settings_ = next;
  }

 private:
  struct Accepted {
    Micros time;
    int64_t cost;
  };

  std::vector<Accepted> accepted_;
};

class CountedWindow : public Simulation {
 public:
  explicit CountedWindow(const Settings& settings) : Simulation(settings) {}

  Room RoomAt(Micros now) const override {
    const int64_t room = settings_.limit - CountAt(now);
    return {room, room};
  }

  void Spend(int64_t cost, Micros now) override {
    count_ = CountAt(now);
    if (count_ == 0) start_ = settings_.aligned ? now / settings_.window * settings_.window : now;
    count_ += cost;
  }

  void Refund(int64_t amount, Micros now) override {
    count_ = std::max<int64_t>(0, CountAt(now) - amount);
  }

  void CarryOver(const Settings& next, Micros moment) override {
    if (next.aligned) start_ = moment / next.window * next.window;
    settings_ = next;
  }

 private:
  int64_t CountAt(Micros now) const { return now - start_ < settings_.window ? count_ : 0; }

  Micros start_ = 0;
  int64_t count_ = 0;
};

// rate <- a * rate + (1 - a) * sample, where a = e^(-gap / window) and the sample is the cost over
// the gap.
class MovingAverage : public Simulation {
 public:
  explicit MovingAverage(const Settings& settings) : Simulation(settings) {}

  Room RoomAt(Micros now) const override {
    const long double doubt = kRounding * std::max<long double>(peak_, settings_.limit);
    const long double spare = settings_.limit - Decayed(now);
    return {Fitting(spare - doubt, now), Fitting(spare + doubt, now)};
  }

  void Spend(int64_t cost, Micros now) override {
    rate_ = std::clamp<long double>(cost * Weight(now) + Decayed(now), cost, kMaxUsage);
    peak_ = std::max(peak_, rate_);
    last_ = now;
  }

  void Refund(int64_t amount, Micros /*now*/) override {
    rate_ = std::max<long double>(0, rate_ - amount);
  }

  bool CanCount(int64_t amount, Micros now) const override {
    return amount * Weight(now) + Decayed(now) <= kMaxUsage;
  }

  bool HasRunOut(Micros now) const override {
    return rate_ == 0 || Gap(now) >= 1 + std::log(std::max(1.0L, rate_));
  }

  void CarryOver(const Settings& next, Micros moment) override {
    last_ =
        moment - static_cast<Micros>(absl::int128(moment - last_) * next.window / settings_.window);
    settings_ = next;
  }

 private:
  // How far a rate held in a double may stray, as a share of the highest that it has been.
  static constexpr long double kRounding = 1e-13L;

  long double Gap(Micros now) const {
    return static_cast<long double>(now - last_) / settings_.window;
  }
  long double Decayed(Micros now) const { return rate_ * std::exp(-Gap(now)); }
  long double Weight(Micros now) const {
    return now == last_ || rate_ == 0 ? 1 : -std::expm1(-Gap(now)) / Gap(now);
  }
  int64_t Fitting(long double spare, Micros now) const {
    return static_cast<int64_t>(
        std::clamp<long double>(std::floor(spare / Weight(now)), -1, settings_.limit));
  }

  long double rate_ = 0;
  long double peak_ = 0;
  Micros last_ = 0;
};

}  // namespace

std::unique_ptr<Simulation> Simulation::Of(const Settings& settings) {
  switch (settings.algorithm) {
    case AlgorithmKind::kTokenBucket:
      return std::make_unique<CountedTokens>(settings);
    case AlgorithmKind::kSlidingWindow:
      return std::make_unique<AcceptedTimes>(settings);
    case AlgorithmKind::kFixedWindow:
      return std::make_unique<CountedWindow>(settings);
    case AlgorithmKind::kExponential:
      return std::make_unique<MovingAverage>(settings);
  }
  return nullptr;
}

bool Simulation::CanCount(int64_t amount, Micros now) const {
  return CapacityOf(settings_) - RoomAt(now).surely + amount <= kMaxUsage;
}

bool Simulation::HasRunOut(Micros now) const { return RoomAt(now).surely == CapacityOf(settings_); }

int64_t CapacityOf(const Settings& settings) {
  return settings.algorithm == AlgorithmKind::kTokenBucket ? settings.burst : settings.limit;
}

}  // namespace sluice::testing
