// What the store keeps in Redis, for how long, and in how many calls.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "core/base/clock.h"
#include "tests/core/store/redis/rig.h"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::Ge;
using ::testing::Le;

std::vector<PolicySpec> AllFourAlgorithms(int64_t limit, Micros window) {
  return DefaultPolicy({{"a", BucketAtRate(limit, limit, window)},
                        {"b", Sliding(limit, window)},
                        {"c", Fixed(limit, window)},
                        {"d", Exponential(limit, window)}});
}

// Servers of different releases share a Redis during an upgrade, so this must not change unless the
// version in the keys does.
TEST(RedisKeys, LayoutIsVersionOne) {
  const RedisServer redis;
  redis.Run({"SET", "sluice:v1c:{460}secret", "0123456789abcdef"});
  Driver driver = DriverOn(PatientOptions(redis.url()),
                           DefaultPolicy({ClientBucket(2, 8), ServiceWindow(100, 64)}));
  driver.Allow("ana", 2);
  const std::string bucket = "sluice:v1c:{460}1ZWZW2cfyR1U9yJsVjpar2w";
  const std::string log = "sluice:v1c:{460}2XB4vfRg-qDMAAAAAAAAAAA";
  ASSERT_THAT(CounterKeys(redis), ::testing::UnorderedElementsAre(bucket, log));

  const auto doubles = [](std::vector<double> numbers) {
    return absl::BytesToHexString({reinterpret_cast<char*>(numbers.data()), 8 * numbers.size()});
  };
  EXPECT_EQ(HexOf(redis, bucket), doubles({2, 1, 8, 10, 0}));
  EXPECT_EQ(HexOf(redis, log), doubles({2, 64, 1, 1, 0, 2, 1}));
}

TEST(RedisKeys, HoldNoNamesAndDifferWithTheSecret) {
  const RedisServer one;
  const RedisServer another;
  for (const RedisServer* redis : {&one, &another}) {
    DriverOn(OnRedisClock(redis->url()), OneLimit(Bucket(1, kHour))).Allow("ana@example.com");
    EXPECT_THAT(CounterKeys(*redis), ::testing::ElementsAre(::testing::MatchesRegex(
                                         "sluice:v1:[{][0-9]+[}]1[-_a-zA-Z0-9]{22}")));
  }
  EXPECT_NE(CounterKeys(one), CounterKeys(another));
}

TEST(RedisKeys, RefusalsAndPeeksWriteNothing) {
  for (const bool caller_clock : {false, true}) {
    const RedisServer redis;
    RedisOptions options = PatientOptions(redis.url());
    options.caller_clock = caller_clock;
    Driver driver = DriverOn(options, AllFourAlgorithms(2, kDay));
    ASSERT_EQ(driver.Passes("ana", 0, 2), 2);
    const double writes = redis.Statistic("rdb_changes_since_last_save:");
    ASSERT_GT(writes, 0);
    EXPECT_EQ(driver.Passes("ana", kSecond, 3), 0);
    EXPECT_TRUE(driver.Peek("bo", kSecond).allowed);
    EXPECT_TRUE(driver.Allow("bo", kSecond, 0).allowed);
    EXPECT_EQ(redis.Statistic("rdb_changes_since_last_save:"), writes);
  }
}

TEST(RedisKeys, ExpireByRedisClockWhenTheyAreAsNew) {
  const RedisServer redis;
  Driver driver = DriverOn(OnRedisClock(redis.url()), AllFourAlgorithms(1, kHour));
  const SteadyClock clock;
  const Micros before = clock.Now();
  driver.Allow("ana");
  const Micros wait = driver.Allow("ana").retry_after;
  const Micros after = clock.Now();
  EXPECT_THAT(wait, AllOf(Ge(kHour - (after - before)), Le(kHour)));
  ASSERT_EQ(CounterKeys(redis).size(), 4);
  for (const std::string& key : CounterKeys(redis)) {
    EXPECT_THAT(std::stoll(redis.Run({"PEXPIRETIME", key})) * kMillisecond - kHour,
                AllOf(Ge(before - kMillisecond), Le(after + 2 * kMillisecond)));
  }
}

TEST(RedisKeys, LongLogStaysWithinTwiceItsLiveMarks) {
  const RedisServer redis;
  Driver driver = DriverOn(PatientOptions(redis.url()), OneLimit(Sliding(100, 100)));
  for (Micros now = 0; now < 1000; ++now) ASSERT_TRUE(driver.Allow("ana", now).allowed);
  EXPECT_LE(std::stoi(redis.Run({"STRLEN", CounterKeys(redis).at(0)})), 40 + 2 * 100 * 16);
}

TEST(RedisKeys, LogThatIsChangedInPlaceKeepsItsExpiryUpToDate) {
  const RedisServer redis;
  Driver driver = DriverOn(OnRedisClock(redis.url()), OneLimit(Sliding(100, kHour)));
  ASSERT_EQ(driver.Passes("ana", 0, 50), 50);
  const std::string key = CounterKeys(redis).at(0);
  redis.Run({"PEXPIRE", key, "60000"});
  EXPECT_EQ(driver.Allow("ana").remaining, 49);
  EXPECT_GT(std::stoi(redis.Run({"TTL", key})), 3000);
}

TEST(RedisKeys, UnderTheCallersClockGoOnlyWhenItsTimeSaysSo) {
  const RedisServer redis;
  Driver driver = DriverOn(PatientOptions(redis.url()), OneLimit(Bucket(1, 10)));
  driver.DecideBatch(Crowd(50).Calls(0));
  driver.Allow("ana", 9);
  ASSERT_EQ(CounterKeys(redis).size(), 51);
  EXPECT_EQ(redis.Run({"PTTL", CounterKeys(redis)[0]}), "-1");
  driver.Allow("bo", 10);
  EXPECT_EQ(CounterKeys(redis).size(), 2);
}

TEST(RedisKeys, SlowerNumbersKeepAKeyLongerOnceTheyMeetIt) {
  const RedisServer redis;
  Driver driver = DriverOn(OnRedisClock(redis.url()), OneLimit(Bucket(1, kHour)));
  driver.Allow("ana");
  driver.Reload(OneLimit(Bucket(1, 10 * kHour)));
  EXPECT_GT(driver.Allow("ana").retry_after, 9 * kHour);
  EXPECT_GT(std::stoi(redis.Run({"TTL", CounterKeys(redis).at(0)})), 9 * 3600);
}

TEST(RedisCalls, OneForALoneRequestAndOneForABatch) {
  const RedisServer redis;
  Driver driver = DriverOn(OnRedisClock(redis.url()),
                           DefaultPolicy({ClientBucket(2, kHour), ServiceWindow(1000, kHour)}));
  driver.Allow("ana");
  EXPECT_EQ(ScriptCalls(redis), 1);
  EXPECT_EQ(driver.DecideBatch(Crowd(256).Calls()).back().remaining, 1);
  EXPECT_EQ(ScriptCalls(redis), 2);
}

TEST(RedisCalls, RequestWithMoreChecksThanLuaTakesAtOnceIsOneCall) {
  const RedisServer redis;
  std::vector<LimitSpec> limits(130);
  for (int i = 0; i < 130; ++i) limits[i] = {std::to_string(i), Bucket(200 - i, kHour)};
  Driver driver = DriverOn(OnRedisClock(redis.url()), DefaultPolicy(limits));
  const Crowd crowd(kMaxCharges);
  Call widest;
  for (const Call& call : crowd.Calls()) widest.charges.push_back(call.charges[0]);
  EXPECT_EQ(driver.Decide(widest), (Answer{.allowed = true, .remaining = 70}));
  EXPECT_EQ(driver.Decide(widest).remaining, 69);
}

}  // namespace
}  // namespace sluice::testing
