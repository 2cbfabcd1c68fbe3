// What each algorithm promises, and how two limits share a decision.

#include <gtest/gtest.h>

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "tests/core/conformance/stores.h"

namespace sluice::testing {
namespace {

TEST_P(Conformance, BucketKeepsPartEarnedTime) {
  Driver driver = StartDefault({ClientBucket(2, 10 * kSecond), ServiceWindow(100, kMinute)});
  EXPECT_TRUE(driver.Allow("ana", 0).allowed);
  EXPECT_TRUE(driver.Allow("ana", kSecond).allowed);
  EXPECT_FALSE(driver.Allow("ana", 2 * kSecond).allowed);
  EXPECT_EQ(driver.Peek("ana", 2 * kSecond).retry_after, 8 * kSecond);
  EXPECT_TRUE(driver.Allow("ana", 15 * kSecond).allowed);
  EXPECT_EQ(driver.Peek("ana", 15 * kSecond).retry_after, 5 * kSecond);
}

TEST_P(Conformance, ServiceWindowCountsEveryClient) {
  Driver driver = StartDefault({ClientBucket(5, kSecond), ServiceWindow(3, 10 * kSecond)});
  EXPECT_TRUE(driver.Allow("a", 0).allowed);
  EXPECT_TRUE(driver.Allow("b", 0).allowed);
  EXPECT_TRUE(driver.Allow("c", kSecond).allowed);
  EXPECT_FALSE(driver.Allow("d", 2 * kSecond).allowed);
  EXPECT_EQ(driver.Peek("d", 2 * kSecond).retry_after, 8 * kSecond);
}

// The names in the next three have braces, which choose a key's slot in Redis Cluster.
TEST_P(Conformance, BlockedClientDoesNotDrainTheSharedLimit) {
  Driver driver = StartDefault({ClientBucket(3, kHour), ServiceWindow(10, kMinute)});
  EXPECT_EQ(driver.Passes("{a}", 0, 8), 3);
  EXPECT_EQ(driver.Passes("{b}", 0, 3), 3);
  EXPECT_EQ(driver.Passes("}c{", 0, 3), 3);
  EXPECT_EQ(driver.Passes("{}d", 0, 3), 1);
}

TEST_P(Conformance, NoLimitStaysChargedWhenAnotherRefuses) {
  Driver driver = StartDefault(
      {{"{client}", Bucket(2, kHour)}, {"{service}", Sliding(1, kSecond), Scope::kService}});
  EXPECT_TRUE(driver.Allow("{b}", 0).allowed);
  EXPECT_EQ(driver.Passes("{a}", kSecond / 2, 5), 0);
  EXPECT_TRUE(driver.Allow("{a}", kSecond).allowed);
  EXPECT_TRUE(driver.Allow("{a}", 2 * kSecond).allowed);
  EXPECT_FALSE(driver.Allow("{a}", 3 * kSecond).allowed);
}

TEST_P(Conformance, ThreadsCannotAllPassBeforeAnyRecords) {
  Driver driver = StartDefault({ClientBucket(100, kHour), ServiceWindow(500, kHour)});
  const auto client = [](int n) { return "{" + std::to_string(n % 10) + "}"; };
  std::atomic<int> passed = 0;
  std::vector<std::jthread> threads(64);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 100; ++i) passed += driver.Passes(client(i), 0, 1);
    });
  }
  threads.clear();
  EXPECT_EQ(passed, 500);
  int64_t tokens_gone = 0;
  for (int i = 0; i < 10; ++i) {
    const Answer answer = driver.Decide({{{.client = client(i)}}, 0, Action::kPeek, true});
    tokens_gone += 100 - answer.limits.at(0).remaining;
  }
  EXPECT_EQ(tokens_gone, 500);
}

TEST_P(Conformance, CostThatCannotFitIsNeitherSpentNorToldToWait) {
  std::vector<Settings> algorithms = EveryAlgorithm(3);
  algorithms.push_back(Exponential(3, kDay, /*count_refused=*/true));
  for (const Settings& settings : algorithms) {
    Driver driver = Start(Only(settings));
    ASSERT_TRUE(driver.Allow("known", 0).allowed);
    for (const char* client : {"new", "known"}) {
      for (const int64_t cost : {int64_t{4}, kMaxAmount + 1, kUnlimited}) {
        const Answer answer = driver.Allow(client, 0, cost);
        EXPECT_TRUE(!answer.allowed && answer.exceeds_capacity) << answer;
        EXPECT_EQ(answer.retry_after, kCentury);
      }
    }
    EXPECT_TRUE(driver.Allow("new", 0, 3).allowed);
    EXPECT_TRUE(driver.Allow("known", 0, 2).allowed);
  }
}

TEST_P(Conformance, TwiceTheLimitDoesNotPassAcrossAWindowsEdge) {
  Driver driver = StartDefault({ServiceWindow(10, kMinute)});
  EXPECT_EQ(driver.Passes("", 59 * kSecond, 11), 10);
  EXPECT_EQ(driver.Allow("", 61 * kSecond).retry_after, 58 * kSecond);
  EXPECT_FALSE(driver.Allow("", 119 * kSecond - 1).allowed);
  EXPECT_EQ(driver.Passes("", 119 * kSecond, 11), 10);
}

TEST_P(Conformance, WaitCountsAPartEarnedTokenHoweverOftenAsked) {
  Driver driver = Start(Only(Bucket(1, kSecond)));
  ASSERT_TRUE(driver.Allow("ana", 0).allowed);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(driver.Peek("ana", 200 * kMillisecond).retry_after, 800 * kMillisecond);
    EXPECT_EQ(driver.Allow("ana", 200 * kMillisecond).retry_after, 800 * kMillisecond);
  }
}

TEST_P(Conformance, ShortWaitsRoundUp) {
  Driver driver = Start(Only(BucketAtRate(1, 3, kSecond)));
  ASSERT_TRUE(driver.Allow("ana", 0).allowed);
  EXPECT_EQ(driver.Allow("ana", 0).retry_after, 333'334);
  EXPECT_EQ(driver.Allow("ana", 333'333).retry_after, 1);
  EXPECT_TRUE(driver.Allow("ana", 333'334).allowed);
}

TEST_P(Conformance, UnevenRatesNeverDrift) {
  for (const int64_t rate : {3, 300'000'000}) {
    Driver driver = Start(Only(BucketAtRate(rate, rate, kSecond)));
    for (Micros now = 0; now < 20 * kSecond; now += kSecond) {
      for (int i = 0; i < 3; ++i) ASSERT_TRUE(driver.Allow("ana", now, rate / 3).allowed);
      ASSERT_FALSE(driver.Allow("ana", now).allowed);
    }
  }
}

TEST_P(Conformance, WaitComesFromTheLimitThatTakesLongest) {
  const auto refusal = [](const LimitSpec& window) {
    Driver driver = StartDefault({ClientBucket(1, 5 * kSecond), window});
    driver.Allow("ana", 0);
    const Answer answer = driver.Allow("ana", 3 * kSecond);
    return answer.limit + " " + std::to_string(answer.retry_after);
  };
  EXPECT_EQ(refusal(ServiceWindow(1, 10 * kSecond)), "service 7000000");
  EXPECT_EQ(refusal(ServiceWindow(100, kHour)), "client 2000000");
}

TEST_P(Conformance, NewSlowBucketIsFullWhenTheClockReadsZero) {
  Driver driver = Start(Only(Bucket(1, 10'000 * kSecond)));
  EXPECT_TRUE(driver.Allow("ana", 0).allowed);
  EXPECT_EQ(driver.Allow("ana", 0).retry_after, 10'000 * kSecond);
}

TEST_P(Conformance, ClockThatStepsBackNeitherRefusesNorCreditsTimeTwice) {
  Driver driver = Start(Only(Bucket(5, kSecond)));
  ASSERT_TRUE(driver.Allow("ana", 100 * kSecond).allowed);
  EXPECT_EQ(driver.Passes("ana", 99 * kSecond, 5), 4);
  EXPECT_EQ(driver.Passes("ana", 100 * kSecond, 5), 0);
}

TEST_P(Conformance, PeeksAndRefusalsDoNotMoveTime) {
  Driver driver = Start(Only(Bucket(1, kMinute)));
  ASSERT_TRUE(driver.Allow("ana", 0).allowed);
  EXPECT_TRUE(driver.Peek("ana", kDay).allowed);
  EXPECT_TRUE(driver.Allow("ana", kDay, 0).allowed);
  EXPECT_FALSE(driver.Allow("ana", 50 * kSecond).allowed);
  EXPECT_EQ(driver.Allow("ana", kSecond).retry_after, 59 * kSecond);
}

TEST_P(Conformance, LongestWindowIsExactAtTheLatestTime) {
  for (const Settings& settings : {Bucket(1, kCentury), Sliding(1, kCentury), Fixed(1, kCentury)}) {
    Driver driver = Start(Only(settings));
    ASSERT_TRUE(driver.Allow("ana", kLatestTime - 1).allowed);
    EXPECT_EQ(driver.Allow("ana", kLatestTime).retry_after, kCentury - 1);
  }
}

TEST_P(Conformance, FixedWindowStartsAtTheFirstRequestOrOnTheGrid) {
  for (const bool aligned : {false, true}) {
    Driver driver = Start(Only(Fixed(2, kMinute, aligned)));
    EXPECT_EQ(driver.Passes("ana", 110 * kSecond, 3), 2);
    EXPECT_EQ(driver.Allow("ana", 110 * kSecond).retry_after, (aligned ? 10 : 60) * kSecond);
  }
}

TEST_P(Conformance, LimitOfZeroRefusesEverything) {
  for (const Settings& settings : {Sliding(0, kMinute), Fixed(0, kMinute)}) {
    EXPECT_TRUE(Start(Only(settings)).Allow("ana").exceeds_capacity);
  }
}

TEST_P(Conformance, ExponentialAdmitsItsLimitAtOnceAndThenItsPaceForEver) {
  Driver driver = Start(Only(Exponential(10, kMinute)));
  EXPECT_EQ(driver.Passes("ana", 0, 11), 10);
  for (Micros now = 6 * kSecond; now < 5 * kMinute; now += 6 * kSecond) {
    ASSERT_EQ(driver.Allow("ana", now - 1).retry_after, 1);
    ASSERT_TRUE(driver.Allow("ana", now).allowed);
  }
}

TEST_P(Conformance, CountedRefusalsLengthenTheWait) {
  Driver driver = Start(Only(Exponential(10, kMinute, /*count_refused=*/true)));
  ASSERT_EQ(driver.Passes("ana", 0, 10), 10);
  EXPECT_EQ(driver.Peek("ana", 0).retry_after, 6 * kSecond);
  EXPECT_EQ(driver.Allow("ana", 0).retry_after, 11'445'891);
}

// More entries than a store may keep in one piece, appended, expired and given back.
TEST_P(Conformance, LongSlidingLogStaysExact) {
  constexpr int64_t kLimit = 1500;
  Driver driver = Start(Only(Sliding(kLimit, kLimit)));
  for (Micros now = 0; now < 4 * kLimit; now += 100) {
    std::vector<Call> calls;
    for (Micros time = now; time < now + 100; ++time) calls.push_back({{{.client = "ana"}}, time});
    for (const Answer& answer : driver.DecideBatch(calls)) ASSERT_TRUE(answer.allowed) << answer;
  }
  const Micros now = 4 * kLimit - 1;
  for (const int64_t cost : {1, 2, 33, 700, 1499, 1500}) {
    EXPECT_EQ(driver.Allow("ana", now, cost).retry_after, cost);
  }
  EXPECT_EQ(driver.Adjust("ana", now, -600).remaining, 600);
  EXPECT_EQ(driver.Allow("ana", now, kLimit).retry_after, 900);
  EXPECT_EQ(driver.Allow("ana", now + 890, 7).remaining, kLimit - 17);
  EXPECT_EQ(driver.Allow("ana", now + 890, kLimit - 7).retry_after, 10);
}

}  // namespace
}  // namespace sluice::testing
