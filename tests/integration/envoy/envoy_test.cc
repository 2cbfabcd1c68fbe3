// A real server, called with bytes that owe nothing to its own .proto files.

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "client/library/connect_errno.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/integration/cli/run_sluice.h"
#include "tests/support/http_client.h"
#include "tests/support/redis.h"
#include "tests/support/server_process.h"

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;
using std::string_literals::operator""s;

// Sliding windows, so that no test meets the end of a window.
constexpr char kRules[] = R"(domain: d
descriptors:
- {key: user, rate_limit: {unit: year, requests_per_unit: 2, algorithm: sliding_window, name: per-user}}
- {key: site, value: all, rate_limit: {unit: year, requests_per_unit: 1000000, algorithm: sliding_window}}
- {key: staff, rate_limit: {unlimited: true}}
)";
constexpr char kShouldRateLimit[] = "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit";
constexpr char kOk[] = "\x08\x01";
constexpr char kOverLimit[] = "\x08\x02";

// A field of fewer than 128 bytes.
std::string Field(int number, const std::string& bytes) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

// A request with one descriptor, which has one entry and then the bytes `more`.
std::string Asking(const std::string& key, const std::string& value, const std::string& more = "") {
  return Field(1, "d") + Field(2, Field(1, Field(1, key) + Field(2, value)) + more);
}

// The reply's bytes on the HTTP listener, or "error CODE: MESSAGE".
std::string CallWithBytes(const ServerProcess& server, const std::string& request,
                          const std::string& method = kShouldRateLimit,
                          const std::string& token = "") {
  client::ProtectConnectErrno();
  grpc::GenericStub stub(
      grpc::CreateChannel(server.http_address(), grpc::InsecureChannelCredentials()));
  grpc::ClientContext context;
  if (!token.empty()) context.AddMetadata("authorization", "Bearer " + token);
  const grpc::Slice sent(request);
  grpc::CompletionQueue queue;
  const auto call = stub.PrepareUnaryCall(&context, method, grpc::ByteBuffer(&sent, 1), &queue);
  call->StartCall();
  grpc::ByteBuffer reply;
  grpc::Status status;
  call->Finish(&reply, &status, &status);
  void* tag = nullptr;
  bool ok = false;
  grpc::Slice received;
  if (queue.Next(&tag, &ok) && status.ok() && reply.DumpToSingleSlice(&received).ok()) {
    return {received.begin(), received.end()};
  }
  return "error " + std::to_string(status.error_code()) + ": " + status.error_message();
}

HttpReply PostJson(HttpConnection& connection, const std::string& key, const std::string& value) {
  return connection.Call("POST /json", {},
                         R"({"domain":"d","descriptors":[{"entries":[{"key":")" + key +
                             R"(","value":")" + value + R"("}]}]})");
}

class Envoy : public ::testing::Test {
 protected:
  Envoy() { dir_.Write("rules/d.yaml", kRules); }

  ServerProcess Start(std::vector<std::string> flags = {}) const {
    flags.insert(flags.end(),
                 {"--envoy-config", dir_.Path("rules"), "--http-listen", "127.0.0.1:0"});
    return ServerProcess(flags);
  }

  TempDir dir_;
  const std::string ana_ = Asking("user", "ana");
};

TEST_F(Envoy, TheReplyIsRightToTheByte) {
  const ServerProcess server = Start();
  const std::string limit = Field(2, "\x08\x02\x10\x06" + Field(3, "per-user"));
  const std::string a_year = Field(4, "\x08\x80\xe7\x84\x0f");
  EXPECT_EQ(CallWithBytes(server, ana_), kOk + Field(2, kOk + limit + "\x18\x01" + a_year));
  EXPECT_EQ(CallWithBytes(server, ana_), kOk + Field(2, kOk + limit + a_year));
  EXPECT_THAT(CallWithBytes(server, ana_), StartsWith(kOverLimit));
  EXPECT_EQ(CallWithBytes(server, Asking("staff", "bo")),
            kOk + Field(2, kOk + "\x18\xff\xff\xff\xff\x0f"s));
  EXPECT_EQ(CallWithBytes(server, Asking("other", "")), kOk + Field(2, kOk));
}

TEST_F(Envoy, TheNewerFieldsWork) {
  const ServerProcess server = Start();
  const std::string look = Asking("user", "ana", "\x1a\x00"s);
  const std::string five = "\x1a\x02\x08\x05";
  EXPECT_THAT(CallWithBytes(server, look), HasSubstr("per-user\x18\x02"));
  EXPECT_THAT(CallWithBytes(server, Asking("user", "ana", five)), StartsWith(kOverLimit));
  EXPECT_THAT(CallWithBytes(server, look), StartsWith(kOverLimit));
  EXPECT_THAT(CallWithBytes(server, Asking("user", "ana", five + "\x20\x01")), StartsWith(kOk));
  EXPECT_THAT(CallWithBytes(server, look), HasSubstr("per-user\x18\x02"));

  const std::string nine_a_week = Field(2, "\x08\x09\x10\x07");
  EXPECT_THAT(CallWithBytes(server, Asking("user", "ana", nine_a_week)),
              HasSubstr(nine_a_week + "\x18\x08"));
}

TEST_F(Envoy, ABadRequestGetsAnErrorThatNamesTheCause) {
  const ServerProcess server = Start();
  EXPECT_THAT(CallWithBytes(server, Field(1, "d")), StartsWith("error 3: descriptors: "));
  EXPECT_THAT(CallWithBytes(server, Asking("user", "ana", Field(2, "\x08\x09"))),
              StartsWith("error 3: descriptors[0].limit.unit: "));
  EXPECT_THAT(CallWithBytes(server, "\xff"), StartsWith("error 3: the message is not a valid"));
  HttpConnection http(server.http_address());
  for (const char* body : {"", "{", "{}", R"({"domain":"d","colour":1})"}) {
    EXPECT_EQ(http.Call("POST /json", {}, body).status, 400) << body;
  }
}

TEST_F(Envoy, JsonSharesTheCountersAndResetForgivesAClient) {
  const ServerProcess server = Start();
  HttpConnection http(server.http_address());
  const HttpReply first = PostJson(http, "user", "ana");
  EXPECT_EQ(first.status, 200);
  EXPECT_EQ(first.body,
            R"({"overallCode":"OK","statuses":[{"code":"OK","currentLimit":{"requestsPerUnit":2,)"
            R"("unit":"YEAR","name":"per-user"},"limitRemaining":1,)"
            R"("durationUntilReset":"31536000s"}]})"
            "\n");
  CallWithBytes(server, ana_);
  EXPECT_EQ(PostJson(http, "user", "ana").status, 429);
  RunSluice(server.address(), {"reset", "--policy", "envoy:d|user", "user=ana"});
  EXPECT_EQ(PostJson(http, "user", "ana").status, 200);
}

TEST_F(Envoy, DecidingNeedsATokenAndHealthDoesNot) {
  const std::string token = "0123456789abcdef0123456789abcdef";
  ServerProcess server = Start({"--token-file", dir_.Write("token", token), "--drain-delay", "1m"});
  HttpConnection http(server.http_address());
  EXPECT_THAT(CallWithBytes(server, ana_), StartsWith("error 16: "));
  EXPECT_EQ(PostJson(http, "user", "ana").status, 401);
  EXPECT_THAT(CallWithBytes(server, ana_, kShouldRateLimit, token), HasSubstr("\x18\x01"));

  const auto health = [&] {
    return CallWithBytes(server, Field(1, "ratelimit"), "/grpc.health.v1.Health/Check");
  };
  EXPECT_EQ(health(), "\x08\x01");
  EXPECT_EQ(http.Call("GET /healthcheck").body, "OK");
  server.process().Signal(SIGTERM);
  EXPECT_TRUE(Eventually([&] { return health() == "\x08\x02"; }));
  EXPECT_EQ(http.Call("GET /healthcheck").status, 500);
}

TEST_F(Envoy, ShadowModeRefusesOnlyInTheStatuses) {
  const ServerProcess server = Start({"--envoy-shadow-mode"});
  const std::string reply = CallWithBytes(server, ana_ + "\x18\x03");
  EXPECT_THAT(reply, StartsWith(kOk));
  EXPECT_THAT(reply.substr(4), StartsWith(kOverLimit));
}

TEST_F(Envoy, RequestsAddNoMetricSeries) {
  const ServerProcess server = Start();
  HttpConnection http(server.http_address());
  const auto series = [&] {
    const std::string text = http.Call("GET /metrics").body;
    return std::count(text.begin(), text.end(), '\n');
  };
  const auto before = series();
  for (char i = 1; i < 50; ++i) {
    const std::string limit = Field(2, {'\x08', i, '\x10', static_cast<char>(i % 7 + 1)});
    EXPECT_THAT(CallWithBytes(server, Asking(std::to_string(i), "v", limit)), StartsWith(kOk));
  }
  EXPECT_EQ(series(), before);
}

TEST_F(Envoy, NoCallFailsAndNoCountIsLostWhileRulesComeAndGo) {
  ServerProcess server = Start();
  std::atomic<bool> reloading = true;
  std::future<int> calls = std::async(std::launch::async, [&] {
    HttpConnection http(server.http_address());
    int count = 0;
    for (; reloading && count < 100'000; ++count) {
      EXPECT_EQ(PostJson(http, "site", "all").status, 200);
      EXPECT_EQ(PostJson(http, "user", std::to_string(count)).status, 200);
    }
    return count;
  });
  HttpConnection http(server.http_address());
  for (int round = 0; round < 10; ++round) {
    const std::string key = round % 2 == 0 ? "member" : "user";
    std::filesystem::rename(
        dir_.Write("next", absl::StrReplaceAll(kRules, {{"key: user", "key: " + key}})),
        dir_.Path("rules/d.yaml"));
    server.process().Signal(SIGHUP);
    EXPECT_TRUE(
        Eventually([&] { return absl::StrContains(PostJson(http, key, "x").body, "YEAR"); }));
  }
  reloading = false;
  const std::string remaining = std::to_string(999'999 - calls.get());
  EXPECT_THAT(PostJson(http, "site", "all").body, HasSubstr("\"limitRemaining\":" + remaining));
}

TEST_F(Envoy, ANewFileIsNoticedAndABadOneKeepsTheOldRules) {
  ServerProcess server = Start({"--envoy-merge-domains"});
  dir_.Write("rules/more.yaml", "domain: d\ndescriptors: [{key: bot, rate_limit: {unit: day}}]");
  const auto refuses_bots = [&] {
    return absl::StartsWith(CallWithBytes(server, Asking("bot", "x")), kOverLimit);
  };
  EXPECT_TRUE(Eventually(refuses_bots));
  dir_.Write("rules/more.yaml", "domain: d\ndescriptors: [{kye: bot}]");
  EXPECT_TRUE(
      Eventually([&] { return absl::StrContains(server.process().err(), "did you mean"); }));
  EXPECT_TRUE(refuses_bots());
}

TEST_F(Envoy, BadRulesOrTheCallersClockStopTheStart) {
  const auto start = [&](const std::string& clock) {
    return RunToEnd({Program("sluiced"), "--listen", "127.0.0.1:0", "--store", "memory", "--clock",
                     clock, "--envoy-config", dir_.Path("rules")});
  };
  EXPECT_THAT(start("caller").err, HasSubstr("--envoy-config needs --clock server"));
  dir_.Write("rules/d.yaml", "domain: d\ndescriptors: 5");
  EXPECT_THAT(start("server").err, HasSubstr("d.yaml:2: descriptors: expected a list"));
}

TEST_F(Envoy, ServersOnRedisShareTheLimitsAndReportItsFailure) {
  RedisServer redis;
  const ServerProcess one = Start({"--store", redis.url(), "--store-timeout", "20s"});
  const ServerProcess two = Start({"--store", redis.url(), "--store-timeout", "20s"});
  for (const ServerProcess* server : {&one, &two}) {
    HttpConnection http(server->http_address());
    ASSERT_TRUE(Eventually([&] { return http.Call("GET /healthcheck").status == 200; }));
    EXPECT_THAT(CallWithBytes(*server, ana_), StartsWith(kOk));
  }
  EXPECT_THAT(CallWithBytes(one, ana_), StartsWith(kOverLimit));
  EXPECT_THAT(CallWithBytes(two, Asking("user", "ana", "\x20\x01")), HasSubstr("\x18\x01"));
  EXPECT_THAT(CallWithBytes(one, Asking("a", "b", Field(2, "\x08\x09\x10\x06"))),
              HasSubstr("\x18\x08"));
  redis.process().Signal(SIGKILL);
  redis.process().Wait();
  EXPECT_THAT(CallWithBytes(one, ana_), StartsWith(kOverLimit));
  EXPECT_THAT(CallWithBytes(one, Asking("user", "bo")), StartsWith("error 14: "));
}

using SlowEnvoy = Envoy;

TEST_F(SlowEnvoy, AClientBuiltFromEnvoysOwnProtoFilesGetsTheRightReplies) {
  const std::string source = SLUICE_SOURCE_DIR "/tests/integration/envoy/client/";
  for (const char* file : {"client.js", "package.json", "package-lock.json"}) {
    dir_.Write(file, Contents(source + file));
  }
  const Finished installed =
      RunToEnd({"npm", "ci", "--prefix", dir_.path(), "--ignore-scripts", "--no-audit"});
  ASSERT_EQ(installed.exit_code, 0) << installed.err;
  const ServerProcess server = Start();
  EXPECT_EQ(Transcript(RunToEnd({"node", dir_.Path("client.js"), server.address()})),
            "0 every reply was as expected\n");
}

}  // namespace
}  // namespace sluice::testing
