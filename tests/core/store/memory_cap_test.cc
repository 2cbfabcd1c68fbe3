// What the memory store forgets when its counters do not fit.

#include <gmock/gmock.h>

#include <fstream>
#include <string>
#include <thread>

#include "core/store/memory/memory_store.h"
#include "tests/support/engine/driver.h"
#include "tests/support/engine/fake_disk.h"

namespace sluice::testing {
namespace {

constexpr int64_t kSmallCap = 1 << 19;

Driver WithCap(const std::vector<PolicySpec>& policies, int64_t max_bytes = kSmallCap) {
  return {policies, std::make_unique<MemoryStore>(MemoryOptions{.max_bytes = max_bytes})};
}

class MemoryCapFlood : public ::testing::TestWithParam<size_t> {};
INSTANTIATE_TEST_SUITE_P(EveryAlgorithm, MemoryCapFlood,
                         ::testing::Range(size_t{0}, EveryAlgorithm(1).size()));

// The small policy's clients have used less than the flood's names.
TEST_P(MemoryCapFlood, CostsNobodyElseAnything) {
  const Settings settings = EveryAlgorithm(10)[GetParam()];
  const std::vector<PolicySpec> policies = {
      {kDefaultPolicy, {{"only", settings}}},
      {"small", {{"only", EveryAlgorithm(1000)[GetParam()]}}}};
  Driver driver = WithCap(policies);
  Driver unbounded = WithCap(policies, std::numeric_limits<int64_t>::max());
  const auto expect_same = [&](const char* policy, int clients, int64_t cost, Micros time) {
    for (int i = 0; i < clients; ++i) {
      const std::string client = std::to_string(i);
      const Call call = {{{policy, client, cost}}, time, Action::kAllow, /*detail=*/true};
      ASSERT_EQ(driver.Decide(call), unbounded.Decide(call)) << call;
    }
  };
  expect_same("small", 300, 1, 0);
  expect_same(kDefaultPolicy, 300, 5, 0);

  // No counter takes under 16 bytes.
  constexpr int kRound = kSmallCap / 16;
  for (int round = 1; round <= 100; ++round) {
    ASSERT_EQ(driver.Flood(kRound, round * kSecond), kRound);
    ASSERT_LE(driver.status().memory_bytes, kSmallCap);
  }
  expect_same("small", 300, 1, 2 * kMinute);
  expect_same(kDefaultPolicy, 300, 6, 2 * kMinute);

  const StoreStatus status = driver.status();
  EXPECT_EQ(status.forgotten + status.clients, 100 * kRound + 600);
  EXPECT_DOUBLE_EQ(status.largest_forgotten_share, 0.1);
  EXPECT_THAT(status.problem, ::testing::HasSubstr("--max-memory"));
}

TEST(MemoryCap, RefusesNoClientThatIsWithinItsLimit) {
  constexpr int kKnown = 2000;
  Driver driver = WithCap(DefaultPolicy({{"only", Sliding(100, kMinute)}}), 2 * kSmallCap);
  std::vector<std::string> names(kKnown);
  for (int i = 0; i < kKnown; ++i) names[i] = std::to_string(i);
  for (int i = 0; i < 2 * 90 * kKnown; ++i) {
    ASSERT_TRUE(driver.Allow(names[i % kKnown], i * kMinute / 90 / kKnown).allowed) << i;
  }
  EXPECT_LE(driver.status().memory_bytes, 2 * kSmallCap);
  EXPECT_GT(driver.status().forgotten, 0);
}

TEST(MemoryCap, HoldsForALimitThatHasGone) {
  Driver driver = WithCap(DefaultPolicy({{"old", Bucket(1, kHour)}}));
  driver.Flood(50'000);
  driver.Reload(DefaultPolicy({{"new", Sliding(1, kHour)}}));
  ASSERT_TRUE(driver.Allow("ana").allowed);
  driver.Flood(1000);
  EXPECT_FALSE(driver.Allow("ana").allowed);
  driver.Flood(50'000);
  EXPECT_LE(driver.status().memory_bytes, kSmallCap);
}

TEST(MemoryCap, NeverCostsAServiceWideLimitItsCount) {
  Driver driver = WithCap(DefaultPolicy({ClientBucket(1, kHour), ServiceWindow(500, kHour)}), 0);
  EXPECT_EQ(driver.Flood(1000), 500);
}

TEST(MemoryCap, HoldsUnderRacingFloods) {
  Driver driver = WithCap(DefaultPolicy({{"a", Bucket(10, kHour)}, {"b", Sliding(10, kHour)}}));
  ASSERT_TRUE(driver.Allow("ana", 0, 5).allowed);
  std::thread other([&] {
    for (int i = 0; i < 30'000; ++i) ASSERT_TRUE(driver.Allow(std::to_string(i)).allowed);
  });
  EXPECT_EQ(driver.Flood(100'000), 100'000);
  other.join();
  EXPECT_EQ(driver.Peek("ana").remaining, 5);
  EXPECT_LE(driver.status().memory_bytes, kSmallCap);
}

TEST(MemoryCap, HoldsForARestartWithASmallerOne) {
  const std::vector<PolicySpec> policies = DefaultPolicy({{"only", Fixed(10, kDay)}});
  const auto disk = std::make_shared<FakeDisk>();
  Driver first(policies, OpenOn(disk).value());
  for (int i = 0; i < 300; ++i) first.Allow(std::to_string(i), 0, 5);
  first.Flood(100'000);
  for (const bool from_snapshot : {false, true}) {
    ASSERT_TRUE(!from_snapshot || static_cast<DiskStore&>(first.limiter().store()).Compact().ok());
    Driver second(
        policies,
        OpenOn(disk->Copy(), {.memory = {.max_bytes = kSmallCap}, .in_background = false}).value());
    EXPECT_LE(second.status().memory_bytes, kSmallCap);
    EXPECT_GT(second.status().clients, 5000);
    for (int i = 0; i < 300; ++i) ASSERT_EQ(second.Peek(std::to_string(i)).remaining, 5);
  }
}

TEST(MemoryCap, ARestartForgetsNothingThatFitted) {
  const std::vector<PolicySpec> policies = {{kDefaultPolicy, {{"daily", Fixed(10, kDay)}}},
                                            {"brief", {{"only", Bucket(1, kSecond)}}}};
  for (const int clients : {60'000, 100'000, 125'000}) {
    const auto disk = std::make_shared<FakeDisk>();
    Driver first(policies, OpenOn(disk).value());
    first.Flood(clients);
    const DiskOptions snug = {.memory = {.max_bytes = first.status().memory_bytes * 11 / 10},
                              .in_background = false};
    for (int second = 0; second < 100; ++second) first.Flood(500, second * kSecond, "brief");
    // The first start reads the log, and the second its snapshot.
    const std::shared_ptr<FakeDisk> left = disk->Copy();
    for (int start = 0; start < 2; ++start) {
      EXPECT_EQ(OpenOn(left, snug).value()->status().forgotten, 0) << clients << " " << start;
    }
  }
}

// Linux gives a process 65,530 mappings. Tables that go among those that stay must not use them up.
TEST(SlowMemoryCap, ManyTablesTakeFewMappings) {
  std::vector<LimitSpec> limits(64);
  for (int i = 0; i < 64; ++i)
    limits[i] = {std::to_string(i), Fixed(1, i % 2 == 0 ? kSecond : kDay)};
  Driver driver = WithCap(DefaultPolicy(limits), int64_t{1} << 30);
  ASSERT_EQ(driver.Flood(72'000), 72'000);
  ASSERT_TRUE(driver.Allow("ana", kMinute).allowed);
  CounterTables& tables = static_cast<MemoryStore&>(driver.limiter().store()).tables();
  for (size_t shard = 0; shard < kShards; ++shard) tables.ForgetIdle(shard);
  ASSERT_EQ(driver.status().clients, 32 * 72'000 + 64);
  std::ifstream maps("/proc/self/maps");
  EXPECT_LT(std::count(std::istreambuf_iterator<char>(maps), {}, '\n'), 2000);
}

}  // namespace
}  // namespace sluice::testing
