#include <chrono>
#include <future>
#include <latch>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sluice/client.h"
#include "tests/client/library/calls.h"
#include "tests/client/library/scripted_server.h"
#include "tests/support/process.h"

namespace sluice::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::SizeIs;
using ::testing::StartsWith;

class Gathering : public ::testing::Test {
 protected:
  // Leaves one call unanswered at the server.
  std::future<Outcome> HoldFirstCall() {
    server_.Hold();
    std::future<Outcome> first = StartAllow(client_, {.client = "first"});
    EXPECT_TRUE(Eventually([&] { return !server_.messages().empty(); }));
    return first;
  }

  ScriptedServer server_;
  Client client_ = ClientOf(server_.address());
};

TEST_F(Gathering, ALoneCallGoesAtOnceInAMessageOfItsOwn) {
  EXPECT_EQ(client_.Allow({.client = "a"})->limit, "a");
  EXPECT_EQ(StartAllow(client_, {.client = "b"}).get()->limit, "b");
  EXPECT_THAT(server_.messages(), ElementsAre(ElementsAre("a"), ElementsAre("b")));
}

TEST_F(Gathering, CallsMadeWhileAMessageIsUnderWayShareTheNextOnesInOrder) {
  HoldFirstCall();
  ScriptedServer::Names names = {"first"};
  std::vector<std::future<Outcome>> calls;
  calls.reserve(250);
  for (int i = 0; i < 250; ++i) {
    calls.push_back(StartAllow(client_, {.client = names.emplace_back(std::to_string(i))}));
  }
  server_.Release();
  for (int i = 0; i < 250; ++i) EXPECT_EQ(calls[i].get()->limit, std::to_string(i));
  EXPECT_EQ(server_.names(), names);
  EXPECT_LE(server_.messages().size(), 3);
}

TEST_F(Gathering, EveryThreadGetsItsOwnAnswers) {
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([this, thread] {
      for (int call = 0; call < 200; ++call) {
        const Client::Request request = {.client = std::to_string(thread * 1000 + call)};
        const Outcome outcome =
            (thread + call) % 3 == 0 ? StartAllow(client_, request).get() : client_.Allow(request);
        EXPECT_EQ(outcome.value().limit, request.client);
      }
    });
  }
  threads.clear();
  EXPECT_THAT(server_.names(), SizeIs(1600));
}

TEST_F(Gathering, MessagesStayWithinTheServersLimits) {
  HoldFirstCall();
  const std::string longest(4096, 'x');
  const Client::Request largest = {
      .client = longest, .policy = longest, .also = {63, {.client = longest, .policy = longest}}};
  std::vector<std::future<Outcome>> calls;
  calls.reserve(10'020);
  for (int i = 0; i < 10'020; ++i) {
    calls.push_back(StartAllow(client_, i < 20 ? largest : Client::Request{.client = "a"}));
  }
  server_.Release();
  // The scripted server, too, takes no message over 4 MiB.
  for (auto& call : calls) ASSERT_EQ(Gist(call.get()), "allowed");
  for (const auto& message : server_.messages()) EXPECT_LE(message.size(), 4096);
}

TEST_F(Gathering, ABadRequestIsNotSentAndHarmsNoOther) {
  const std::vector<std::pair<Client::Request, std::string>> cases = {
      {{.client = std::string(4097, 'x')}, "client: at most 4,096 bytes"},
      {{.client = std::string(5 << 20, 'x')}, "client: at most 4,096 bytes"},
      {{.client = "\xff"}, "client: not valid UTF-8"},
      {{.client = "\xed\xa0\x80"}, "client: not valid UTF-8"},
      {{.client = "a", .policy = "\xc0\x80"}, "policy: not valid UTF-8"},
      {{.client = "a", .cost = -1}, "cost: "},
      {{.client = "a", .also = {{.client = "b"}, {.client = "\xc3"}}}, "also[1].client: "},
      {{.client = "a", .also = {64, {.client = "b"}}}, "also: "},
      {{.client = "a", .time = Client::Time::max()}, "time: "},
      {{.client = "a", .time = Client::Time(-Client::Duration(1))}, "time: "}};
  std::future<Outcome> first = HoldFirstCall();
  for (const auto& [request, message] : cases) {
    EXPECT_THAT(Gist(client_.Allow(request)), StartsWith("INVALID_ARGUMENT: " + message));
  }
  server_.Release();
  EXPECT_EQ(Gist(first.get()), "allowed");
  EXPECT_THAT(server_.names(), ElementsAre("first"));
}

TEST_F(Gathering, ACallPastItsDeadlineIsNeverSent) {
  std::latch ready(1);
  const ScriptedServer server([&](const auto&, auto&, auto&) {
    ready.wait();
    return grpc::Status::OK;
  });
  Client client = ClientOf(server.address());
  std::future<Outcome> patient = StartAllow(client, {.client = "patient"});
  EXPECT_EQ(Gist(client.Allow({.client = "hasty", .timeout = std::chrono::milliseconds(20)})),
            "DEADLINE_EXCEEDED: no answer in time from the server at " + server.address());
  ready.count_down();
  EXPECT_EQ(Gist(patient.get()), "allowed");
  EXPECT_FALSE(client.Allow({.client = "too late", .timeout = Client::Duration(0)}).ok());
  EXPECT_EQ(Gist(client.Allow({.client = "last"})), "allowed");
  EXPECT_THAT(server.names(), ElementsAre("patient", "last"));
}

TEST_F(Gathering, TheAnswerToACallThatGaveUpGoesToNoOther) {
  ASSERT_EQ(Gist(client_.Allow({.client = "first"})), "allowed");
  server_.Hold();
  EXPECT_THAT(Gist(client_.Allow({.client = "hasty", .timeout = std::chrono::milliseconds(50)})),
              StartsWith("DEADLINE_EXCEEDED"));
  std::future<Outcome> next = StartAllow(client_, {.client = "next"});
  server_.Release();
  EXPECT_EQ(next.get()->limit, "next");
}

TEST_F(Gathering, TheQueueIsBounded) {
  client_ = ClientOf(server_.address(), {.max_pending = 2});
  HoldFirstCall();
  std::future<Outcome> second = StartAllow(client_, {.client = "second"});
  EXPECT_THAT(Gist(client_.Allow({.client = "third"})), StartsWith("RESOURCE_EXHAUSTED: 2 calls"));
  server_.Release();
  EXPECT_EQ(Gist(second.get()), "allowed");
  EXPECT_EQ(Gist(client_.Allow({.client = "fourth"})), "allowed");
}

TEST_F(Gathering, ACallbackMayStartACallButNotWaitForOne) {
  std::promise<std::future<Outcome>> inner;
  client_.AllowAsync({.client = "outer"}, [&](const Outcome&) {
    EXPECT_THAT(Gist(client_.Allow({.client = "blocking"})), StartsWith("FAILED_PRECONDITION"));
    inner.set_value(StartAllow(client_, {.client = "inner"}));
  });
  EXPECT_EQ(inner.get_future().get().get()->limit, "inner");
}

TEST_F(Gathering, ABlockingCallerRunsNoOtherCallersCallback) {
  server_.Hold();
  std::jthread blocked([&] { EXPECT_EQ(Gist(client_.Allow({.client = "blocked"})), "allowed"); });
  ASSERT_TRUE(Eventually([&] { return !server_.messages().empty(); }));
  std::promise<std::thread::id> runner;
  client_.AllowAsync({.client = "hasty", .timeout = std::chrono::milliseconds(1)},
                     [&](const Outcome&) { runner.set_value(std::this_thread::get_id()); });
  EXPECT_NE(runner.get_future().get(), blocked.get_id());
  server_.Release();
}

TEST_F(Gathering, DestroyingAClientWaitsForItsCallsAndTakesNoMore) {
  int allowed = 0;
  Client::Callback again;
  std::string last;
  {
    Client client = ClientOf(server_.address());
    again = [&](const Outcome& outcome) {
      last = Gist(outcome);
      if (outcome.ok()) client.AllowAsync({.client = "again"}, again);
    };
    client.AllowAsync({.client = "again"}, again);
    for (int i = 0; i < 100; ++i) {
      client.AllowAsync({.client = "a"}, [&](const Outcome& outcome) { allowed += outcome.ok(); });
    }
  }
  EXPECT_EQ(allowed, 100);
  EXPECT_THAT(last, StartsWith("CANCELLED"));
}

}  // namespace
}  // namespace sluice::testing
