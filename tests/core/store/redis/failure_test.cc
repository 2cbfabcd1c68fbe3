// A Redis that is absent, silent, full, demoted or forgetful.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <csignal>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "core/store/redis/redis_store.h"
#include "tests/core/store/redis/rig.h"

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

TEST(RedisFailure, LateAnswerIsNotTakenForAnothersAndWaitingCallsAreDropped) {
  RedisServer redis;
  Driver driver = DriverOn(Impatient(redis.url()), OneOfEachFallback());
  redis.process().Signal(SIGSTOP);
  for (int i = 0; i < 3; ++i) ASSERT_FALSE(driver.Decide({{{.client = "ana"}}}).error.ok());
  redis.process().Signal(SIGCONT);
  EXPECT_EQ(RemainingOnRecovery(driver), 8);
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

TEST(RedisFailure, RecoversFromReadOnly) {
  const RedisServer redis;
  Driver driver = DriverOn(OnRedisClock(redis.url()), OneOfEachFallback());
  driver.Allow("ana");
  redis.Run({"REPLICAOF", "127.0.0.1", std::to_string(FreePort())});
  EXPECT_TRUE(absl::IsUnavailable(driver.Decide({{{.client = "ana"}}}).error));
  EXPECT_TRUE(BecomesUnready(driver));
  EXPECT_THAT(StatusOf(driver).problem, HasSubstr("read-only replica"));
  redis.Run({"REPLICAOF", "NO", "ONE"});
  EXPECT_EQ(RemainingOnRecovery(driver), 9);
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
