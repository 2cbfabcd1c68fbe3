// Callers that would take all the server's memory, beside one that behaves.

#include <sys/resource.h>

#include <atomic>
#include <deque>
#include <thread>

#include "tests/integration/grpc/stubs.h"
#include "tests/support/http2_client.h"

namespace sluice::testing {
namespace {

constexpr char kAllow[] = "/sluice.v1.RateLimiter/Allow";
constexpr char kBatchAllow[] = "/sluice.v1.RateLimiter/BatchAllow";

class SlowOverload : public OnBothPorts {
 protected:
  // Runs `misbehave` on each of so many connections, none of which reads its replies.
  void Withstand(int connections, const std::function<void(Http2Client&)>& misbehave) {
    std::atomic<bool> over = false;
    std::thread good_caller([&] {
      const Stubs stubs(AddressOf(server_), "sesame");
      while (!over) ASSERT_EQ(stubs.Allow("client: 'ana'").status.error_message(), "");
    });
    {
      std::deque<Http2Client> clients;
      for (int i = 0; i < connections; ++i)
        misbehave(clients.emplace_back(AddressOf(server_), /*window=*/0));
      for (Http2Client& client : clients) client.Ping();
    }
    over = true;
    good_caller.join();
    // The scrape itself takes a little.
    EXPECT_TRUE(Eventually([&] { return Metric(server_, "sluice_call_memory_bytes") < 1000; }));
    // The bound that docs/operations.md gives.
    const int64_t peak = PeakResidentBytes(server_.process().pid());
    RecordProperty("peak_mib", static_cast<int>(peak >> 20));
    EXPECT_LT(peak, (int64_t{64 + 2 * 128} << 20) + connections * (int64_t{64} << 10));
  }

  // As many as a connection may have open.
  static int Streams() { return HasStreams() ? 1020 : 256; }
  static void OpenAndSendNothing(Http2Client& client, const http2::Fields& more, int streams) {
    std::string headers;
    for (int i = 0; i < streams; ++i) headers += client.Headers(http2::GrpcFields(kAllow, more));
    client.Send(headers);
  }

  const TempDir folder_;
  const http2::Fields token_ = {{"authorization", "Bearer sesame"}};
  ServerProcess server_ = Start(
      {"--token-file", folder_.Write("tokens", "sesame"), "--threads", "2", "--store", "memory"});
};
SLUICE_TEST_BOTH_PORTS(SlowOverload);

TEST_P(SlowOverload, CallsWithNoTokenAreRefusedOnTheirHeaders) {
  Withstand(60, [](Http2Client& client) { OpenAndSendNothing(client, {}, Streams()); });
  EXPECT_EQ(Metric(server_, R"(sluice_rejected_calls_total{cause="unauthenticated"})"),
            60 * Streams());
}

TEST_P(SlowOverload, CallsThatSendNoMessageGiveWay) {
  Withstand(HasStreams() ? 60 : 1000,
            [&](Http2Client& client) { OpenAndSendNothing(client, token_, Streams()); });
}

TEST_P(SlowOverload, AllTheConnectionsMayMisbehave) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  Withstand(9000, [&](Http2Client& client) { OpenAndSendNothing(client, token_, 20); });
}

TEST_P(SlowOverload, RepliesThatNobodyReadsGiveWay) {
  v1::BatchAllowRequest batch;
  for (int i = 0; i < 1500; ++i)
    *batch.add_requests() = Parse<v1::AllowRequest>("client: 'b' detail: true");
  Withstand(40, [&](Http2Client& client) {
    for (int i = 0; i < 200; ++i)
      client.Send(client.Call(kBatchAllow, batch.SerializeAsString(), token_));
  });
}

TEST_P(SlowOverload, HugeListsLeaveNothingBehind) {
  std::string json = R"({"also": [{})";
  while (json.size() < 4'000'000) json += ",{}";
  std::string wire;
  while (wire.size() < 4'000'000) wire.append("\x2a", 2);
  std::deque<HttpConnection> kept;
  Withstand(50, [&](Http2Client& /*client*/) {
    EXPECT_EQ(Stubs(AddressOf(server_), "sesame").Raw(kAllow, wire).error_code(),
              grpc::INVALID_ARGUMENT);
    EXPECT_EQ(kept.emplace_back(server_.http_address())
                  .Call("POST /v1/allow", {"Authorization: Bearer sesame"}, json + "]}")
                  .status,
              400);
  });
}

}  // namespace
}  // namespace sluice::testing
