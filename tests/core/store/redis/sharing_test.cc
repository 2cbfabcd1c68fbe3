// Several limiters on one Redis.

#include <gtest/gtest.h>

#include <utility>

#include "tests/core/store/redis/rig.h"

namespace sluice::testing {
namespace {

int PassesInTurn(Driver& one, Driver& another, int attempts) {
  int passed = 0;
  for (int i = 0; i < attempts; ++i) passed += (i % 2 == 0 ? one : another).Passes("ana", 0, 1);
  return passed;
}

TEST(RedisSharing, OneServerSeesAnothersCount) {
  const RedisServer redis;
  for (const Settings& settings :
       {Bucket(1, kDay), Sliding(1, kDay), Fixed(1, kDay), Exponential(1, kDay)}) {
    Driver one = DriverOn(OnRedisClock(redis.url()), OneLimit(settings));
    Driver another = DriverOn(OnRedisClock(redis.url()), OneLimit(settings));
    EXPECT_EQ(PassesInTurn(one, another, 30), 1);
  }
}

TEST(RedisSharing, PrefixesDatabasesAndClocksKeepCountersApart) {
  const RedisServer redis;
  RedisOptions prefixed = OnRedisClock(redis.url());
  prefixed.prefix = "staging:";
  for (const RedisOptions& options : {OnRedisClock(redis.url()), OnRedisClock(redis.url() + "/1"),
                                      prefixed, PatientOptions(redis.url())}) {
    EXPECT_EQ(DriverOn(options, OneLimit(Bucket(1, kDay))).Passes("ana", 0, 2), 1);
  }
}

TEST(RedisSharing, CallersTimeDoesNotGoBackFromOneServerToAnother) {
  const RedisServer redis;
  Driver one = DriverOn(PatientOptions(redis.url()), OneLimit(Bucket(1, kMinute)));
  Driver another = DriverOn(PatientOptions(redis.url()), OneLimit(Bucket(1, kMinute)));
  one.Allow("ana", 0);
  one.Allow("bo", 40 * kSecond);
  EXPECT_EQ(another.Allow("ana", kSecond).retry_after, 20 * kSecond);
}

TEST(RedisSharing, ServersWithDifferentNumbersShareWhatWasUsed) {
  const RedisServer redis;
  for (const auto& [before, after] : {std::pair{Bucket(4, kHour), BucketAtRate(10, 7, kDay)},
                                      {Sliding(4, kHour), Sliding(10, kDay)},
                                      {Fixed(4, kHour), Fixed(10, kDay, /*aligned=*/true)},
                                      {Exponential(4, kHour), Exponential(10, kDay)}}) {
    Driver old_server = DriverOn(PatientOptions(redis.url()), OneLimit(before));
    Driver new_server = DriverOn(PatientOptions(redis.url()), OneLimit(after));
    EXPECT_EQ(PassesInTurn(old_server, new_server, 4), 4);
    EXPECT_FALSE(old_server.Allow("ana").allowed);
    EXPECT_EQ(PassesInTurn(old_server, new_server, 30), 6);
  }
}

TEST(RedisSharing, ServersWithDifferentAlgorithmsDoNotResetEachOther) {
  const RedisServer redis;
  Driver one = DriverOn(PatientOptions(redis.url()), OneLimit(Bucket(2, kHour)));
  Driver another = DriverOn(PatientOptions(redis.url()), OneLimit(Sliding(3, kHour)));
  EXPECT_EQ(PassesInTurn(one, another, 30), 5);
}

TEST(RedisSharing, EachServersOwnLimitHoldsBesideAFasterOne) {
  const RedisServer redis;
  for (const auto& [slow, fast] : {std::pair{Bucket(100, kHour), Bucket(5, kMillisecond)},
                                   {Sliding(100, kHour), Sliding(5, kSecond)},
                                   {Fixed(100, kHour), Fixed(5, kSecond)},
                                   {Exponential(100, kDay), Exponential(5, kSecond)}}) {
    RedisOptions options = PatientOptions(redis.url());
    options.prefix = std::to_string(static_cast<int>(slow.algorithm));
    Driver strict = DriverOn(options, OneLimit(slow));
    Driver lax = DriverOn(options, OneLimit(fast));
    int passed = 0;
    for (Micros now = kSecond; now <= 60 * kSecond; now += kSecond)
      passed += strict.Passes("ana", now, 1);
    int lax_passed = 0;
    for (Micros now = 2 * kMinute; now < 10 * kMinute; now += kMinute) {
      lax_passed += lax.Passes("ana", now, 2);
      passed += strict.Passes("ana", now + 30 * kSecond, 2);
    }
    EXPECT_GE(lax_passed, 14);
    EXPECT_EQ(passed + lax_passed + strict.Passes("ana", 10 * kMinute, 100), 100);
    lax.Reset("ana");
    EXPECT_EQ(strict.Passes("ana", 10 * kMinute, 101), 100);
  }
}

TEST(RedisSharing, ServerThatStartsBesideAFasterOneFindsWhatItsLimitHadCounted) {
  const RedisServer redis;
  const RedisOptions options = OnRedisClock(redis.url());
  ASSERT_EQ(DriverOn(options, OneLimit(Sliding(100, kHour))).Passes("ana", 0, 90), 90);
  Driver lax = DriverOn(options, OneLimit(Sliding(5, kMillisecond)));
  ASSERT_TRUE(Eventually([&] { return lax.Allow("ana").allowed; }));
  EXPECT_EQ(DriverOn(options, OneLimit(Sliding(100, kHour))).Passes("ana", 0, 90), 9);
}

TEST(RedisSharing, ServerThatStartsJustAfterAFlushTakesTheOthersSecret) {
  const RedisServer redis;
  RedisOptions options = OnRedisClock(redis.url());
  Driver veteran = DriverOn(options, OneLimit(Bucket(5, kDay)));
  redis.Run({"FLUSHALL"});
  options.secret_wait = 20 * kSecond;
  Driver newcomer = DriverOn(options, OneLimit(Bucket(5, kDay)));
  EXPECT_EQ(PassesInTurn(veteran, newcomer, 30), 5);
}

TEST(RedisSharing, ServersAgreeOnTheSecretAgainIfANewOneDoesComeFirst) {
  const RedisServer redis;
  Driver veteran = DriverOn(OnRedisClock(redis.url()), OneLimit(Bucket(1, kDay)));
  redis.Run({"FLUSHALL"});
  Driver newcomer = DriverOn(OnRedisClock(redis.url()), OneLimit(Bucket(1, kDay)));
  ASSERT_TRUE(newcomer.Allow("ana").allowed);
  EXPECT_TRUE(Eventually([&] { return !veteran.Peek("ana").allowed; }));
}

}  // namespace
}  // namespace sluice::testing
