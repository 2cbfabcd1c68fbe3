#include "core/store/memory/memory_store.h"

#include <gtest/gtest.h>

#include <atomic>
#include <map>
#include <random>
#include <string>
#include <thread>

#include "tests/support/engine/driver.h"
#include "tests/support/manual_clock.h"
#include "tests/support/process.h"

namespace sluice::testing {
namespace {

constexpr int64_t kSmallCap = 1 << 20;

Driver InMemory(const Settings& settings, const MemoryOptions& options = {}) {
  return {DefaultPolicy({{"only", settings}}), std::make_unique<MemoryStore>(options)};
}

StoreStatus StatusOf(Driver& driver) { return driver.limiter().store().status(); }

// Makes one request each for `count` new clients, and returns how many passed.
int Flood(Driver& driver, int count, std::optional<Micros> time) {
  static int next = 0;
  int passed = 0;
  Batch batch;
  for (int i = 0; i < count; ++i) {
    const std::string client = "flood" + std::to_string(++next);
    batch.Clear();
    batch.Add(Action::kAllow).time = time;
    batch.AddCharge({.client = client});
    driver.limiter().DecideAndWait(batch);
    passed += batch.decision().allowed ? 1 : 0;
  }
  return passed;
}

TEST(MemoryStore, ForgetsIdleClientsThatNeverReturn) {
  ManualClock clock;
  Driver driver = InMemory(Bucket(1, kMinute), {.clock = &clock, .sweep_in_background = true});
  ASSERT_EQ(Flood(driver, 1'000'000, std::nullopt), 1'000'000);
  EXPECT_EQ(StatusOf(driver).clients, 1'000'000);
  EXPECT_LT(StatusOf(driver).memory_bytes, 32'000'000);
  clock.Set(kMinute);
  EXPECT_TRUE(Eventually([&] { return StatusOf(driver).memory_bytes == 0; }));
  EXPECT_EQ(StatusOf(driver).clients, 0);
}

TEST(MemoryStore, MemoryLevelsOffOverRoundsOfNewClients) {
  Driver driver = InMemory(Bucket(1, kMinute));
  Flood(driver, 50'000, 0);
  const int64_t one_round = StatusOf(driver).memory_bytes;
  for (int round = 1; round < 10; ++round) {
    Flood(driver, 50'000, round * kMinute);
    EXPECT_LT(StatusOf(driver).memory_bytes, 5 * one_round);
  }
}

TEST(MemoryStore, AFullTableEvictsNoLiveLimitAndShutsNotEveryoneOut) {
  Driver driver = InMemory(Bucket(1, kHour), {.max_bytes = kSmallCap});
  ASSERT_TRUE(driver.Allow("ana", 0).allowed);
  const int passed = Flood(driver, 200'000, 0);
  EXPECT_EQ(driver.Allow("ana", kMinute).retry_after, 59 * kMinute);
  const StoreStatus status = StatusOf(driver);
  EXPECT_LE(status.memory_bytes, kSmallCap);
  EXPECT_GT(passed, status.clients + 2000);
  // Refusals by shared counters must show too, or the signal would stop when they are used up.
  EXPECT_GE(status.overflows, 1 + 200'000 - status.clients);
}

TEST(MemoryStore, GrowingLogsStayWithinTheCapAndAdmitNoExtra) {
  Driver driver = InMemory(Sliding(100, kHour), {.max_bytes = kSmallCap});
  std::vector<int> passed(1500);
  Micros now = 0;
  for (int round = 0; round < 105; ++round) {
    for (size_t i = 0; i < passed.size(); ++i)
      passed[i] += driver.Passes(std::to_string(i), ++now, 1);
    ASSERT_LE(StatusOf(driver).memory_bytes, kSmallCap);
  }
  EXPECT_EQ(passed, std::vector<int>(passed.size(), 100));
  EXPECT_GT(StatusOf(driver).overflows, 0);
}

TEST(MemoryStore, ARefundToASharedCounterIsNoGiftToOthers) {
  Driver driver = InMemory(Bucket(1, kHour), {.max_bytes = 0});
  ASSERT_TRUE(driver.Allow("ana").allowed);
  driver.Adjust("ana", 0, -1);
  driver.Reset("ana");
  EXPECT_FALSE(driver.Allow("ana").allowed);
}

// Each client's accepted requests, replayed alone through an exact limiter, all pass. The cap is so
// small that clients keep moving between their own counters and shared ones.
TEST(MemoryStore, NoClientExceedsItsLimitThroughOverflow) {
  for (const Settings& settings :
       {Bucket(4, kSecond), BucketAtRate(4, 3, 2 * kSecond), Sliding(4, 3 * kSecond),
        Sliding(40, 9 * kSecond), Exponential(4, kSecond), Fixed(4, 3 * kSecond, true)}) {
    Driver crowded = InMemory(settings, {.max_bytes = 150'000});
    Driver exact = InMemory(settings);
    std::mt19937 random(1);
    int needless_refusals = 0;
    for (Micros now = 0; now < 20 * kSecond; now += static_cast<Micros>(random() % 1000)) {
      const std::string names[] = {std::to_string(random() % (now / kSecond % 8 < 4 ? 9000 : 90)),
                                   std::to_string(random() % 9000)};
      Call call = {.time = now};
      for (size_t i = 0, count = 1 + random() % 2; i < count; ++i) {
        call.charges.push_back(
            {.client = names[i], .cost = 1 + static_cast<int64_t>(random() % 3)});
      }
      const bool allowed = crowded.Decide(call).allowed;
      call.action = allowed ? Action::kAllow : Action::kPeek;
      const bool within_limit = exact.Decide(call).allowed;
      ASSERT_TRUE(within_limit || !allowed) << call;
      needless_refusals += within_limit && !allowed ? 1 : 0;
    }
    EXPECT_GT(needless_refusals, 0);
    EXPECT_GT(StatusOf(crowded).overflows, 1000);
  }
}

TEST(MemoryStore, SharedCountersSurviveAReloadThatResizesThem) {
  Driver driver = InMemory(Bucket(1, kHour), {.max_bytes = kSmallCap});
  Flood(driver, 40'000, 0);
  for (int i = 0; i < 1000; ++i) driver.Allow(std::to_string(i));
  driver.Reload(DefaultPolicy(
      {{"only", Bucket(1, 2 * kHour)}, {"b", Bucket(9, kHour)}, {"c", Bucket(9, kHour)}}));
  for (int i = 0; i < 1000; ++i) ASSERT_FALSE(driver.Allow(std::to_string(i)).allowed);
}

TEST(MemoryStore, AClientThatMovesIntoAnOverrideAndOutAgainStartsFresh) {
  const std::vector<PolicySpec> plain = DefaultPolicy({{"only", Bucket(2, kHour)}});
  std::vector<PolicySpec> lifted = plain;
  lifted[0].overrides = {{{"ana"}, {{"only", std::nullopt}}}};
  Driver driver = InMemory(Bucket(2, kHour));
  ASSERT_EQ(driver.Passes("ana", 0, 3) + driver.Passes("bo", 0, 3), 4);
  driver.Reload(lifted);
  driver.Reload(plain);
  EXPECT_EQ(driver.Passes("ana", 0, 3), 2);
  EXPECT_EQ(driver.Passes("bo", 0, 3), 0);
}

TEST(MemoryStore, AnOverrideThatAnotherShadowsGivesNothingOnAReload) {
  auto policies = DefaultPolicy({{"a", Bucket(9, kHour)}, {"b", Bucket(1, kHour)}});
  policies[0].ip_prefix = IpPrefix{};
  policies[0].overrides = {{{"10.0.0.0/8"}, {{"a", std::nullopt}}},
                           {{"10.1.2.3"}, {{"b", std::nullopt}}}};
  Driver driver(policies, std::make_unique<MemoryStore>(MemoryOptions{}));
  ASSERT_EQ(driver.Passes("10.1.2.3", 0, 2), 1);
  driver.Reload(policies);
  EXPECT_EQ(driver.Passes("10.1.2.3", 0, 2), 0);
}

TEST(MemoryStore, TheCapHoldsAcrossAChangeOfAlgorithm) {
  Driver driver = InMemory(Bucket(1, kHour), {.max_bytes = kSmallCap});
  Flood(driver, 50'000, 0);
  driver.Reload(DefaultPolicy({{"only", Sliding(100, kHour)}}));
  for (Micros now = 1; now <= 20; ++now) Flood(driver, 5000, now);
  EXPECT_LE(StatusOf(driver).memory_bytes, kSmallCap);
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
