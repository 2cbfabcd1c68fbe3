#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "core/store/memory/memory_store.h"
#include "tests/core/conformance/dice.h"
#include "tests/core/conformance/referee.h"
#include "tests/core/conformance/simulation.h"
#include "tests/core/conformance/stores.h"

namespace sluice::testing {
namespace {

constexpr int kCallsPerSeed = 60;

using Trial = void (*)(const StoreUnderTest&, Dice&);

void ForEachSeed(const StoreUnderTest& store, int first, int count, Trial trial) {
  for (int seed = first; seed < first + count && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    Dice dice(seed, static_cast<Scale>(seed % 3));
    trial(store, dice);
  }
}

void PlayAgainstSimulations(const StoreUnderTest& store, Dice& dice,
                            const std::vector<PolicySpec>& policies) {
  SCOPED_TRACE(Describe(policies));
  Driver driver(policies, store.make(), store.after_call);
  Referee referee(policies, driver);
  Micros now = dice.StartTime();
  for (int i = 0; i < kCallsPerSeed && !::testing::Test::HasFailure(); ++i) {
    Call call = dice.AnyCall(policies, now);
    const Micros due = referee.Play(call);
    if (due > call.time && dice.OneIn(4)) {
      call.time = due - dice.Between(0, 1);
      referee.Play(call);
    }
    now = call.time;
  }
}

template <AlgorithmKind kAlgorithm>
void Alone(const StoreUnderTest& store, Dice& dice) {
  const Scope scope = dice.OneIn(2) ? Scope::kClient : Scope::kService;
  PlayAgainstSimulations(store, dice, DefaultPolicy({{"l", dice.AnySettings(kAlgorithm), scope}}));
}

void Combined(const StoreUnderTest& store, Dice& dice) {
  PlayAgainstSimulations(store, dice, dice.AnyPolicies());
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
// saturate, windows that round, and a reload. The reference takes the calls one at a time.
void AgainstMemory(const StoreUnderTest& store, Dice& dice) {
  std::vector<PolicySpec> policies = dice.AnyPolicies(/*exact=*/false);
  Driver driver(policies, store.make(), store.after_call);
  Driver reference(policies, std::make_unique<MemoryStore>(MemoryOptions{}));
  Micros now = dice.StartTime();
  for (int round = 0; round < kCallsPerSeed / 2; ++round) {
    std::vector<Call> calls;
    if (round == kCallsPerSeed / 4) {
      for (LimitSpec& limit : policies[0].limits) {
        limit.settings = dice.AnySettings(limit.settings.algorithm, /*exact=*/false);
      }
      driver.Reload(policies);
      reference.Reload(policies);
      // A shared store lets a counter expire on its old schedule unless something looks at it.
      for (const char* client : kClients) {
        calls.push_back({{{policies[0].name, client}}, now, Action::kPeek, /*detail=*/true});
      }
    }
    // A store may decide a request with several charges in steps, so that one goes alone.
    for (int64_t n = dice.Between(1, 8); n > 0; --n) {
      Call call = dice.AnyCall(policies, now);
      Embellish(call, dice);
      now = call.time = std::max(now, call.time);
      if (call.charges.size() == 1 || calls.empty()) calls.push_back(call);
      if (call.charges.size() > 1) break;
    }
    const std::vector<Answer> answers = driver.DecideBatch(calls);
    for (size_t i = 0; i < calls.size(); ++i) {
      ASSERT_EQ(answers[i], reference.Decide(calls[i]))
          << "round " << round << ": " << calls[i] << "\n"
          << Describe(policies);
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

TEST_P(Property, TwoLimitsAreExactAtTheirExtremes) {
  ForEachSeed(GetParam(), 0, GetParam().seeds, TwoLimitsAtTheirExtremes);
}

TEST_P(Property, BatchesAndReloadsDecideAsSingleCallsInMemoryDo) {
  ForEachSeed(GetParam(), 0, GetParam().seeds, AgainstMemory);
}

TEST_P(SlowProperty, LimitsCombineIntoOneDecision) {
  ForEachSeed(GetParam(), 1000, 5 * GetParam().seeds, Combined);
}

TEST_P(SlowProperty, BatchesAndReloadsDecideAsSingleCallsInMemoryDo) {
  ForEachSeed(GetParam(), 1000, 10 * GetParam().seeds, AgainstMemory);
}

// Above 65,536 a window may round its times up by a 65,536th of itself, and never down.
TEST_P(Property, LargeSlidingWindowErrsOnlyWithinItsGrain) {
  ForEachSeed(GetParam(), 0, GetParam().seeds / 2, [](const StoreUnderTest& store, Dice& dice) {
    const int64_t limit = dice.Between(65'537, 10'000'000);
    const Micros window = dice.Between(kSecond, kDay);
    Driver driver(DefaultPolicy({{"l", Sliding(limit, window)}}), store.make(), store.after_call);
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
