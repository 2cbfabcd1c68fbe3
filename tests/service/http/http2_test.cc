#include <gmock/gmock.h>

#include <future>
#include <thread>

#include "service/http/stream_limit.h"
#include "tests/service/http/site.h"
#include "tests/support/http2_client.h"
#include "tests/support/process.h"

namespace sluice::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr char kAllow[] = "/sluice.v1.RateLimiter/Allow";
constexpr char kAna[] =
    "\x0a\x03"
    "ana";

// Each client may make 100,000 requests. /held hands its exchange to the test.
class Http2 : public ::testing::Test {
 protected:
  Http2() {
    setup_.policies = OneLimit("algorithm: fixed_window, limit: 100000, window: 1d");
    setup_.more_routes = {{"", "/held", Audience::kAnyone,
                           [this](HttpExchange& exchange) { held_.set_value(&exchange); }}};
  }

  static http2::Fields Get(const std::string& path) {
    return {{":method", "GET"}, {":scheme", "http"}, {":path", path}, {":authority", "localhost"}};
  }
  static std::string ResetLatest(const Http2Client& client) {
    return http2::Bytes(
        {http2::kReset, 0, client.latest_stream(), http2::BigEndian(http2::kCancel)});
  }
  static Http2Client::Reply Ask(Http2Client& client, const std::string& bytes) {
    client.Send(bytes);
    return client.Await(client.latest_stream());
  }
  static int64_t Charged(TestSite& site) {
    return site.handler().GetStatus().policies(0).allowed();
  }
  static std::string Rejected(const std::string& cause, int count) {
    return "sluice_rejected_calls_total{cause=\"" + cause + "\"} " + std::to_string(count) + "\n";
  }

  SiteSetup setup_;
  std::promise<HttpExchange*> held_;
};

TEST_F(Http2, CallsThatArriveTogetherAreAnsweredInOrderAndABadOneHarmsNoOther) {
  const TestSite site(setup_);
  Http2Client client(site.address());
  std::string calls;
  for (int i = 0; i < 200; ++i) calls += client.Call(kAllow, i % 2 == 0 ? kAna : "");
  client.Send(calls);
  for (uint32_t i = 0; i < 200; ++i) {
    Http2Client::Reply reply = client.Await(2 * i + 1);
    ASSERT_EQ(reply.fields["grpc-status"], i % 2 == 0 ? "0" : "3");
    v1::AllowResponse response;
    ASSERT_TRUE(i % 2 != 0 || response.ParseFromString(reply.body.substr(5)));
    EXPECT_EQ(response.remaining(), i % 2 == 0 ? 99'999 - i / 2 : 0);
  }
}

TEST_F(Http2, AnErrorIsOnlyTrailersWithItsMessageEncoded) {
  const TestSite site(setup_);
  Http2Client client(site.address());
  Http2Client::Reply reply = Ask(client, client.Call(kAllow, "\x12\x03é%"));
  EXPECT_EQ(reply.header_blocks, 1);
  EXPECT_EQ(reply.fields[":status"], "200");
  EXPECT_EQ(reply.fields["grpc-status"], "5");
  EXPECT_THAT(reply.fields["grpc-message"], HasSubstr("\"%C3%A9%25\""));
}

TEST_F(Http2, ABadRequestGetsItsCodeAndTheConnectionGoesOn) {
  TestSite site(setup_);
  Http2Client client(site.address());
  const auto code = [&](const http2::Fields& more, const std::string& body, bool ends = true) {
    const std::string headers = client.Headers(http2::GrpcFields(kAllow, more));
    return Ask(client, headers + client.Data(body, ends)).fields["grpc-status"];
  };
  const std::string good = http2::GrpcBody(kAna);
  EXPECT_EQ(code({}, ""), "3");
  EXPECT_EQ(code({}, good.substr(0, 7)), "3");
  EXPECT_EQ(code({}, good + good), "3");
  EXPECT_EQ(code({{"grpc-timeout", "soon"}}, good), "3");
  EXPECT_EQ(code({}, '\1' + good.substr(1)), "12");
  EXPECT_EQ(code({{"grpc-encoding", "gzip"}}, good), "12");
  EXPECT_EQ(code({{"trace", std::string(kMaxHeaderBytes, 'x')}}, good), "8");
  EXPECT_EQ(code({}, '\0' + http2::BigEndian(kMaxMessageBytes + 1), /*ends=*/false), "8");
  EXPECT_EQ(code({{"origin", "null"}}, "", /*ends=*/false), "7");
  EXPECT_TRUE(client.ReadUntil([&] { return client.replies[client.latest_stream()].was_reset; }));
  EXPECT_EQ(Charged(site), 0);
  EXPECT_EQ(code({{"grpc-timeout", "99999999H"}, {"trace", std::string(20'000, 'x')}}, good), "0");
}

TEST_F(Http2, ACallThatIsResetOrLateIsCountedAndNotCharged) {
  TestSite site(setup_);
  Http2Client client(site.address());
  const std::string call = client.Call(kAllow, kAna);
  client.Send(call + ResetLatest(client));
  EXPECT_EQ(Ask(client, client.Call(kAllow, kAna, {{"grpc-timeout", "1n"}})).fields["grpc-status"],
            "4");
  EXPECT_EQ(Charged(site), 0);
  EXPECT_THAT(site.Metrics(), HasSubstr(Rejected("cancelled", 1)));
  EXPECT_THAT(site.Metrics(), HasSubstr(Rejected("late", 1)));
}

TEST_F(Http2, OutlastsTheResetsOfAnEnvoyThatHasWaited) {
  TestSite site(setup_);
  Http2Client client(site.address());
  std::string backlog;
  for (int i = 0; i < 20'000; ++i) {
    backlog += client.Call(kAllow, kAna);
    backlog += ResetLatest(client);
  }
  backlog += client.Call(kAllow, kAna);
  EXPECT_EQ(Ask(client, backlog).fields["grpc-status"], "0");
  EXPECT_LT(Charged(site), 200) << "only a call that a read parts from its reset is decided";
  EXPECT_TRUE(Eventually([&] { return site.handler().call_budget().used_bytes() == 0; }));
}

TEST(StreamLimit, HalvesWhileMostCallsAreResetAndDoublesOnceItIsCalm) {
  StreamLimit limit;
  Instant now;
  const auto after = [&](int calls, int resets, int millis) {
    for (int i = 0; i < calls; ++i) limit.NoteCall();
    for (int i = 0; i < resets; ++i) limit.NoteReset();
    limit.Update(now += std::chrono::milliseconds(millis));
    return limit.value();
  };
  EXPECT_EQ(after(1000, 500, 1), 256);
  EXPECT_EQ(after(255, 255, 1), 256);
  for (const uint32_t expected : {128, 64, 32, 16, 8, 8}) EXPECT_EQ(after(256, 256, 1), expected);
  EXPECT_EQ(after(1000, 0, 499), 8);
  EXPECT_EQ(after(3, 3, 1), 16);
  EXPECT_EQ(after(1000, 0, 500), 32);
}

TEST_F(Http2, SendsAReplyOnlyAsItsWindowOpensAndDropsOneThatWaitsTooLong) {
  setup_.http.listener.request_timeout = std::chrono::seconds(1);
  TestSite site(setup_);
  Http2Client client(site.address(), /*window=*/2);
  const std::string first = client.Headers(Get("/healthz"), /*ends=*/true);
  client.Send(first + client.Headers(Get("/healthz"), /*ends=*/true));
  ASSERT_TRUE(client.ReadUntil([&] { return client.replies[1].body == "ok"; }));
  client.Send(http2::Bytes({http2::kWindowUpdate, 0, 1, http2::BigEndian(1)}));
  EXPECT_EQ(client.Await(1).body, "ok\n");
  EXPECT_TRUE(client.Await(3).was_reset);
}

TEST_F(Http2, EndsARequestThatNeverFinishesArriving) {
  setup_.http.listener.request_timeout = std::chrono::milliseconds(50);
  const TestSite site(setup_);
  Http2Client client(site.address());
  EXPECT_EQ(Ask(client, client.Headers(http2::GrpcFields(kAllow))).fields["grpc-status"], "4");
}

TEST_F(Http2, HangsUpOnAPeerThatOpensTooManyStreams) {
  const TestSite site(setup_);
  Http2Client client(site.address());
  for (uint32_t i = 0; i < StreamLimit::kMost; ++i)
    client.Send(client.Headers(http2::GrpcFields(kAllow)));
  ASSERT_TRUE(client.Ping());
  client.Send(client.Headers(http2::GrpcFields(kAllow)));
  EXPECT_FALSE(client.ReadUntil([] { return false; }));
  EXPECT_EQ(client.last_streams.size(), 1);
}

TEST_F(Http2, ARequestOutlivesItsConnectionAndCountsUntilItIsAnswered) {
  TestSite site(setup_);
  HttpExchange* exchange = nullptr;
  {
    Http2Client client(site.address());
    client.Send(client.Headers(Get("/held"), /*ends=*/true));
    exchange = held_.get_future().get();
  }
  ASSERT_EQ(site.Call("GET /healthz").status, 200);
  EXPECT_GT(site.handler().call_budget().used_bytes(), 0);
  EXPECT_EQ(exchange->request().path, "/held");
  exchange->Send(200, "", "");
  EXPECT_TRUE(Eventually([&] { return site.handler().call_budget().used_bytes() == 0; }));
}

TEST_F(Http2, ADrainServesTheCallsThatWereOnTheirWay) {
  setup_.http.listener.max_connection_age = std::chrono::milliseconds(1);
  TestSite site(setup_);
  Http2Client client(site.address());
  ASSERT_TRUE(client.ReadUntil([&] { return client.pings_received > 0; }));
  EXPECT_THAT(client.last_streams, ElementsAre(INT32_MAX));
  client.Send(client.Headers(Get("/held"), /*ends=*/true));
  HttpExchange* exchange = held_.get_future().get();
  client.Send(http2::Bytes({http2::kPing, http2::kAck, 0, std::string(8, '\0')}) +
              client.Call(kAllow, kAna));
  ASSERT_TRUE(client.ReadUntil([&] { return client.last_streams.size() == 2; }));
  EXPECT_EQ(client.last_streams[1], 1);
  client.Send(client.Call(kAllow, kAna));

  std::thread stopping([&] { site.Stop(); });
  exchange->Send(200, kTextType, "late");
  EXPECT_EQ(client.Await(1).body, "late");
  EXPECT_FALSE(client.ReadUntil([] { return false; }));
  stopping.join();
  EXPECT_EQ(Charged(site), 0);
}

TEST_F(Http2, ServesJsonAndTheGateToo) {
  const TestSite site;
  const auto curl = [&](const std::string& path, std::vector<std::string> options) {
    options.emplace_back("--http2-prior-knowledge");
    return Curl(site.address() + path, options);
  };
  EXPECT_THAT(curl("/v1/allow", {"-d", R"({"client": "ana", "cost": 2})"}).body,
              HasSubstr("\"allowed\":true"));
  HttpReply refusal = curl("/v1/gate/default", {"-H", "X-Forwarded-For: ana"});
  EXPECT_EQ(refusal.status, 429);
  EXPECT_EQ(refusal.headers["retry-after"], "10");
  EXPECT_EQ(curl("/", {"-H", "Host: evil.example"}).status, 403);
  EXPECT_EQ(curl(kAllow, {"-d", "{}"}).status, 415);
}

}  // namespace
}  // namespace sluice::testing
