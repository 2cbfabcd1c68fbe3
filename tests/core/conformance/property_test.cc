#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/store/memory/memory_store.h"
#include "tests/core/conformance/dice.h"
#include "tests/core/conformance/referee.h"
#include "tests/core/conformance/simulation.h"
#include "tests/core/conformance/stores.h"

namespace sluice::testing {
namespace {

constexpr int kCallsPerSeed = 60;

using Game = void (*)(const StoreUnderTest&, Dice&);

void ForEachSeed(const StoreUnderTest& store, int first, int count, Game game) {
  for (int seed = first; seed < first + count && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    Dice dice(seed, static_cast<Scale>(seed % 3));
    game(store, dice);
  }
}

using Versions = std::vector<std::vector<PolicySpec>>;

std::string Describe(const Versions& versions) {
  return absl::StrJoin(versions, "and then\n", [](std::string* out, const auto& policies) {
    *out += testing::Describe(policies);
  });
}

const std::vector<PolicySpec>& AddVersion(Dice& dice, Versions& versions, bool exact = true) {
  std::vector<PolicySpec> next = dice.AnyEdit(versions, exact);
  return versions.emplace_back(std::move(next));
}

void PlayAgainstSimulations(const StoreUnderTest& store, Dice& dice,
                            const std::vector<PolicySpec>& policies, bool with_edits = false) {
  Versions versions = {policies};
  Driver driver = store.start(policies);
  Referee referee(policies, driver);
  Micros now = dice.StartTime();
  for (int i = 0; i < kCallsPerSeed && !::testing::Test::HasFailure(); ++i) {
    while (with_edits && dice.OneIn(4)) referee.Reload(AddVersion(dice, versions));
    Call call = dice.AnyCall(versions.back(), now);
    const Micros due = referee.Play(call);
    if (due > call.time && dice.OneIn(4)) {
      call.time = due - dice.Between(0, 1);
      referee.Play(call);
    }
    now = call.time;
  }
  EXPECT_FALSE(::testing::Test::HasFailure()) << Describe(versions);
}

template <AlgorithmKind kAlgorithm>
void Alone(const StoreUnderTest& store, Dice& dice) {
  const Scope scope = dice.OneIn(2) ? Scope::kClient : Scope::kService;
  PlayAgainstSimulations(store, dice, DefaultPolicy({{"l", dice.AnySettings(kAlgorithm), scope}}));
}

void Combined(const StoreUnderTest& store, Dice& dice) {
  PlayAgainstSimulations(store, dice, dice.AnyPolicies());
}

void Edited(const StoreUnderTest& store, Dice& dice) {
  PlayAgainstSimulations(store, dice, dice.AnyPolicies(), /*with_edits=*/true);
}

// A bucket for each client and a window for the service, with every number at an end of its range.
void TwoLimitsAtTheirExtremes(const StoreUnderTest& store, Dice& dice) {
  const auto count = [&] { return dice.OneIn(2) ? 1 : 1000; };
  const auto span = [&] { return (dice.OneIn(2) ? 1 : 1'000'000) * kSecond; };
  PlayAgainstSimulations(store, dice,
                         DefaultPolicy({{"client", Bucket(count(), span())},
                                        {"service", Sliding(count(), span()), Scope::kService}}));
}

void Embellish(Call& call, Dice& dice) {
  if (call.action == Action::kAllow && dice.OneIn(8)) call.action = Action::kPeek;
  if (call.action == Action::kAdjust && dice.OneIn(5)) call.action = Action::kReset;
  if (call.action != Action::kAllow) return;
  for (Charge& charge : call.charges) {
    charge.alternative = dice.OneIn(5);
    charge.incurred = dice.OneIn(5) && charge.cost <= kMaxAmount;
    if (charge.incurred && dice.OneIn(3)) charge.cost = -charge.cost;
    if (dice.OneIn(10)) charge.limit = dice.Between(0, 9);
  }
}

// What the simulations leave out: batches, resets, every field of a charge, counters that
// saturate, and windows that round. The reference takes the calls one at a time.
void AgainstMemory(const StoreUnderTest& store, Dice& dice) {
  Versions versions = {dice.AnyPolicies(/*exact=*/false)};
  Driver driver = store.start(versions[0]);
  Driver reference(versions[0], std::make_unique<MemoryStore>(MemoryOptions{}));
  Micros now = dice.StartTime();
  for (int round = 0; round < kCallsPerSeed / 2; ++round) {
    std::vector<Call> calls;
    while (dice.OneIn(4)) {
      driver.Reload(AddVersion(dice, versions, /*exact=*/false));
      reference.Reload(versions.back());
    }
    const bool is_one_instant = dice.OneIn(2);
    for (int64_t n = dice.Between(1, 8); n > 0; --n) {
      Call call = dice.AnyCall(versions.back(), now);
      Embellish(call, dice);
      now = call.time = is_one_instant && !calls.empty() ? now : std::max(now, call.time);
      calls.push_back(call);
    }
    const std::vector<Answer> answers = driver.DecideBatch(calls);
    for (size_t i = 0; i < calls.size(); ++i) {
      ASSERT_EQ(answers[i], reference.Decide(calls[i]))
          << "round " << round << ": " << calls[i] << "\n"
          << Describe(versions);
    }
  }
}

TEST_P(Property, TokenBucketCountsTokens) {
  ForEachSeed(GetParam(), 0, GetParam().seeds, Alone<AlgorithmKind::kTokenBucket>);
}

TEST_P(Property, SlidingWindowListsAcceptedTimes) {
  ForEachSeed(GetParam(), 0, GetParam().seeds, Alone<AlgorithmKind::kSlidingWindow>);
}

TEST_P(Property, FixedWindowCountsRequests) {
  ForEachSeed(GetParam(), 0, GetParam().seeds, Alone<AlgorithmKind::kFixedWindow>);
}

TEST_P(Property, ExponentialAveragesTheRate) {
  ForEachSeed(GetParam(), 0, GetParam().seeds, Alone<AlgorithmKind::kExponential>);
}

TEST_P(Property, LimitsCombineIntoOneDecision) {
  ForEachSeed(GetParam(), 0, GetParam().seeds, Combined);
}

TEST_P(Property, UsageOutlivesEditsAndOverrides) {
  ForEachSeed(GetParam(), 0, 2 * GetParam().seeds, Edited);
}

TEST_P(Property, TwoLimitsAreExactAtTheirExtremes) {
  ForEachSeed(GetParam(), 0, GetParam().seeds, TwoLimitsAtTheirExtremes);
}

TEST_P(Property, BatchesAndReloadsDecideAsSingleCallsInMemoryDo) {
  ForEachSeed(GetParam(), 0, GetParam().seeds, AgainstMemory);
}

TEST_P(SlowProperty, LimitsCombineIntoOneDecision) {
  ForEachSeed(GetParam(), 1000, 5 * GetParam().seeds, Combined);
}

TEST_P(SlowProperty, UsageOutlivesEditsAndOverrides) {
  ForEachSeed(GetParam(), 1000, 10 * GetParam().seeds, Edited);
}

TEST_P(SlowProperty, BatchesAndReloadsDecideAsSingleCallsInMemoryDo) {
  ForEachSeed(GetParam(), 1000, 10 * GetParam().seeds, AgainstMemory);
}

// Above 65,536 a window may round its times up by a 65,536th of itself, and never down.
TEST_P(Property, LargeSlidingWindowErrsOnlyWithinItsGrain) {
  ForEachSeed(GetParam(), 0, GetParam().seeds / 2, [](const StoreUnderTest& store, Dice& dice) {
    const int64_t limit = dice.Between(65'537, 10'000'000);
    const Micros window = dice.Between(kSecond, kDay);
    Driver driver = store.start(DefaultPolicy({{"l", Sliding(limit, window)}}));
    const auto exact = Simulation::Of(Sliding(limit, window));
    const auto longer = Simulation::Of(Sliding(limit, window + window / 65'536));
    Micros now = dice.Between(0, kCentury);
    for (int i = 0; i < kCallsPerSeed; ++i) {
      const int64_t cost = dice.Between(1, limit / 5);
      const Answer answer = driver.Allow("ana", now, cost);
      const Micros due = now + answer.retry_after;
      ASSERT_GE(exact->RoomAt(due).surely, cost);
      if (answer.allowed) {
        exact->Spend(cost, now);
        longer->Spend(cost, now);
      } else {
        ASSERT_LT(longer->RoomAt(due - 1).surely, cost);
        ASSERT_FALSE(driver.Peek("ana", due - 1, cost).allowed);
        ASSERT_TRUE(driver.Peek("ana", due, cost).allowed);
      }
      now = due + dice.Between(0, dice.OneIn(2) ? 3 : window / 20);
    }
  });
}

}  // namespace
}  // namespace sluice::testing
