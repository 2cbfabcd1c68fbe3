// A real server that finds its Redis through real Sentinels.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "tests/integration/redis/client_of.h"
#include "tests/support/redis.h"

namespace sluice::testing {
namespace {

class Sentinel : public ::testing::Test {
 protected:
  static ServerProcess Start(const std::string& url,
                             const std::string& password = "sentinel-word") {
    return ServerProcess(
        {"--store", url, "--burst", "30000", "--refill-every", "1d"},
        {"SLUICE_STORE_PASSWORD=redis-word", "SLUICE_STORE_SENTINEL_PASSWORD=" + password});
  }

  // Has a client use all it may, fails the primary over under load, and sees that the client is
  // still refused by the new one.
  void ExpectToFollow(const std::function<void()>& failover) {
    const ServerProcess server = Start(redis_.url());
    Client client = ClientOf(server);
    ASSERT_TRUE(Eventually([&] { return client.Allow({.client = "ana", .cost = 30'000}).ok(); }));
    ASSERT_TRUE(Eventually([&] { return redis_.node(1).Run({"DBSIZE"}) == "2"; }));
    const std::jthread load([&](const std::stop_token& stop) {
      for (int i = 0; !stop.stop_requested(); ++i)
        client.Allow({.client = std::to_string(i)}).IgnoreError();
    });
    failover();
    EXPECT_TRUE(Eventually([&] { return redis_.node(1).Statistic("cmdstat_mget:calls=") > 100; }));
    EXPECT_TRUE(Eventually([&] {
      const auto decision = client.RetryAfter({.client = "ana"});
      return decision.ok() && !decision->degraded && decision->limit == "client";
    }));
  }

  RedisSentinels redis_;
};

TEST_F(Sentinel, FollowsWhenThePrimaryAndASentinelDie) {
  ExpectToFollow([&] {
    redis_.sentinel(0).process().Signal(SIGKILL);
    redis_.node(0).process().Signal(SIGKILL);
  });
}

TEST_F(Sentinel, FollowsWhenThePrimaryHangs) {
  ExpectToFollow([&] { redis_.node(0).process().Signal(SIGSTOP); });
}

TEST_F(Sentinel, FollowsAPlannedFailover) {
  ExpectToFollow([&] {
    EXPECT_TRUE(Eventually([&] {
      return redis_.sentinel(1).Run({"SENTINEL", "FAILOVER", "main"}) == "OK";
    }));
  });
}

TEST_F(Sentinel, SaysWhatIsWrongAndOutlivesThemAll) {
  const auto problem = [](const ServerProcess& server) {
    return ClientOf(server).GetStatus()->store().problem();
  };
  const std::string node = "127.0.0.1:" + std::to_string(redis_.node(0).port());
  EXPECT_THAT(problem(Start(redis_.url("mian"))),
              ::testing::HasSubstr("no primary named \"mian\""));
  EXPECT_THAT(problem(Start(redis_.url(), "redis-word")),
              ::testing::HasSubstr("refused the password"));
  EXPECT_THAT(problem(Start("redis+sentinel://" + node + "/main", "redis-word")),
              ::testing::HasSubstr("not a Sentinel"));

  ServerProcess server = Start(redis_.url());
  for (size_t i = 0; i < 3; ++i) redis_.sentinel(i).process().Signal(SIGKILL);
  EXPECT_TRUE(
      Eventually([&] { return server.process().err().find("no Sentinel") != std::string::npos; }));
  EXPECT_TRUE(Eventually([&] { return ClientOf(server).Allow({.client = "ana"}).ok(); }));
}

}  // namespace
}  // namespace sluice::testing
