#include "sluice/rate_limiter.h"

#include <gmock/gmock.h>

#include <atomic>
#include <string>
#include <thread>
#include <vector>

namespace sluice {
namespace {

using absl::FromUnixSeconds;
using absl::Seconds;

TEST(RateLimiter, BucketKeepsPartEarnedTime) {
  RateLimiter limiter(2, Seconds(10), 100, Seconds(60));
  EXPECT_TRUE(limiter.Allow("ana", FromUnixSeconds(0)));
  EXPECT_TRUE(limiter.Allow("ana", FromUnixSeconds(1)));
  EXPECT_FALSE(limiter.Allow("ana", FromUnixSeconds(2)));
  EXPECT_EQ(limiter.RetryAfter("ana", FromUnixSeconds(2)), Seconds(8));
  EXPECT_TRUE(limiter.Allow("ana", FromUnixSeconds(15)));
  EXPECT_EQ(limiter.RetryAfter("ana", FromUnixSeconds(15)), Seconds(5));
}

TEST(RateLimiter, AllClientsShareTheWindow) {
  RateLimiter limiter(5, Seconds(1), 3, Seconds(10));
  EXPECT_TRUE(limiter.Allow("a", FromUnixSeconds(0)));
  EXPECT_TRUE(limiter.Allow("b", FromUnixSeconds(0)));
  EXPECT_TRUE(limiter.Allow("c", FromUnixSeconds(1)));
  EXPECT_FALSE(limiter.Allow("d", FromUnixSeconds(2)));
  EXPECT_EQ(limiter.RetryAfter("d", FromUnixSeconds(2)), Seconds(8));
}

TEST(RateLimiter, KeepsItsOwnTime) {
  RateLimiter limiter(1, absl::Hours(1), 100, Seconds(60));
  EXPECT_TRUE(limiter.Allow("ana"));
  EXPECT_FALSE(limiter.Allow("ana"));
  EXPECT_GT(limiter.RetryAfter("ana"), absl::Minutes(59));
  EXPECT_TRUE(limiter.Allow("ana", absl::Now() + absl::Minutes(61)));
}

TEST(RateLimiter, AnyStringIsAClient) {
  RateLimiter limiter(1, Seconds(10), 100, Seconds(60));
  const std::string huge(100'000, 'x');
  for (const std::string& client : {std::string(), std::string(1, '\0'), huge, huge + "y"}) {
    EXPECT_TRUE(limiter.Allow(client, FromUnixSeconds(0)));
    EXPECT_FALSE(limiter.Allow(client, FromUnixSeconds(0)));
  }
}

TEST(RateLimiter, BadSettingsAndTimesAreNamed) {
  const auto error = [](int64_t burst, absl::Duration refill, int64_t limit,
                        absl::Duration window) {
    return std::string(RateLimiter::Create(burst, refill, limit, window).status().message());
  };
  using ::testing::HasSubstr;
  EXPECT_THAT(error(0, Seconds(1), 1, Seconds(1)), HasSubstr("burst"));
  EXPECT_THAT(error(1'000'000, absl::Hours(24), 1, Seconds(1)), HasSubstr("100 years"));
  EXPECT_THAT(error(1, absl::Nanoseconds(1500), 1, Seconds(1)), HasSubstr("refill_every"));
  EXPECT_THAT(error(1, Seconds(1), -1, Seconds(1)), HasSubstr("global_limit"));
  EXPECT_THAT(error(1, Seconds(1), 1, absl::InfiniteDuration()), HasSubstr("window"));
  EXPECT_THROW(RateLimiter(1, Seconds(1), 1, Seconds(0)), std::invalid_argument);
  RateLimiter limiter(1, Seconds(1), 1, Seconds(1));
  EXPECT_THROW(limiter.RetryAfter("ana", absl::InfiniteFuture()), std::out_of_range);
  EXPECT_TRUE(limiter.Allow("ana", FromUnixSeconds(0)));
}

TEST(RateLimiter, RacingThreadsGetExactlyTheLimit) {
  RateLimiter limiter(100, absl::Hours(1), 500, absl::Hours(1));
  std::atomic<int> allowed = 0;
  std::vector<std::thread> threads(16);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 200; ++i) allowed += limiter.Allow(std::to_string(i % 10)) ? 1 : 0;
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(allowed, 500);
}

TEST(RateLimiter, OneOffClientsDoNotPileUp) {
  RateLimiter limiter(1, Seconds(1), 1'000'000, Seconds(1));
  for (int i = 0; i < 300'000; ++i) {
    ASSERT_TRUE(limiter.Allow(std::to_string(i), absl::FromUnixMillis(i)));
  }
  EXPECT_LT(limiter.tracked_clients(), 30'000);
}

}  // namespace
}  // namespace sluice
