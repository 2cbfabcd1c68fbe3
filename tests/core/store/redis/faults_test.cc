// Two limiters on a cluster whose connections and primaries fail at random. Whatever their callers
// were told must be what the counters say afterwards.

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <deque>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/core/store/redis/rig.h"
#include "tests/support/fault_proxy.h"

namespace sluice::testing {
namespace {

using std::chrono::milliseconds;

constexpr int kTenantLimit = 20;
constexpr absl::string_view kTenantPolicies[] = {"bucket", "sliding", "fixed"};

std::vector<PolicySpec> FaultPolicies() {
  return {{kDefaultPolicy, {{"user", Fixed(5, kDay)}}},
          {"bucket", {{"tenant", Bucket(kTenantLimit, kDay)}}},
          {"sliding", {{"tenant", Sliding(kTenantLimit, kDay)}}},
          {"fixed", {{"tenant", Fixed(kTenantLimit, kDay)}}}};
}

// A user that is never seen again, of a tenant that many are racing to fill.
struct Attempt {
  Charge TenantCharge() const { return {kTenantPolicies[tenant_number % 3], tenant}; }

  std::string user;
  int tenant_number = 0;
  std::string tenant = std::to_string(tenant_number);
  Answer answer;
};

class FaultyCluster {
 public:
  explicit FaultyCluster(uint32_t seed) : random_(seed) {
    for (size_t i = 0; i < 3; ++i) nodes_.push_back(&cluster_.node(i));
    nodes_.push_back(&cluster_.AddReplicaOf(0));
    for (const RedisServer* node : nodes_) {
      const int port = proxies_.emplace_back(node->port(), random_()).port();
      node->Run({"CONFIG", "SET", "cluster-announce-port", std::to_string(port)});
    }
    for (const RedisServer* node : nodes_) {
      for (const FaultProxy& proxy : proxies_) {
        const std::string announced = ":" + std::to_string(proxy.port()) + "@";
        EXPECT_TRUE(Eventually([&] {
          return absl::StrContains(node->Run({"CLUSTER", "NODES"}), announced);
        }));
      }
    }
  }

  std::string url() const { return proxies_[0].url(); }

  void MistreatConnections(double chance) {
    for (FaultProxy& proxy : proxies_) {
      proxy.Set({.stall = chance, .drop = chance / 4, .cut = chance, .late_request = chance});
    }
  }
  int faults_made() const {
    int sum = 0;
    for (const FaultProxy& proxy : proxies_) sum += proxy.faults_made();
    return sum;
  }

  // Round by round it pauses a primary, fills one, and has the replica take over with all its data.
  void Mistreat(int round) {
    RedisServer& primary = *nodes_[random_() % 3];
    const milliseconds span(100 + random_() % 500);
    if (round % 3 == 0) {
      primary.process().Signal(SIGSTOP);
      std::this_thread::sleep_for(span);
      primary.process().Signal(SIGCONT);
    } else if (round % 3 == 1) {
      primary.Run({"CONFIG", "SET", "maxmemory", "1"});
      std::this_thread::sleep_for(span);
      primary.Run({"CONFIG", "SET", "maxmemory", "0"});
    } else {
      const RedisServer& replica = *nodes_[3];
      const auto says = [&](const std::string& text) {
        return Eventually([&] {
          return absl::StrContains(replica.Run({"INFO", "replication"}), text);
        });
      };
      EXPECT_TRUE(says("link_status:up"));
      for (size_t i = 0; i < 3; ++i) {
        const std::string id = nodes_[0]->Run({"CLUSTER", "MYID"});
        EXPECT_TRUE(Eventually([&] {
          return absl::StrContains(nodes_[i]->Run({"CLUSTER", "NODES"}), "slave " + id);
        }));
      }
      EXPECT_EQ(replica.Run({"CLUSTER", "FAILOVER"}), "OK");
      EXPECT_TRUE(says("role:master"));
      std::swap(nodes_[0], nodes_[3]);
    }
    std::this_thread::sleep_for(milliseconds(200));
  }

 private:
  std::mt19937 random_;
  RedisCluster cluster_;
  std::vector<RedisServer*> nodes_;  // The replica is last.
  std::deque<FaultProxy> proxies_;
};

void MakeAttempts(Driver& driver, uint32_t seed, std::atomic<int>& made,
                  const std::stop_token& stop, std::deque<Attempt>& attempts) {
  std::mt19937 random(seed);
  while (!stop.stop_requested()) {
    std::vector<Call> calls(1 + random() % 8);
    for (Call& call : calls) {
      const int number = made++;
      const Attempt& attempt = attempts.emplace_back(Attempt{
          std::to_string(number), number / (2 * kTenantLimit) + static_cast<int>(random() % 2)});
      call.charges = {{"", attempt.user}, attempt.TenantCharge()};
    }
    const std::vector<Answer> answers = driver.DecideBatch(calls);
    for (size_t i = 0; i < calls.size(); ++i)
      attempts[attempts.size() - calls.size() + i].answer = answers[i];
    std::this_thread::sleep_for(milliseconds(2));
  }
}

// Empty if the counters agree with the answers, and with each other.
std::string Discrepancy(Driver& auditor, const std::vector<const Attempt*>& attempts) {
  std::vector<Call> users;
  users.reserve(attempts.size());
  for (const Attempt* attempt : attempts) users.push_back({{{"", attempt->user}}});
  const std::vector<int64_t> used = UsedBy(auditor, users);
  std::map<int, std::pair<Call, int64_t>> tenants;  // With what their users have used.
  for (size_t i = 0; i < attempts.size(); ++i) {
    const Answer& answer = attempts[i]->answer;
    const bool is_known = answer.error.ok() && !answer.degraded;
    if (used[i] < 0 || used[i] > 1 || (is_known && used[i] != (answer.allowed ? 1 : 0))) {
      return absl::StrCat("user ", attempts[i]->user, " has used ", used[i], " after ",
                          ::testing::PrintToString(answer));
    }
    auto& [call, sum] = tenants[attempts[i]->tenant_number];
    call.charges = {attempts[i]->TenantCharge()};
    sum += used[i];
  }
  for (const auto& [number, tenant] : tenants) {
    const int64_t own = TotalUsed(auditor, {tenant.first});
    if (own == tenant.second && own <= kTenantLimit) continue;
    return absl::StrCat("tenant ", number, " has used ", own, ", and its users ", tenant.second);
  }
  return "";
}

void PlayWithFaults(uint32_t seed, int rounds) {
  SCOPED_TRACE(::testing::Message() << "seed " << seed);
  FaultyCluster cluster(seed);
  RedisOptions options = OnRedisClock(cluster.url());
  options.timeout = 150 * kMillisecond;
  Driver servers[] = {DriverOn(options, FaultPolicies()), DriverOn(options, FaultPolicies())};

  std::vector<std::deque<Attempt>> attempts(6);
  std::atomic<int> made = 0;
  {
    std::vector<std::jthread> callers;
    for (uint32_t i = 0; i < attempts.size(); ++i) {
      callers.emplace_back([&, i](const std::stop_token& stop) {
        MakeAttempts(servers[i % 2], seed + i, made, stop, attempts[i]);
      });
    }
    cluster.MistreatConnections(0.001);
    for (int round = 0; round < rounds; ++round) cluster.Mistreat(round);
    EXPECT_TRUE(Eventually([&] { return cluster.faults_made() >= 5 * rounds; }));
  }
  cluster.MistreatConnections(0);

  std::vector<const Attempt*> all;
  std::map<std::string, int> outcomes;
  for (const std::deque<Attempt>& ones : attempts) {
    for (const Attempt& attempt : ones) {
      all.push_back(&attempt);
      ++outcomes[!attempt.answer.error.ok() ? "failed"
                 : attempt.answer.allowed   ? "allowed"
                                            : "refused"];
      ASSERT_TRUE(attempt.answer.error.ok() || absl::IsUnavailable(attempt.answer.error))
          << attempt.answer;
    }
  }
  EXPECT_EQ(outcomes.size(), 3) << ::testing::PrintToString(outcomes);
  Driver auditor = DriverOn(OnRedisClock(cluster.url()), FaultPolicies());
  std::string discrepancy;
  Eventually([&] { return (discrepancy = Discrepancy(auditor, all)).empty(); });
  EXPECT_EQ(discrepancy, "") << ::testing::PrintToString(outcomes);
}

TEST(RedisFaults, CountersAgreeWithWhatCallersWereTold) { PlayWithFaults(1, 3); }

TEST(SlowRedisFaults, CountersAgreeWithWhatCallersWereTold) {
  // A cluster will not fail the same primary over twice in half a minute.
  for (uint32_t seed = 10; seed <= 30; seed += 10) PlayWithFaults(seed, 8);
}

}  // namespace
}  // namespace sluice::testing
