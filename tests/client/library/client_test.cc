#include <atomic>
#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sluice/client.h"
#include "tests/client/library/calls.h"
#include "tests/support/server_process.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using ::testing::HasSubstr;
using ::testing::StartsWith;

Client::Time At(Client::Duration since_1970) { return Client::Time(since_1970); }

// The default policy is a burst of 2 with a token every 10 s, and 100 a minute in all.
class ClientOfServer : public ::testing::Test {
 protected:
  ServerProcess server_{{"--clock", "caller"}};
  Client client_ =
      ClientOf(server_.address(), {.when_unreachable = Client::WhenUnreachable::kAllow});
};

TEST_F(ClientOfServer, AllowsRefusesAndGivesTheExactWait) {
  EXPECT_EQ(client_.Allow({.client = "ana", .time = At(seconds(0))})->remaining, 1);
  EXPECT_EQ(Gist(client_.RetryAfter({.client = "ana", .time = At(seconds(1))})), "allowed");
  EXPECT_EQ(Gist(client_.Allow({.client = "ana", .time = At(seconds(1))})), "allowed");
  const Client::Request third = {.client = "ana", .time = At(Client::Duration(2'000'001))};
  for (const Outcome& outcome : {client_.Allow(third), client_.RetryAfter(third)}) {
    EXPECT_EQ(Gist(outcome), "refused");
    EXPECT_EQ(outcome->retry_after.count(), 7'999'999);
    EXPECT_EQ(outcome->limit, "client");
    EXPECT_FALSE(outcome->degraded);
  }
}

TEST_F(ClientOfServer, CarriesCostAlsoAndDetail) {
  const Outcome outcome = client_.Allow({.client = "ana",
                                         .cost = 0,
                                         .also = {{.client = "bo", .cost = 2}},
                                         .detail = true,
                                         .time = At(seconds(5))});
  ASSERT_EQ(Gist(outcome), "allowed");
  std::vector<std::string> limits;
  for (const Client::Limit& limit : outcome->limits) {
    limits.push_back(absl::StrCat(limit.policy, "/", limit.name, " ", limit.remaining, "/",
                                  limit.capacity, " ", limit.reset_after / seconds(1)));
  }
  EXPECT_THAT(limits, ::testing::IsSupersetOf({"default/client 2/2 0", "default/client 0/2 20",
                                               "default/service 98/100 60"}));
}

TEST_F(ClientOfServer, AFallbackHidesNoInvalidRequest) {
  const Client::Time time = At(seconds(0));
  EXPECT_THAT(Gist(client_.Allow({.time = time})), StartsWith("INVALID_ARGUMENT"));
  EXPECT_THAT(Gist(client_.Allow({.client = "a"})), StartsWith("INVALID_ARGUMENT"));
  EXPECT_THAT(Gist(client_.Allow({.client = "a", .policy = "x", .time = time})),
              StartsWith("NOT_FOUND"));
}

TEST_F(ClientOfServer, DecidesABatchInOrderAndEachOnItsOwn) {
  const Client::Request good = {.client = "ana", .cost = 2, .time = At(seconds(0))};
  std::vector<std::string> gists;
  const auto outcomes =
      client_.BatchAllow({{.client = "\xff"}, good, {.client = "timeless"}, good});
  for (const Outcome& outcome : outcomes.value()) gists.push_back(Gist(outcome));
  EXPECT_THAT(gists,
              ::testing::ElementsAre(HasSubstr("UTF-8"), "allowed", HasSubstr("time"), "refused"));

  EXPECT_EQ(client_.BatchAllow({4096, good}).value().size(), 4096);
  EXPECT_THAT(client_.BatchAllow({4097, good}).status().ToString(), HasSubstr("4,096"));
  EXPECT_THAT(client_.BatchAllow({1025, {.client = std::string(4096, 'x')}}).status().ToString(),
              HasSubstr("4 MiB"));
}

TEST_F(ClientOfServer, AdjustsResetsAndReports) {
  const Client::Request request = {.client = "ana", .time = At(seconds(0))};
  EXPECT_EQ(client_.Adjust({.client = "ana", .amount = 2, .time = request.time}).value(), 0);
  EXPECT_EQ(Gist(client_.Allow(request)), "refused");
  EXPECT_EQ(client_.Reset("ana"), absl::OkStatus());
  EXPECT_EQ(Gist(client_.Allow(request)), "allowed");
  const v1::PolicySummary policy = client_.GetStatus().value().policies(0);
  EXPECT_EQ(policy.allowed(), 1);
  EXPECT_EQ(policy.refused(), 1);
}

TEST_F(ClientOfServer, WaitsOnlyForWhatCanPassInTime) {
  Client::Request request = {.client = "ana", .cost = 3, .time = At(seconds(0))};
  EXPECT_TRUE(client_.WaitUntilAllowed(request)->exceeds_capacity);
  request.cost = 2;
  EXPECT_EQ(Gist(client_.WaitUntilAllowed(request)), "allowed");
  EXPECT_EQ(client_.WaitUntilAllowed(request, seconds(19))->retry_after, seconds(20));

  request.time = At(seconds(20) - milliseconds(50));
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(Gist(client_.WaitUntilAllowed(request)), "allowed");
  EXPECT_GE(std::chrono::steady_clock::now() - start, milliseconds(50));
}

// A large bucket, kept across restarts on one address.
class ClientOfRestartedServer : public ::testing::Test {
 protected:
  void Start() {
    server_.emplace(std::vector<std::string>{"--listen", address_, "--store", state_.path(),
                                             "--burst", "1000000000", "--refill-every", "1s",
                                             "--clock", "caller"});
  }

  int Stop(int signal) {
    server_->process().Signal(signal);
    return server_->process().Wait();
  }

  TempDir state_;
  const std::string address_ = "127.0.0.1:" + std::to_string(FreePort());
  std::optional<ServerProcess> server_;
  Client client_ = ClientOf(address_);
  const Client::Request request_ = {.client = "ana", .time = At(seconds(0))};
};

TEST_F(ClientOfRestartedServer, AnOrderlyRestartUnderLoadFailsNoCallAndChargesEachOnce) {
  Start();
  std::atomic<int64_t> allowed = 0;
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++allowed) ASSERT_EQ(Gist(client_.Allow(request_)), "allowed");
    });
  }
  for (int round = 0; round < 3; ++round) {
    ASSERT_TRUE(Eventually([&, before = allowed.load()] { return allowed > before + 200; }));
    EXPECT_EQ(Stop(SIGTERM), 0);
    Start();
  }
  threads.clear();
  EXPECT_EQ(client_.RetryAfter(request_).value().remaining, 1'000'000'000 - allowed);
}

TEST_F(ClientOfRestartedServer, AnIdleClientsNextCallSucceeds) {
  for (const int signal : {SIGKILL, SIGTERM, SIGKILL}) {
    Start();
    EXPECT_EQ(Gist(client_.Allow(request_)), "allowed") << "before signal " << signal;
    Stop(signal);
  }
}

}  // namespace
}  // namespace sluice::testing
