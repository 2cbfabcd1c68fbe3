// A Redis that is absent, silent, full, demoted or forgetful.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <csignal>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "core/base/clock.h"
#include "core/store/redis/redis_store.h"
#include "tests/core/store/redis/rig.h"
#include "tests/support/fault_proxy.h"

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;

std::vector<PolicySpec> OneOfEachFallback() {
  const LimitSpec limit = {"l", Bucket(10, kDay)};
  return {{kDefaultPolicy, {limit}},
          {.name = "open", .limits = {limit}, .on_store_error = OnStoreError::kAllow},
          {.name = "closed", .limits = {limit}, .on_store_error = OnStoreError::kRefuse}};
}

RedisOptions Impatient(const std::string& url) {
  RedisOptions options = OnRedisClock(url);
  options.timeout = 200 * kMillisecond;
  return options;
}

StoreStatus StatusOf(Driver& driver) { return driver.limiter().store().status(); }

bool BecomesUnready(Driver& driver) {
  return Eventually([&] { return !StatusOf(driver).ready; });
}

// Returns what remains for the client once the store answers.
int64_t RemainingOnRecovery(Driver& driver) {
  Answer answer;
  EXPECT_TRUE(Eventually([&] {
    answer = driver.Decide({{{.client = "ana"}}, 0, Action::kPeek});
    return answer.error.ok() && StatusOf(driver).ready;
  }));
  return answer.remaining;
}

TEST(RedisFailure, SilentStoreEndsEachCallAsItsPolicySays) {
  RedisServer redis;
  Driver driver = DriverOn(Impatient(redis.url()), OneOfEachFallback());
  redis.process().Signal(SIGSTOP);
  const Charge plain = {"", "ana"};
  const Charge open = {"open", "ana"};
  const Charge closed = {"closed", "ana"};
  const std::vector<Answer> answers = driver.DecideBatch({{{plain}},
                                                          {{open}},
                                                          {{closed}},
                                                          {{open}, 0, Action::kPeek},
                                                          {{open, closed}},
                                                          {{open, plain}},
                                                          {{open}, 0, Action::kAdjust},
                                                          {{open}, 0, Action::kReset}});
  const Answer let_through = {.allowed = true, .degraded = true};
  const Answer turned_away = {.degraded = true, .retry_after = kSecond};
  const Answer failed = {
      .error = absl::UnavailableError("Redis at 127.0.0.1:" + std::to_string(redis.port()) +
                                      ": no answer in 200ms")};
  EXPECT_THAT(answers, ::testing::ElementsAre(failed, let_through, turned_away, let_through,
                                              turned_away, failed, failed, failed));
  EXPECT_GT(StatusOf(driver).errors, 0);
  EXPECT_TRUE(BecomesUnready(driver));
}

TEST(RedisFailure, ChargeOfUnknownOutcomeIsNotSentAgain) {
  RedisServer redis;
  Driver driver = DriverOn(Impatient(redis.url()), OneOfEachFallback());
  redis.process().Signal(SIGSTOP);
  ASSERT_TRUE(absl::IsUnavailable(driver.Decide({{{.client = "ana"}}}).error));
  ASSERT_TRUE(BecomesUnready(driver));
  redis.process().Signal(SIGCONT);
  // Redis finds the call in the socket that the store has since closed.
  EXPECT_EQ(RemainingOnRecovery(driver), 9);
}

TEST(RedisFailure, LateAnswerIsNotTakenForAnothersAndASilentNodeIsSentNoMore) {
  RedisServer redis;
  Driver driver = DriverOn(Impatient(redis.url()), OneOfEachFallback());
  redis.process().Signal(SIGSTOP);
  for (int i = 0; i < 3; ++i) ASSERT_FALSE(driver.Decide({{{.client = "ana"}}}).error.ok());
  redis.process().Signal(SIGCONT);
  EXPECT_EQ(RemainingOnRecovery(driver), 9);
}

TEST(RedisFailure, TimeoutIsForRedisSilenceAndNotForTheQueue) {
  const RedisServer redis;
  FaultProxy far(redis.port());
  far.Set({.delay = std::chrono::milliseconds(100)});
  RedisOptions options = OnRedisClock(far.url());
  options.timeout = kSecond;
  Driver driver = DriverOn(options, OneLimit(Bucket(5, kDay)));
  // In 32 calls, two at a time.
  const std::vector<Answer> answers = driver.DecideBatch(
      std::vector<Call>(kMaxBatch, {{{"", "ana"}, {"", "bo"}, {"", "cy"}, {"", "di"}}}));
  for (size_t i = 0; i < kMaxBatch; ++i) {
    ASSERT_TRUE(answers[i].error.ok() && answers[i].allowed == (i < 5)) << answers[i];
  }
}

TEST(RedisFailure, RequestWhoseCallerHasGoneIsNeverSent) {
  RedisServer redis;
  Driver driver = DriverOn(OnRedisClock(redis.url()), OneLimit(Bucket(5000, kDay)));
  Batch batch;
  for (size_t i = 0; i < kMaxBatch; ++i) {
    batch.Add(Action::kAllow);
    batch.AddCharge({.client = "ana"});
  }
  std::atomic<int> asked = 0;
  std::atomic<bool> has_gone = false;
  std::atomic<bool> is_done = false;
  batch.check_still_wanted = [&](size_t) {
    const bool had_gone = has_gone;
    ++asked;
    return had_gone ? absl::CancelledError() : absl::OkStatus();
  };
  redis.process().Signal(SIGSTOP);
  driver.limiter().Decide(batch, [&] { is_done = true; });
  ASSERT_TRUE(Eventually([&] { return asked == 1024; }));
  has_gone = true;
  redis.process().Signal(SIGCONT);
  ASSERT_TRUE(Eventually([&] { return is_done.load(); }));
  EXPECT_TRUE(absl::IsCancelled(batch.decision(1024).error));
  EXPECT_EQ(driver.Peek("ana").remaining, 5000 - 1024);
}

TEST(RedisFailure, HammeringCostsFewCallsAndAResetEndsTheRefusal) {
  const RedisServer redis;
  const auto policies = DefaultPolicy({ClientBucket(1, kDay), ServiceWindow(99, kDay)});
  Driver driver = DriverOn(OnRedisClock(redis.url()), policies);
  Micros wait = kDay;
  ASSERT_TRUE(driver.Allow("ana").allowed);
  for (int i = 0; i < 1000; ++i) {
    const Answer answer = driver.Allow("ana");
    ASSERT_TRUE(!answer.degraded && answer.limit == "client" && answer.retry_after > kDay - kHour);
    wait = answer.retry_after;
  }
  EXPECT_LT(wait, kDay);
  EXPECT_LT(ScriptCalls(redis), 100);
  driver.Reset("ana");
  EXPECT_EQ(driver.Passes("ana", 0, 2), 1);
  driver.Adjust("ana", 0, -1);
  EXPECT_EQ(driver.Passes("ana", 0, 2), 1);
  DriverOn(OnRedisClock(redis.url()), policies).Reset("ana");
  EXPECT_TRUE(Eventually([&] { return driver.Allow("ana").allowed; }));
}

TEST(RedisFailure, RefusalHoldsWhileRedisIsDownUntilItsWaitIsOver) {
  std::optional<RedisServer> redis(std::in_place);
  Driver driver = DriverOn(OnRedisClock(redis->url()), {{.name = kDefaultPolicy,
                                                         .limits = {{"l", Sliding(2, 3 * kSecond)}},
                                                         .on_store_error = OnStoreError::kAllow}});
  const SteadyClock clock;
  const Micros start = clock.Now();
  ASSERT_EQ(driver.Passes("ana", 0, 3), 2);
  redis.reset();
  EXPECT_TRUE(driver.Allow("bo").allowed);
  const Answer dearer = driver.Allow("ana", 0, 2);
  EXPECT_TRUE(dearer.degraded);
  EXPECT_TRUE(dearer.limit == "l" || clock.Now() >= start + 3 * kSecond) << dearer;
  EXPECT_TRUE(Eventually([&] { return driver.Allow("ana").allowed; }));
  EXPECT_GE(clock.Now(), start + 3 * kSecond);
}

TEST(RedisFailure, StartsWithoutRedisAndOutlivesItsRestart) {
  const int port = FreePort();
  Driver driver(OneOfEachFallback(),
                *OpenRedisStore(OnRedisClock("redis://localhost:" + std::to_string(port))));
  EXPECT_FALSE(StatusOf(driver).ready);
  EXPECT_THAT(StatusOf(driver).problem, HasSubstr("Connection refused"));
  EXPECT_TRUE(driver.Decide({{{"open", "ana"}}}).degraded);
  for (int run = 0; run < 2; ++run) {
    std::optional<RedisServer> redis(std::in_place, std::vector<std::string>{}, port);
    EXPECT_EQ(RemainingOnRecovery(driver), 10);
    EXPECT_EQ(driver.Allow("ana").remaining, 9);
    redis.reset();
    EXPECT_TRUE(absl::IsUnavailable(driver.Decide({{{.client = "ana"}}}).error));
    EXPECT_TRUE(BecomesUnready(driver));
  }
}

TEST(RedisFailure, FlushedScriptCostsNoCall) {
  const RedisServer redis;
  Driver driver = DriverOn(OnRedisClock(redis.url()), OneLimit(Bucket(5000, kHour)));
  redis.Run({"SCRIPT", "FLUSH"});
  const std::vector<Answer> answers =
      driver.DecideBatch(std::vector<Call>(2000, {{{.client = "ana"}}}));
  for (int i = 0; i < 2000; ++i) ASSERT_EQ(answers[i].remaining, 4999 - i) << answers[i];
  EXPECT_EQ(StatusOf(driver).errors, 0);
}

TEST(RedisFailure, LeavesANodeThatHasBecomeAReplica) {
  for (const std::string serves_stale_data : {"yes", "no"}) {
    const RedisServer old_primary({"--replica-serve-stale-data", serves_stale_data});
    const RedisServer new_primary;
    FaultProxy name(old_primary.port());
    Driver driver = DriverOn(OnRedisClock(name.url()), OneOfEachFallback());
    driver.Allow("ana");
    old_primary.Run({"REPLICAOF", "127.0.0.1", std::to_string(FreePort())});
    EXPECT_TRUE(absl::IsUnavailable(driver.Decide({{{.client = "ana"}}}).error));
    EXPECT_TRUE(BecomesUnready(driver));
    EXPECT_TRUE(Eventually(
        [&] { return absl::StrContains(StatusOf(driver).problem, "read-only replica"); }));
    name.Redirect(new_primary.port());
    EXPECT_EQ(RemainingOnRecovery(driver), 10);
  }
}

TEST(RedisFailure, FullRedisStillRefusesAnExhaustedClientThatSharesACall) {
  const RedisServer redis;
  Driver driver = DriverOn(OnRedisClock(redis.url()), OneOfEachFallback());
  driver.Decide({{{"open", "ana", 10}}});
  redis.Run({"CONFIG", "SET", "maxmemory", "1"});
  const std::vector<Answer> answers = driver.DecideBatch(
      {{{{"open", "bo"}}}, {{{"open", "ana"}}}, {{{"open", "bo"}}, 0, Action::kPeek}});
  EXPECT_EQ(answers[0], (Answer{.allowed = true, .degraded = true}));
  EXPECT_TRUE(answers[1].limit == "l" && !answers[1].degraded) << answers[1];
  EXPECT_EQ(answers[2], (Answer{.allowed = true, .remaining = 10}));
}

TEST(RedisFailure, FullRedisFailsCallsWholeUntilItHasRoom) {
  const RedisServer redis;
  Driver driver = DriverOn(OnRedisClock(redis.url()), OneOfEachFallback());
  redis.Run({"CONFIG", "SET", "maxmemory", "1"});
  EXPECT_THAT(driver.Decide({{{.client = "ana"}}}).error.ToString(), HasSubstr("OOM"));
  EXPECT_TRUE(BecomesUnready(driver));
  redis.Run({"CONFIG", "SET", "maxmemory", "0"});
  EXPECT_EQ(RemainingOnRecovery(driver), 10);
}

TEST(RedisFailure, QueueIsBoundedAndEveryBatchEndsBeforeTheStoreGoes) {
  RedisServer redis;
  constexpr int kBatchesThatFit = 16;
  std::deque<Batch> batches(kBatchesThatFit + 1);
  std::atomic<int> done = 0;
  {
    Driver driver = DriverOn(OnRedisClock(redis.url()), OneOfEachFallback());
    redis.process().Signal(SIGSTOP);
    for (Batch& batch : batches) {
      for (size_t i = 0; i < kMaxBatch; ++i) {
        batch.Add(Action::kPeek);
        batch.AddCharge({.client = "ana"});
      }
      driver.limiter().Decide(batch, [&done] { ++done; });
    }
    EXPECT_EQ(done, 1);
    EXPECT_THAT(batches.back().decision().error.ToString(), HasSubstr("too many requests"));
    redis.process().Signal(SIGCONT);
  }
  EXPECT_EQ(done, kBatchesThatFit + 1);
  EXPECT_TRUE(batches[kBatchesThatFit - 1].decision(kMaxBatch - 1).allowed);
}

}  // namespace
}  // namespace sluice::testing
