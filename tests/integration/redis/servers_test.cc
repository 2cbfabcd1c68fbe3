// Real servers that share a real Redis.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sluice/client.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <deque>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "tests/integration/grpc/stubs.h"
#include "tests/integration/redis/client_of.h"
#include "tests/support/http_client.h"
#include "tests/support/redis.h"
#include "tests/support/server_process.h"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// Four threads for each of three servers make 6,000 calls for 20 clients. Returns how many pass.
int PassesInARace(const std::string& url, std::vector<std::string> flags) {
  flags.insert(flags.end(), {"--store", url, "--store-timeout", "20s"});
  std::deque<ServerProcess> servers;
  std::deque<Client> clients;
  for (int i = 0; i < 3; ++i) clients.push_back(ClientOf(servers.emplace_back(flags)));
  std::atomic<int> passed = 0;
  std::vector<std::jthread> threads;
  for (size_t n = 0; n < 12; ++n) {
    threads.emplace_back([&passed, &client = clients[n % 3]] {
      for (int i = 0; i < 500; ++i) {
        const auto decision = client.Allow({.client = "{" + std::to_string(i % 20) + "}"});
        ASSERT_TRUE(decision.ok()) << decision.status();
        passed += decision->allowed ? 1 : 0;
      }
    });
  }
  threads.clear();
  return passed;
}

void ExpectExactLimits(const std::string& url) {
  EXPECT_EQ(PassesInARace(url, {"--burst", "200", "--refill-every", "1d", "--global-limit", "2500",
                                "--window", "1d"}),
            2500);
  EXPECT_EQ(PassesInARace(url, {"--burst", "111", "--refill-every", "1d", "--store-prefix", "b:"}),
            20 * 111);
}

TEST(RedisServers, ThreeRacingAdmitExactlyTheLimit) { ExpectExactLimits(RedisServer().url()); }

TEST(RedisServers, ThreeRacingOnAClusterAdmitExactlyTheLimit) {
  ExpectExactLimits(RedisCluster().url());
}

TEST(RedisServers, StartsWithoutRedisAliveAndThenBecomesReady) {
  const int port = FreePort();
  ServerProcess server(
      {"--store", "redis://127.0.0.1:" + std::to_string(port), "--http-listen", "127.0.0.1:0"});
  HttpConnection http(server.http_address());
  EXPECT_EQ(http.Call("GET /healthz").status, 200);
  EXPECT_EQ(http.Call("GET /readyz").status, 503);
  EXPECT_TRUE(absl::IsUnavailable(ClientOf(server).Allow({.client = "ana"}).status()));

  const RedisServer redis({}, port);
  EXPECT_TRUE(Eventually([&] { return http.Call("GET /readyz").status == 200; }));
  EXPECT_TRUE(Eventually([&] { return ClientOf(server).Allow({.client = "ana"}).ok(); }));
}

TEST(RedisServers, SilentRedisGivesDegradedAnswersAndStillLetsTheServerStop) {
  RedisServer redis;
  const TempDir files;
  const std::string config = files.Write("policies.yaml", R"(
policies:
  default: {limits: {l: {algorithm: gcra, burst: 9, refill_every: 1d}}}
  open: {on_store_error: allow, limits: {l: {algorithm: gcra, burst: 9, refill_every: 1d}}}
  closed: {on_store_error: refuse, limits: {l: {algorithm: gcra, burst: 9, refill_every: 1d}}}
)");
  ServerProcess server(
      {"--store", redis.url(), "--config", config, "--http-listen", "127.0.0.1:0"});
  Client client = ClientOf(server);
  redis.process().Signal(SIGSTOP);
  EXPECT_THAT(client.Allow({.client = "ana"}).status().ToString(),
              AllOf(HasSubstr("UNAVAILABLE"), HasSubstr("no answer in")));
  HttpConnection http(server.http_address());
  for (const auto& [policy, status] : {std::pair{"open", 200}, {"closed", 429}}) {
    const auto decision = client.Allow({.client = "ana", .policy = policy});
    ASSERT_TRUE(decision.ok()) << decision.status();
    EXPECT_TRUE(decision->degraded);
    EXPECT_EQ(decision->allowed, status == 200);
    EXPECT_EQ(http.Call(std::string("GET /v1/gate/") + policy, {"X-Forwarded-For: ::1"}).status,
              status);
  }
  EXPECT_TRUE(Eventually([&] { return !client.GetStatus()->store().ready(); }));
  EXPECT_EQ(http.Call("GET /readyz").status, 200);
  server.process().Signal(SIGTERM);
  EXPECT_EQ(server.process().Wait(), 0);
}

TEST(RedisServers, CallsThatAreGivenUpWhileRedisPausesAreNotCharged) {
  RedisServer redis;
  const ServerProcess server({"--store", redis.url(), "--store-timeout", "30s", "--burst", "1000",
                              "--refill-every", "1d", "--http-listen", "127.0.0.1:0"});
  for (const std::string& address : {server.address(), server.http_address()}) {
    const Stubs stubs(address);
    ASSERT_EQ(stubs.RetryAfter("client: 'ana'").code(), grpc::OK);
    redis.process().Signal(SIGSTOP);
    for (int i = 0; i < 10; ++i) {
      grpc::ClientContext context;
      const std::jthread canceller([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        context.TryCancel();
      });
      v1::AllowResponse response;
      const auto request = Parse<v1::AllowRequest>("client: '" + address + "'");
      ASSERT_EQ(stubs.limiter->Allow(&context, request, &response).error_code(), grpc::CANCELLED);
    }
    ASSERT_TRUE(
        stubs.admin
            ->GetStatus(stubs.Context().get(), {}, std::make_unique<v1::GetStatusResponse>().get())
            .ok());
    redis.process().Signal(SIGCONT);
    EXPECT_GE(stubs.RetryAfter("client: '" + address + "'")->remaining(), 998);
  }
}

// The first address refuses, and the only one that works is IPv6's.
TEST(SlowRedisServers, TriesEveryAddressOfAName) {
  const RedisServer redis({"--bind", "::1"});
  const TempDir files;
  const std::string hosts = files.Write("hosts", "127.0.0.2 cache\n127.0.0.3 cache\n::1 cache\n");
  const std::string gai = files.Write("gai.conf", "precedence ::ffff:0:0/96 100\n");
  const Process server({"unshare", "--map-root-user", "--mount", "sh", "-c",
                        R"(mount --bind "$1" /etc/hosts && mount --bind "$2" /etc/gai.conf &&
                           exec "$3" --listen 127.0.0.1:0 --store "$4")",
                        "sh", hosts, gai, Program("sluiced"),
                        "redis://cache:" + std::to_string(redis.port())});
  EXPECT_TRUE(Eventually([&] {
    return redis.Run({"-h", "::1", "DBSIZE"}) == "1";
  })) << server.err();
}

TEST(RedisServers, PasswordComesFromAFileOrTheEnvironmentAndIsNeverShown) {
  const RedisServer redis({"--requirepass", "hunter 2"});
  const TempDir files;
  const std::string file = files.Write("password", "\xEF\xBB\xBFhunter 2\r\n\r\n");
  const std::string host = "127.0.0.1:" + std::to_string(redis.port());
  const auto problem = [](const std::vector<std::string>& flags, const std::string& variable) {
    ServerProcess server(flags, {variable, "SLUICE_LOG_LEVEL=debug"});
    const v1::GetStatusResponse status = *ClientOf(server).GetStatus();
    EXPECT_THAT(server.process().out() + server.process().err() + status.SerializeAsString(),
                Not(HasSubstr("hunter")));
    return status.store().problem();
  };
  EXPECT_EQ(problem({"--store-password-file", file}, "SLUICE_STORE=" + redis.url()), "");
  EXPECT_EQ(problem({"--store", redis.url()}, "SLUICE_STORE_PASSWORD=hunter 2"), "");
  EXPECT_EQ(problem({}, "SLUICE_STORE=redis://default:hunter%202@" + host), "");
  EXPECT_THAT(problem({}, "SLUICE_STORE=redis://:hunter3@" + host), HasSubstr("WRONGPASS"));
}

TEST(RedisServers, WarnsOfARedisThatEvicts) {
  for (const std::string policy : {"allkeys-lru", "volatile-ttl", "noeviction"}) {
    const RedisServer redis({"--maxmemory-policy", policy});
    ServerProcess server({"--store", redis.url(), "--store-timeout", "20s"});
    ASSERT_TRUE(ClientOf(server).Allow({.client = "ana"}).ok());
    EXPECT_EQ(server.process().err().find("maxmemory-policy") != std::string::npos,
              policy != "noeviction");
  }
}

TEST(RedisServers, BadFlagsStopTheStartAndSayWhy) {
  const TempDir files;
  const std::string host = "127.0.0.1:" + std::to_string(FreePort());
  const std::string url = "redis://" + host;
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"--store", host}, "starts with redis://"},
      {{"--store", "redis://:hunter2@" + host + "/x"}, "database"},
      {{"--store", "redis://hunter2@" + host}, "no password"},
      {{"--store", "memory", "--store-timeout", "1s"}, "--store-timeout needs --store redis://"},
      {{"--store", url, "--store-timeout", "0"}, "--store-timeout"},
      {{"--store", url, "--store-sentinel-password-file", files.Write("one", "hunter2")},
       "redis+sentinel://"},
      {{"--store", url, "--store-prefix", "{a}"}, "braces"},
      {{"--store", url, "--store-password-file", files.Write("two", "hunter2\nb\n")}, "one line"},
      {{"--store", url, "--store-password-file", files.Write("none", "\n")}, "one line"},
  };
  for (const auto& [flags, cause] : cases) {
    std::vector<std::string> command = {Program("sluiced"), "--listen", "127.0.0.1:0"};
    command.insert(command.end(), flags.begin(), flags.end());
    const Finished finished = RunToEnd(command);
    EXPECT_NE(finished.exit_code, 0);
    EXPECT_THAT(finished.err, AllOf(HasSubstr(cause), Not(HasSubstr("hunter2"))));
  }
}

}  // namespace
}  // namespace sluice::testing
