#include "core/store/memory/memory_store.h"

#include <gtest/gtest.h>

#include <atomic>
#include <string>
#include <thread>

#include "tests/support/engine/driver.h"
#include "tests/support/manual_clock.h"
#include "tests/support/process.h"

namespace sluice::testing {
namespace {

Driver InMemory(const Settings& settings, const MemoryOptions& options = {}) {
  return {DefaultPolicy({{"only", settings}}), std::make_unique<MemoryStore>(options)};
}

TEST(MemoryStore, ForgetsIdleClientsThatNeverReturn) {
  ManualClock clock;
  Driver driver = InMemory(Bucket(1, kMinute), {.clock = &clock, .sweep_in_background = true});
  ASSERT_EQ(driver.Flood(1'000'000), 1'000'000);
  EXPECT_EQ(driver.status().clients, 1'000'000);
  EXPECT_LT(driver.status().memory_bytes, 32'000'000);
  clock.Set(kMinute);
  EXPECT_TRUE(Eventually([&] { return driver.status().memory_bytes == 0; }));
  EXPECT_EQ(driver.status().clients, 0);
}

TEST(MemoryStore, MemoryLevelsOffOverRoundsOfNewClients) {
  Driver driver = InMemory(Bucket(1, kMinute));
  driver.Flood(50'000, 0);
  const int64_t one_round = driver.status().memory_bytes;
  for (int round = 1; round < 10; ++round) {
    driver.Flood(50'000, round * kMinute);
    EXPECT_LT(driver.status().memory_bytes, 5 * one_round);
  }
}

TEST(MemoryStore, ALimitThatHasNoCountersTakesNoMemory) {
  std::vector<PolicySpec> policies(1000, {.limits = {ClientBucket(1, kHour)}});
  for (size_t i = 0; i < policies.size(); ++i) policies[i].name = std::to_string(i);
  Driver driver(policies, std::make_unique<MemoryStore>(MemoryOptions{}));
  EXPECT_EQ(driver.status().memory_bytes, 0);
  driver.Decide({{{"7", "ana"}}});
  EXPECT_LT(driver.status().memory_bytes, 512);
}

// A table has room for 512 different settings, and keeps the counters of any more apart.
TEST(MemoryStore, EachOfManyOverridesKeepsItsOwnSettings) {
  constexpr int kOverrides = 300'000;
  std::vector<PolicySpec> policies = DefaultPolicy({{"only", Bucket(1, kHour)}});
  for (int i = 0; i < kOverrides; ++i) {
    policies[0].overrides.push_back({{std::to_string(i)}, {{"only", Bucket(2, kHour + i)}}});
  }
  Driver driver(policies, std::make_unique<MemoryStore>(MemoryOptions{}));
  for (int i = 0; i < kOverrides; ++i) driver.Allow(std::to_string(i));
  driver.Reload(DefaultPolicy({{"only", Bucket(1, kDay)}}));
  for (int i = 0; i < kOverrides; i += 7)
    ASSERT_EQ(driver.Peek(std::to_string(i)).retry_after, kDay);
}

TEST(MemoryStore, AnIdleBatchKeepsNoPoliciesAlive) {
  Driver driver = InMemory(Bucket(1, kHour));
  const std::weak_ptr<const PolicySet> first = driver.limiter().policies();
  Batch batch;
  batch.Add(Action::kAllow).time = 0;
  batch.AddCharge({.client = "ana"});
  driver.limiter().Decide(batch, [&] { EXPECT_TRUE(batch.decision().allowed); });
  driver.Reload(DefaultPolicy({{"only", Bucket(2, kHour)}}));
  EXPECT_TRUE(first.expired());
}

TEST(MemoryStore, ABatchsWorkAndDetailAreBounded) {
  std::vector<LimitSpec> limits(64, {"", Bucket(1'000'000, kSecond)});
  for (size_t i = 0; i < limits.size(); ++i) limits[i].name = std::to_string(i);
  Driver driver(DefaultPolicy(limits), std::make_unique<MemoryStore>(MemoryOptions{}));
  const Call detailed = {{{.client = "ana"}}, 0, Action::kAllow, true};
  const Call wide = {{{.client = "a"}, {.client = "b"}, {.client = "c"}, {.client = "d"}}};
  for (const auto& [call, fitting] : {std::pair{detailed, 1024}, std::pair{wide, 2048}}) {
    const std::vector<Answer> answers = driver.DecideBatch(std::vector<Call>(fitting + 1, call));
    EXPECT_TRUE(answers[fitting - 1].allowed);
    EXPECT_TRUE(absl::IsInvalidArgument(answers[fitting].error));
    EXPECT_EQ(driver.Peek(call.charges[0].client).remaining, 1'000'000 - fitting);
  }
}

TEST(MemoryStore, ReloadsAndSweepsUnderRacingBatchesLoseNoCharge) {
  const auto policies = [](Micros period) {
    return DefaultPolicy({{"bucket", BucketAtRate(5, 7, period)},
                          {"log", Sliding(6, period)},
                          ServiceWindow(1'000'000, period)});
  };
  Driver driver(policies(kDay), std::make_unique<MemoryStore>(MemoryOptions{}));
  std::vector<std::string> names(500);
  std::vector<Call> calls(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    names[i] = std::to_string(i);
    calls[i].charges = {{.client = names[i]}};
  }

  std::atomic<int> passed = 0;
  std::atomic<int> running = 4;
  std::vector<std::thread> threads(running);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int round = 0; round < 10; ++round) {
        for (const Answer& answer : driver.DecideBatch(calls)) passed += answer.allowed ? 1 : 0;
      }
      --running;
    });
  }
  for (int i = 0; running > 0; ++i) driver.Reload(policies(i % 2 == 0 ? 7 * kDay : kDay));
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(passed, 5 * 500);
}

}  // namespace
}  // namespace sluice::testing
