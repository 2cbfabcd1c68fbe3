#include "tests/core/conformance/dice.h"

#include <algorithm>
#include <string>

#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "tests/core/conformance/simulation.h"

namespace sluice::testing {
namespace {

// A sliding window is exact up to this limit, and below this many microseconds.
constexpr int64_t kExactLog = 65'536;

}  // namespace

int64_t Dice::Between(int64_t least, int64_t most) {
  return least + static_cast<int64_t>(random_() % static_cast<uint64_t>(most - least + 1));
}

int64_t Dice::Spread(int64_t least, int64_t most) {
  if (OneIn(3)) return OneIn(2) ? least : most;
  const int64_t ceiling = int64_t{1} << Between(1, 56);
  return Between(least, std::clamp(ceiling, least, most));
}

int64_t Dice::AnyAmount() {
  if (scale_ == Scale::kTiny || OneIn(4)) return Between(1, 9);
  return Spread(1, scale_ == Scale::kEveryday ? 1000 : kMaxAmount);
}

Micros Dice::AnySpan() {
  if (scale_ == Scale::kTiny) return Between(1, 40);
  return scale_ == Scale::kEveryday ? Spread(1, 1'000'000) * kSecond : Spread(1, kCentury);
}

Micros Dice::StartTime() {
  if (scale_ == Scale::kTiny) return Between(0, 50);
  return Spread(0, scale_ == Scale::kEveryday ? 1'000'000'000 * kSecond : kLatestTime);
}

Settings Dice::AnySettings(AlgorithmKind algorithm, bool exact) {
  Settings settings{.algorithm = algorithm, .limit = AnyAmount(), .window = AnySpan()};
  switch (algorithm) {
    case AlgorithmKind::kTokenBucket: {
      if (OneIn(2)) settings.limit = 1;
      const absl::int128 in_a_century = absl::int128(kCentury) * settings.limit / settings.window;
      settings.burst = static_cast<int64_t>(std::min<absl::int128>(AnyAmount(), in_a_century));
      break;
    }
    case AlgorithmKind::kSlidingWindow:
      if (exact && settings.limit > kExactLog && settings.window >= kExactLog) {
        OneIn(2) ? settings.limit = kExactLog : settings.window = kExactLog - 1;
      }
      if (OneIn(30)) settings.limit = 0;
      break;
    case AlgorithmKind::kFixedWindow:
      settings.aligned = OneIn(2);
      if (OneIn(30)) settings.limit = 0;
      break;
    case AlgorithmKind::kExponential:
      settings.count_refused = OneIn(2);
      break;
  }
  return settings;
}

LimitSpec Dice::AnyLimit(int64_t number, bool exact) {
  const auto algorithm = static_cast<AlgorithmKind>(Between(1, 4));
  return {absl::StrCat("l", number), AnySettings(algorithm, exact),
          OneIn(4) ? Scope::kService : Scope::kClient, OneIn(5)};
}

std::vector<PolicySpec> Dice::AnyPolicies(bool exact) {
  std::vector<PolicySpec> policies(Between(1, 3));
  for (size_t p = 0; p < policies.size(); ++p) {
    policies[p].name = absl::StrCat("p", p);
    if (OneIn(2)) policies[p].ip_prefix = IpPrefix{.v4 = OneIn(2) ? 24 : 32};
    for (int64_t n = Between(1, 3); n > 0; --n) policies[p].limits.push_back(AnyLimit(n, exact));
  }
  return policies;
}

// Small changes are the telling ones, since they leave counters in use under both settings.
Settings Dice::AnyChange(const Settings& settings, bool exact) {
  if (OneIn(8)) return AnySettings(static_cast<AlgorithmKind>(Between(1, 4)), exact);
  Settings near = settings;
  const bool is_bucket = settings.algorithm == AlgorithmKind::kTokenBucket;
  int64_t& number = OneIn(3) ? (is_bucket ? near.burst : near.limit) : near.window;
  number = number * Between(1, 12) / 4 + 1;
  const bool may_round = near.limit > kExactLog && near.window >= kExactLog;
  if (OneIn(3) || !MakeAlgorithm(near).ok() || may_round)
    return AnySettings(settings.algorithm, exact);
  return near;
}

OverrideSpec Dice::AnyOverride(const PolicySpec& policy, bool exact) {
  OverrideSpec entry;
  do {
    entry.clients.emplace_back(policy.ip_prefix ? Pick(kRanges) : Pick(kClients));
  } while (OneIn(3));
  for (const LimitSpec& limit : policy.limits) {
    if (OneIn(6)) {
      entry.changes.push_back({limit.name, std::nullopt});
    } else if (limit.scope == Scope::kClient && !OneIn(4)) {
      entry.changes.push_back({limit.name, AnyChange(limit.settings, exact)});
    }
  }
  return entry;
}

void Dice::Edit(PolicySpec& policy, bool exact) {
  std::vector<OverrideSpec>& overrides = policy.overrides;
  if (OneIn(3)) {
    LimitSpec& limit = Pick(policy.limits);
    limit.settings = AnyChange(limit.settings, exact);
  } else if (policy.limits.size() > 1 && OneIn(5)) {
    const std::string dropped = Pick(policy.limits).name;
    std::erase_if(policy.limits, [&](const LimitSpec& limit) { return limit.name == dropped; });
    for (OverrideSpec& entry : overrides) {
      std::erase_if(entry.changes, [&](const auto& change) { return change.limit == dropped; });
    }
  } else if (overrides.empty() || OneIn(2)) {
    const int64_t place = Between(0, std::ssize(overrides));
    overrides.insert(overrides.begin() + place, AnyOverride(policy, exact));
  } else if (OneIn(2)) {
    std::vector<std::string>& clients = Pick(overrides).clients;
    clients = AnyOverride(policy, exact).clients;
  } else {
    overrides.erase(overrides.begin() + Between(0, std::ssize(overrides) - 1));
  }
}

std::vector<PolicySpec> Dice::AnyEdit(const std::vector<std::vector<PolicySpec>>& versions,
                                      bool exact) {
  std::vector<PolicySpec> policies = OneIn(3) ? Pick(versions) : versions.back();
  if (policies.size() > 1 && OneIn(6)) policies.pop_back();
  for (int64_t edits = Between(0, 2); edits > 0; --edits) Edit(Pick(policies), exact);
  return policies;
}

int64_t Dice::AnyCost(const Settings& settings) {
  const int64_t capacity = CapacityOf(settings);
  if (OneIn(3)) return 1;
  if (OneIn(8)) return OneIn(2) ? 0 : capacity + 1;
  return Between(0, OneIn(3) ? capacity : capacity / 4 + 1);
}

Micros Dice::AnyGap(const Settings& settings) {
  const Micros interval = settings.window / std::max<int64_t>(1, settings.limit);
  if (OneIn(2)) return OneIn(8) ? -Between(0, interval) : Between(0, 3) / 3;
  if (OneIn(2)) return Between(0, std::min(interval, kCentury / 100));
  if (settings.window > kCentury / 10 && !OneIn(10)) return Between(0, settings.window / 100);
  if (OneIn(4)) return (OneIn(2) ? interval : settings.window) + Between(-1, 1);
  return Between(0, OneIn(6) ? 3 * settings.window : settings.window / 8);
}

Call Dice::AnyCall(const std::vector<PolicySpec>& policies, Micros now) {
  Call call{.action = OneIn(7) ? Action::kAdjust : Action::kAllow, .detail = OneIn(2)};
  const bool several = call.action == Action::kAllow && OneIn(3);
  for (int64_t n = several ? Between(2, 4) : 1; n > 0; --n) {
    const PolicySpec& policy = Pick(policies);
    const Settings& settings = Pick(policy.limits).settings;
    call.charges.push_back({policy.name, kClients[Between(0, 4) / 2], AnyCost(settings)});
    call.time = std::clamp<Micros>(now + AnyGap(settings), 0, kLatestTime);
  }
  if (call.action == Action::kAdjust) {
    int64_t& amount = call.charges[0].cost;
    amount = std::min(amount, kMaxAmount) * (OneIn(2) ? 1 : -1);
  }
  return call;
}

}  // namespace sluice::testing
