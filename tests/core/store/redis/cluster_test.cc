// What only a cluster does: spread keys, split requests, move slots and fail over.

#include <gtest/gtest.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "core/store/redis/client/slots.h"
#include "core/store/redis/key_layout.h"
#include "tests/core/store/redis/rig.h"

namespace sluice::testing {
namespace {

// Sends the same batch over and over until it is stopped, and counts the answers.
class Load {
 public:
  Load(Driver& driver, const std::vector<Call>& calls)
      : thread_([this, &driver, calls](const std::stop_token& stop) {
          while (!stop.stop_requested()) Count(driver.DecideBatch(calls));
        }) {}

  // Waits for a few more batches with no error in them.
  bool Flows() {
    const int before = clean_batches_;
    return Eventually([&] { return clean_batches_ >= before + 3; });
  }
  void Stop() { thread_ = {}; }

  std::atomic<int64_t> allowed = 0;
  std::atomic<int64_t> failed = 0;

 private:
  void Count(const std::vector<Answer>& answers) {
    const int64_t failed_before = failed;
    for (const Answer& answer : answers) {
      allowed += answer.allowed ? 1 : 0;
      failed += answer.error.ok() ? 0 : 1;
    }
    if (failed == failed_before) ++clean_batches_;
  }

  std::atomic<int> clean_batches_ = 0;
  std::jthread thread_;
};

// They must all be in one slot.
void DeleteCounters(const RedisServer& node) {
  std::vector<std::string> command = CounterKeys(node);
  command.insert(command.begin(), "DEL");
  node.Run(command);
}

// Moves the slot of `key` by hand, as redis-cli does, calling `meanwhile` at each stage.
void MoveSlot(RedisServer& from, RedisServer& to, const std::string& key,
              const std::function<void()>& meanwhile) {
  const std::string slot = from.Run({"CLUSTER", "KEYSLOT", key});
  const std::string target = to.Run({"CLUSTER", "MYID"});
  ASSERT_EQ(to.Run({"CLUSTER", "SETSLOT", slot, "IMPORTING", from.Run({"CLUSTER", "MYID"})}), "OK");
  ASSERT_EQ(from.Run({"CLUSTER", "SETSLOT", slot, "MIGRATING", target}), "OK");
  for (std::string next; !(next = from.Run({"CLUSTER", "GETKEYSINSLOT", slot, "1"})).empty();) {
    meanwhile();
    ASSERT_EQ(from.Run({"MIGRATE", "127.0.0.1", std::to_string(to.port()), next, "0", "9000"}),
              "OK");
  }
  meanwhile();
  for (RedisServer* node : {&to, &from}) node->Run({"CLUSTER", "SETSLOT", slot, "NODE", target});
}

TEST(RedisSlots, GroupsAreEvenlySpaced) {
  EXPECT_EQ(redis::SlotOfTag("123456789"), 0x31c3);  // The check value of CRC-16/XMODEM.
  for (size_t group = 0; group < redis::kGroups; ++group) {
    EXPECT_EQ(redis::SlotOfGroup(group) / 64, group);
  }
}

TEST(RedisNodes, ClientsSpreadUnlessTheirPolicyHasAServiceWideLimit) {
  RedisCluster cluster;
  const Crowd crowd(900);
  Driver driver = DriverOn(OnRedisClock(cluster.url()),
                           DefaultPolicy({ClientBucket(1, kDay), ServiceWindow(1000, kDay)}));
  driver.DecideBatch(crowd.Calls());
  RedisServer& home = cluster.node(NodeWithCounters(cluster));
  EXPECT_EQ(CounterKeys(home).size(), 901);

  DeleteCounters(home);
  driver.Reload({{"another", {ClientBucket(1, kDay)}}});
  driver.DecideBatch(crowd.Calls(0, "another"));
  for (size_t i = 0; i < RedisCluster::kPrimaries; ++i) {
    EXPECT_NEAR(static_cast<double>(CounterKeys(cluster.node(i)).size()), 300, 100);
    EXPECT_EQ(cluster.node(i).Statistic("errorstat_MOVED:count="), 0);
  }
}

TEST(RedisNodes, ClientsKeepTheirUsageWhenAServiceWideLimitComesOrGoes) {
  const RedisCluster cluster;
  const Crowd crowd(30);
  const auto alone = DefaultPolicy({ClientBucket(9, kDay)});
  const auto both = DefaultPolicy({ClientBucket(9, kDay), ServiceWindow(1000, kDay)});
  for (const bool gains : {true, false}) {
    RedisOptions options = OnRedisClock(cluster.url());
    options.prefix = gains ? "gains:" : "loses:";
    Driver old_server = DriverOn(options, gains ? alone : both);
    old_server.DecideBatch(crowd.Calls());
    Driver new_server = DriverOn(options, gains ? both : alone);
    new_server.DecideBatch(crowd.Calls());
    EXPECT_EQ(TotalUsed(new_server, crowd.Calls()), 60);
    EXPECT_EQ(TotalUsed(old_server, crowd.Calls()), 60);
  }
}

TEST(RedisNodes, SlotsMoveUnderLoadWithNoCountLostAndNoCallFailed) {
  RedisCluster cluster;
  constexpr int64_t kBurst = 30'000;
  const Crowd crowd(20);
  const std::vector<Call> calls = crowd.Calls();
  for (const bool service_wide : {true, false}) {
    std::vector<LimitSpec> limits = {ClientBucket(kBurst, kDay)};
    if (service_wide) limits.push_back(ServiceWindow(100 * kBurst, kDay));
    Driver driver = DriverOn(OnRedisClock(cluster.url()), DefaultPolicy(limits));
    Load load(driver, calls);
    ASSERT_TRUE(load.Flows());
    const size_t from = NodeWithCounters(cluster);
    // A request with two keys has to wait while they are on different nodes. One with one goes on.
    MoveSlot(cluster.node(from), cluster.node((from + 1) % 3), CounterKeys(cluster.node(from))[0],
             [&] { EXPECT_TRUE(service_wide || load.Flows()); });
    ASSERT_TRUE(load.Flows());
    load.Stop();
    EXPECT_EQ(load.failed, 0);
    EXPECT_EQ(TotalUsed(driver, calls), load.allowed);
    EXPECT_GT(cluster.node(from).Statistic("errorstat_ASK:count="), 0);
    if (service_wide) DeleteCounters(cluster.node((from + 1) % 3));
  }
}

TEST(RedisNodes, ReplicaTakesOverFromTheSeedNodeUnderLoad) {
  RedisCluster cluster({"--cluster-node-timeout", "1000"});
  RedisServer& replica = cluster.AddReplicaOf(0);
  const Crowd crowd(60);
  const std::vector<Call> calls = crowd.Calls();
  Driver driver = DriverOn(
      OnRedisClock(cluster.url()),
      {{kDefaultPolicy, {{"l", Bucket(800'000, kHour)}}}, {"once", {{"l", Bucket(1, kDay)}}}});
  std::vector<Call> once = calls;
  for (Call& call : once) call.charges[0].policy = "once";
  driver.DecideBatch(once);
  ASSERT_TRUE(Eventually(
      [&] { return CounterKeys(replica).size() == CounterKeys(cluster.node(0)).size(); }));

  Load load(driver, calls);
  ASSERT_TRUE(load.Flows());
  cluster.node(0).process().Signal(SIGKILL);
  ASSERT_TRUE(Eventually([&] { return replica.Run({"ROLE"}).starts_with("master"); }));
  EXPECT_TRUE(load.Flows());
  EXPECT_TRUE(Eventually([&] { return driver.limiter().store().status().ready; }));
  load.Stop();
  EXPECT_GT(load.failed, 0);
  EXPECT_LE(TotalUsed(driver, calls), load.allowed + load.failed);
  for (const Answer& answer : driver.DecideBatch(once)) EXPECT_EQ(answer.limit, "l") << answer;
}

}  // namespace
}  // namespace sluice::testing
