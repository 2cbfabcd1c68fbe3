#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <thread>
#include <utility>

#include "client/library/connection.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sluice/client.h"
#include "tests/client/library/calls.h"
#include "tests/client/library/scripted_server.h"
#include "tests/support/process.h"

namespace sluice::testing {
namespace {

using Names = ScriptedServer::Names;
using When = Client::WhenUnreachable;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string AddressOf(int port) { return "127.0.0.1:" + std::to_string(port); }

// Ends the stream in this way, the first time that it meets the client "trigger".
ScriptedServer::Script OnceAtTrigger(std::function<grpc::Status(grpc::ServerContext&)> end) {
  return [end = std::move(end), fired = std::make_shared<std::atomic<bool>>()](
             const Names& names, grpc::ServerContext& context, auto&) {
    return names == Names{"trigger"} && !fired->exchange(true) ? end(context) : grpc::Status::OK;
  };
}

TEST(Outage, WithNoServerEveryCallFailsAndNamesTheAddress) {
  const std::string address = AddressOf(FreePort());
  Client client = ClientOf(address);
  for (const absl::Status& status :
       {client.Allow({.client = "a"}).status(), StartAllow(client, {.client = "a"}).get().status(),
        client.WaitUntilAllowed({.client = "a"}).status(),
        client.BatchAllow({{.client = "a"}}).status(), client.RetryAfter({.client = "a"}).status(),
        client.Adjust({.client = "a"}).status(), client.Reset("a"), client.GetStatus().status()}) {
    EXPECT_THAT(status.ToString(), AllOf(StartsWith("UNAVAILABLE"), HasSubstr(address)));
  }
}

TEST(Outage, AFallbackDecidesAndKeepsTheError) {
  for (const When when : {When::kAllow, When::kRefuse}) {
    Client client = ClientOf(AddressOf(FreePort()), {.when_unreachable = when});
    for (const Outcome& outcome :
         {client.Allow({.client = "a"}), client.BatchAllow({{.client = "a"}}).value().at(0)}) {
      EXPECT_EQ(outcome.value().allowed, when == When::kAllow);
      EXPECT_EQ(outcome->retry_after, std::chrono::seconds(when == When::kAllow ? 0 : 1));
      EXPECT_TRUE(outcome->degraded);
      EXPECT_TRUE(absl::IsUnavailable(outcome->unreachable));
    }
    EXPECT_THAT(Gist(client.Allow({.client = "\xff"})), StartsWith("INVALID_ARGUMENT"));
  }
}

TEST(Outage, AFallbackCoversASlowServer) {
  ScriptedServer server;
  server.Hold();
  Client client = ClientOf(server.address(), {.when_unreachable = When::kAllow});
  const Outcome outcome = client.Allow({.client = "a", .timeout = std::chrono::milliseconds(20)});
  EXPECT_EQ(Gist(outcome), "allowed");
  EXPECT_TRUE(absl::IsDeadlineExceeded(outcome->unreachable));
}

TEST(Outage, TheFirstCallAfterTheRedialIntervalFindsAServerThatHasCome) {
  const int port = FreePort();
  Client client = ClientOf(AddressOf(port));
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < 20; ++i) ASSERT_FALSE(client.Allow({.client = "lost"}).ok());
    const ScriptedServer server({}, port);
    std::this_thread::sleep_for(client::Connection::kRedialInterval);
    EXPECT_EQ(Gist(client.Allow({.client = "found"})), "allowed");
    EXPECT_THAT(server.names(), ElementsAre("found"));
  }
}

TEST(Outage, ACallInDoubtFailsAndIsNotSentAgain) {
  const ScriptedServer server(OnceAtTrigger(
      [](grpc::ServerContext&) { return grpc::Status(grpc::StatusCode::UNAVAILABLE, "lost"); }));
  Client client = ClientOf(server.address());
  EXPECT_THAT(Gist(client.Allow({.client = "trigger"})), StartsWith("UNAVAILABLE"));
  EXPECT_EQ(Gist(client.Allow({.client = "next"})), "allowed");
  EXPECT_THAT(server.names(), ElementsAre("trigger", "next"));
}

TEST(Outage, CallsThatADrainingServerLeftUndecidedAreSentAgainInOrder) {
  ScriptedServer server(OnceAtTrigger(ScriptedServer::Drain));
  Client client = ClientOf(server.address());
  ASSERT_EQ(Gist(client.Allow({.client = "answered"})), "allowed");
  server.Hold();
  std::future<Outcome> trigger = StartAllow(client, {.client = "trigger"});
  ASSERT_TRUE(Eventually([&] { return server.names().size() == 2; }));
  std::future<Outcome> behind = StartAllow(client, {.client = "behind"});
  server.Release();
  EXPECT_EQ(trigger.get().value().limit, "trigger");
  EXPECT_EQ(behind.get().value().limit, "behind");
  EXPECT_THAT(server.names(), ElementsAre("answered", "trigger", "trigger", "behind"));
}

TEST(Outage, AfterADrainCallsWaitOutStreamsThatAreTurnedAway) {
  std::atomic<int> greetings = 0;
  const ScriptedServer server([&](const Names& names, grpc::ServerContext& context, auto&) {
    if (!names.empty()) return greetings == 1 ? ScriptedServer::Drain(context) : grpc::Status::OK;
    return ++greetings == 2 ? grpc::Status::CANCELLED : grpc::Status::OK;
  });
  EXPECT_EQ(Gist(ClientOf(server.address()).Allow({.client = "a"})), "allowed");
  EXPECT_EQ(greetings, 3);
}

TEST(Outage, AReplyWithTooFewDecisionsDecidesNothing) {
  const ScriptedServer server([](const Names&, auto&, v1::StreamAllowResponse& reply) {
    reply.Clear();
    return grpc::Status::OK;
  });
  Client client = ClientOf(server.address(), {.when_unreachable = When::kAllow});
  EXPECT_THAT(Gist(client.Allow({.client = "a"})), StartsWith("INTERNAL"));
}

TEST(SlowOutage, AConnectionThatFallsSilentIsReplaced) {
  std::promise<void> over;
  const ScriptedServer server(OnceAtTrigger([&](grpc::ServerContext&) {
    over.get_future().wait();
    return grpc::Status::CANCELLED;
  }));
  Client client = ClientOf(server.address());
  ASSERT_EQ(Gist(client.Allow({.client = "first"})), "allowed");
  const auto allowed = [&](const char* name) {
    return client.Allow({.client = name, .timeout = std::chrono::milliseconds(200)}).ok();
  };
  EXPECT_FALSE(allowed("trigger"));
  EXPECT_TRUE(Eventually([&] { return allowed("next"); }));
  over.set_value();
}

TEST(ClientOptions, ABadOneIsNamed) {
  const auto error = [](const Client::Options& options) {
    return Client::Create(options).status().ToString();
  };
  for (const char* server : {"", "localhost", "http://127.0.0.1:1"}) {
    EXPECT_THAT(error({.server = server}), HasSubstr("server: expected HOST:PORT"));
  }
  const std::string server = AddressOf(FreePort());
  EXPECT_THAT(error({.server = server, .token = "two\nlines"}), HasSubstr("token: "));
  EXPECT_THAT(error({.server = server, .tls = Client::Tls{.cert = "x"}}), HasSubstr("tls: "));
  EXPECT_THAT(error({.server = server, .timeout = {}}), HasSubstr("timeout: "));
  EXPECT_THAT(error({.server = server, .max_pending = 0}), HasSubstr("max_pending: "));
}

TEST(Callbacks, OneThatAlwaysTriesAgainNeitherRecursesNorStopsOtherCalls) {
  const ScriptedServer server;
  std::atomic<int> tries = 0;
  Client::Callback again;
  {
    Client client = ClientOf(server.address());
    again = [&](const Outcome& /*error*/) {
      ++tries;
      client.AllowAsync({.client = "\xff"}, again);
    };
    again(absl::UnknownError(""));
    EXPECT_TRUE(Eventually([&] { return tries > 20'000; }));
    EXPECT_EQ(Gist(client.Allow({.client = "ana"})), "allowed");
  }
}

}  // namespace
}  // namespace sluice::testing
