// Requests whose counters are in several slots of a cluster.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <future>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/store/memory/memory_store.h"
#include "tests/core/store/redis/rig.h"

namespace sluice::testing {
namespace {

std::vector<PolicySpec> UsersAndTenants(const Settings& user, const Settings& tenant) {
  return {{kDefaultPolicy, {{"user", user}}}, {"tenant", {{"tenant", tenant}}}};
}

std::vector<Call> OfTenant(std::vector<Call> calls, absl::string_view tenant = "acme") {
  for (Call& call : calls) call.charges.push_back({"tenant", tenant});
  return calls;
}

// Each batch goes on a thread of its own, so they all look before most are charged.
std::vector<std::vector<Answer>> Race(Driver& driver,
                                      const std::vector<std::vector<Call>>& batches) {
  std::vector<std::future<std::vector<Answer>>> racers;
  racers.reserve(batches.size());
  for (const std::vector<Call>& calls : batches) {
    racers.push_back(std::async(std::launch::async, [&] { return driver.DecideBatch(calls); }));
  }
  std::vector<std::vector<Answer>> answers;
  answers.reserve(batches.size());
  for (auto& racer : racers) answers.push_back(racer.get());
  return answers;
}

TEST(RedisSplit, RefusalsInARaceOfLargeBatchesLeaveNothingCharged) {
  RedisCluster cluster;
  const Crowd crowd(2 * kMaxBatch);
  const std::vector<Call> users = crowd.Calls();
  for (const Settings& settings :
       {BucketAtRate(9, 7, kDay), Sliding(9, kDay), Fixed(9, kDay), Exponential(9, kDay)}) {
    RedisOptions options = PatientOptions(cluster.url());
    options.prefix = std::to_string(static_cast<int>(settings.algorithm));
    Driver driver = DriverOn(options, UsersAndTenants(settings, Fixed(1000, kDay)));
    std::vector<std::vector<Call>> batches(4);
    for (size_t i = 0; i < users.size(); ++i) batches[i % 4].push_back(OfTenant({users[i]})[0]);
    const std::vector<std::vector<Answer>> answers = Race(driver, batches);
    int allowed = 0;
    for (size_t i = 0; i < 4; ++i) {
      const std::vector<int64_t> used = UsedBy(driver, batches[i]);
      for (size_t n = 0; n < used.size(); ++n) {
        ASSERT_EQ(used[n], answers[i][n].allowed ? 1 : 0) << answers[i][n];
        allowed += answers[i][n].allowed ? 1 : 0;
      }
    }
    EXPECT_EQ(allowed, 1000);
    for (size_t i = 0; i < RedisCluster::kPrimaries; ++i) {
      EXPECT_TRUE(Eventually([&] { return cluster.node(i).Run({"KEYS", "*receipt*"}).empty(); }));
    }
  }
}

TEST(RedisSplit, UndoingNeverAdmitsMoreThanOneServerWould) {
  RedisCluster cluster;
  const Crowd tenants(5);
  std::mt19937 random(1);
  for (const Settings& settings : {BucketAtRate(3, 3, 40), Sliding(4, 50), Exponential(4, 50)}) {
    const std::vector<PolicySpec> policies = UsersAndTenants(settings, Sliding(1, 60));
    RedisOptions options = PatientOptions(cluster.url());
    options.prefix = std::to_string(static_cast<int>(settings.algorithm));
    Driver driver = DriverOn(options, policies);
    Driver exact(policies, std::make_unique<MemoryStore>(MemoryOptions{}));
    int allowed = 0;
    for (Micros now = 0; now < 10'000; now += static_cast<Micros>(random() % 60)) {
      std::vector<std::vector<Call>> batches(4);
      for (std::vector<Call>& calls : batches) {
        calls = OfTenant({{{{"", "ana"}}, now}}, tenants.Calls()[random() % 5].charges[0].client);
      }
      const std::vector<std::vector<Answer>> answers = Race(driver, batches);
      for (size_t i = 0; i < batches.size(); ++i) {
        allowed += answers[i][0].allowed ? 1 : 0;
        ASSERT_TRUE(!answers[i][0].allowed || exact.Decide(batches[i][0]).allowed) << batches[i][0];
      }
    }
    EXPECT_GT(allowed, 300);
  }
}

TEST(RedisSplit, FullPrimaryLeavesNoOtherChargeStanding) {
  RedisCluster cluster;
  Driver driver =
      DriverOn(OnRedisClock(cluster.url()), UsersAndTenants(Bucket(1, kDay), Fixed(99, kDay)));
  driver.Decide({{{"tenant", "acme"}}});
  cluster.node(NodeWithCounters(cluster)).Run({"CONFIG", "SET", "maxmemory", "1"});
  const Crowd crowd(30);
  for (const Call& call : OfTenant(crowd.Calls())) {
    EXPECT_THAT(driver.Decide(call).error.ToString(), ::testing::HasSubstr("OOM"));
  }
  EXPECT_EQ(TotalUsed(driver, crowd.Calls()), 0);
}

TEST(RedisSplit, RefundAcrossSlotsIsWholeOrNone) {
  RedisCluster cluster;
  const auto set_max_memory = [&](const std::string& bytes) {
    cluster.node(1).Run({"CONFIG", "SET", "maxmemory", bytes});
  };
  const Crowd crowd(30);
  for (const Settings& settings :
       {Bucket(9, kDay), Sliding(9, kDay), Fixed(9, kDay), Exponential(9, kDay)}) {
    RedisOptions options = PatientOptions(cluster.url());
    options.prefix = std::to_string(static_cast<int>(settings.algorithm));
    Driver driver = DriverOn(options, UsersAndTenants(settings, Fixed(9000, kDay)));
    int failed = 0;
    for (Call call : crowd.Calls()) {
      const std::string tenant = absl::StrCat("tenant of ", call.charges[0].client);
      call.charges = {{"", call.charges[0].client, 2}, {"tenant", tenant, 9000}};
      ASSERT_TRUE(driver.Decide(call).allowed);
      call.action = Action::kAdjust;
      for (Charge& charge : call.charges) charge.cost = -1000;
      set_max_memory("1");
      const bool is_refunded = driver.Decide(call).error.ok();
      set_max_memory("0");
      failed += is_refunded ? 0 : 1;
      for (Charge& charge : call.charges) charge.cost = 0;
      EXPECT_EQ(UsedBy(driver, {{{call.charges[0]}}, {{call.charges[1]}}}),
                (is_refunded ? std::vector<int64_t>{0, 8000} : std::vector<int64_t>{2, 9000}));
    }
    EXPECT_GT(failed, 0);
  }
}

TEST(RedisSplit, ChargeThatFillsItsPrimaryIsStillUndone) {
  RedisCluster cluster;
  Driver driver =
      DriverOn(OnRedisClock(cluster.url()), UsersAndTenants(Fixed(1, kDay), Fixed(9999, kDay)));
  driver.Decide({{{"tenant", "acme"}}});
  const size_t full = NodeWithCounters(cluster);
  const Crowd crowd(2000);
  std::vector<Call> calls = OfTenant(crowd.Calls());
  const auto set_room = [&](size_t node, double bytes) {
    const double limit = cluster.node(node).Statistic("used_memory:") + bytes;
    cluster.node(node).Run({"CONFIG", "SET", "maxmemory", std::to_string(std::lround(limit))});
  };
  UsedBy(driver, calls);
  set_room(full, -500'000);
  set_room((full + 1) % 3, 60'000);
  driver.DecideBatch(calls);
  EXPECT_GT(cluster.node((full + 1) % 3).Statistic("errorstat_OOM:count="), 0);
  EXPECT_TRUE(Eventually([&] { return TotalUsed(driver, crowd.Calls()) == 0; }));
}

TEST(RedisSplit, RefusalThatAnUndoneChargeCausedIsForgotten) {
  RedisCluster cluster;
  Driver driver =
      DriverOn(OnRedisClock(cluster.url()), UsersAndTenants(Fixed(1, kDay), Fixed(99, kDay)));
  driver.Decide({{{"tenant", "acme"}}});
  const RedisServer& full = cluster.node(NodeWithCounters(cluster));
  const Crowd crowd(10);
  for (const Call& alone : crowd.Calls()) {
    full.Run({"CONFIG", "SET", "maxmemory", "1"});
    ASSERT_FALSE(driver.DecideBatch({OfTenant({alone})[0], alone})[1].allowed);
    full.Run({"CONFIG", "SET", "maxmemory", "0"});
    EXPECT_TRUE(driver.Decide(alone).allowed);
  }
}

TEST(RedisSplit, BatchIsDecidedInOrder) {
  RedisCluster cluster;
  Driver driver =
      DriverOn(OnRedisClock(cluster.url()), UsersAndTenants(Fixed(1, kDay), Fixed(99, kDay)));
  const Crowd crowd(20);
  driver.DecideBatch(crowd.Calls());
  for (const Call& call : OfTenant(crowd.Calls())) {
    const Call refund = {{{"", call.charges[0].client, -1}}, 0, Action::kAdjust};
    const std::vector<Answer> answers = driver.DecideBatch({call, refund, call, call});
    EXPECT_TRUE(!answers[0].allowed && answers[2].allowed && !answers[3].allowed);
  }
  EXPECT_EQ(TotalUsed(driver, {{{{"tenant", "acme"}}}}), 20);
}

TEST(RedisSplit, KnownRefusalStaysOneWhileAnotherPrimaryIsSilent) {
  RedisCluster cluster;
  RedisOptions options = OnRedisClock(cluster.url());
  options.timeout = kSecond;
  std::vector<PolicySpec> policies = UsersAndTenants(Fixed(9, kDay), Fixed(1, kDay));
  for (PolicySpec& policy : policies) policy.on_store_error = OnStoreError::kAllow;
  Driver other = DriverOn(options, policies);
  other.Decide({{{"tenant", "acme"}}});
  Driver driver = DriverOn(options, policies);
  const Crowd crowd(30);
  driver.Decide({{{"", "ana"}, {"tenant", "acme"}}, 0, Action::kPeek});
  cluster.node((NodeWithCounters(cluster) + 1) % 3).process().Signal(SIGSTOP);
  const std::vector<Answer> answers = driver.DecideBatch(OfTenant(crowd.Calls()));
  for (const Answer& answer : answers) EXPECT_EQ(answer.limit, "tenant") << answer;
  EXPECT_TRUE(
      std::any_of(answers.begin(), answers.end(), [](const Answer& one) { return one.degraded; }));
}

}  // namespace
}  // namespace sluice::testing
