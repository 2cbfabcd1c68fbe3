#include "service/http/listener.h"

#include <chrono>
#include <deque>
#include <future>
#include <string>
#include <thread>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/service/http/site.h"
#include "tests/support/process.h"

namespace sluice::testing {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

// /echo returns the body, and /held hands its exchange to the test.
class Listener : public ::testing::Test {
 protected:
  Listener() {
    setup_.more_routes = {
        {"", "/echo", Audience::kAnyone,
         [](HttpExchange& exchange) {
           exchange.AddHeader("Echo", exchange.request().Header("Say").value_or("nothing"));
           exchange.Send(200, kTextType, std::string{exchange.request().body});
         }},
        {"", "/held", Audience::kAnyone,
         [this](HttpExchange& exchange) { held_.set_value(&exchange); }},
    };
  }

  HttpExchange& Hold(const HttpConnection& connection) {
    connection.Send("GET /held HTTP/1.1\r\n\r\n");
    return *held_.get_future().get();
  }

  SiteSetup setup_;
  std::promise<HttpExchange*> held_;
};

TEST_F(Listener, AnswersPipelinedRequestsInOrder) {
  const TestSite site(setup_);
  HttpConnection connection(site.address());
  std::string requests;
  for (int i = 0; i < 2000; ++i) {
    requests += "GET /echo HTTP/1.1\r\nSay: " + std::to_string(i) + "\r\n\r\n";
  }
  connection.Send(requests);
  for (int i = 0; i < 2000; ++i) ASSERT_EQ(connection.Receive().headers["echo"], std::to_string(i));
}

TEST_F(Listener, ReadsAChunkedBodyAndTakesNoTrailerForAHeader) {
  const TestSite site(setup_);
  HttpConnection connection(site.address());
  connection.Send(
      "POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
      "2\r\nab\r\n1\r\nc\r\n0\r\nSay: forged\r\n\r\n");
  HttpReply reply = connection.Receive();
  EXPECT_EQ(reply.body, "abc");
  EXPECT_EQ(reply.headers["echo"], "nothing");
}

TEST_F(Listener, AsksForABodyThatWaitsToBeAskedFor) {
  const TestSite site(setup_);
  HttpConnection connection(site.address());
  connection.Send("POST /echo HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
  EXPECT_EQ(connection.Receive().status, 100);
  connection.Send("hi");
  EXPECT_EQ(connection.Receive().body, "hi");
}

TEST_F(Listener, SendsNoBodyForHeadAndClosesAfterHttp10) {
  const TestSite site(setup_);
  HttpConnection connection(site.address());
  connection.Send("HEAD /healthz HTTP/1.0\r\n\r\n");
  const std::string reply = connection.ReceiveToEnd();
  EXPECT_THAT(reply, HasSubstr("Content-Length: 3\r\n"));
  EXPECT_THAT(reply, EndsWith("\r\n\r\n"));
}

TEST_F(Listener, TakesAWholeUrlAsItsTargetAndItsHost) {
  const TestSite site(setup_);
  EXPECT_EQ(site.Call("GET http://localhost/healthz?a=b").status, 200);
  EXPECT_EQ(site.Call("GET HTTP://localhost").status, 200);
  EXPECT_EQ(site.Call("GET http://evil.example/", {"Host: localhost"}).status, 403);
}

TEST_F(Listener, RefusesARequestBeforeItsBodyHasCome) {
  const TestSite site(setup_);
  HttpConnection connection(site.address());
  connection.Send("POST /v1/allow HTTP/1.1\r\nOrigin: null\r\nContent-Length: 4000000\r\n\r\n");
  EXPECT_EQ(connection.Receive().status, 403);
  EXPECT_EQ(connection.ReceiveToEnd(), "");
}

TEST_F(Listener, KeepsAHeadersValueOnItsLine) {
  const TestSite site(setup_);
  HttpConnection connection(site.address());
  HttpExchange& exchange = Hold(connection);
  exchange.AddHeader("Name", "a\r\nSet-Cookie: b");
  exchange.Send(200, "", "");
  HttpReply reply = connection.Receive();
  EXPECT_EQ(reply.headers["name"], "a  Set-Cookie: b");
  EXPECT_EQ(reply.headers.count("set-cookie"), 0);
}

TEST_F(Listener, TakesABodyUpToTheLimitAndNoFurther) {
  const TestSite site(setup_);
  EXPECT_EQ(site.Call("POST /echo", {}, std::string(kMaxMessageBytes, 'x')).body.size(),
            kMaxMessageBytes);
  const HttpReply reply = site.Call("POST /echo", {}, std::string(kMaxMessageBytes + 1, 'x'));
  EXPECT_EQ(reply.status, 413);
  EXPECT_THAT(reply.body, HasSubstr("4 MiB"));
  EXPECT_EQ(site.Call("GET /echo", {"Cookie: " + std::string(kMaxHeaderBytes - 100, 'x')}).status,
            200);
}

TEST_F(Listener, RejectsWhatIsMalformedOrTooLargeAndThenCloses) {
  const TestSite site(setup_);
  const std::string post = "POST /echo HTTP/1.1\r\n";
  const std::string chunked = post + "Transfer-Encoding: chunked\r\n\r\n";
  const std::string long_text(3 * kMaxHeaderBytes, 'a');
  std::string many_headers;
  for (size_t i = 0; i < kMaxHeaderBytes; ++i) many_headers += "a: b\r\n";
  const std::pair<std::string, int> cases[] = {
      {"\x16\x03\x01 hello\r\n\r\n", 400},
      {post + "Say: a\nb\r\n\r\n", 400},
      {post + "Content-Length: -1\r\n\r\n", 400},
      {post + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", 400},
      {post + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400},
      {post + "Transfer-Encoding: gzip\r\n\r\n", 400},
      {chunked + "nonsense\r\n", 400},
      {post + "Content-Length: 99999999999\r\n\r\n", 413},
      {chunked + "400001\r\n", 413},
      {"GET /" + long_text, 431},
      {post + "Say: " + long_text + "\r\n\r\n", 431},
      {post + many_headers, 431},
      {chunked + "0\r\nSay: " + long_text + "\r\n\r\n", 431},
  };
  for (const auto& [request, status] : cases) {
    SCOPED_TRACE(request.substr(0, 90));
    HttpConnection connection(site.address());
    connection.Send(request);
    EXPECT_EQ(connection.Receive().status, status);
    EXPECT_EQ(connection.ReceiveToEnd(), "");
  }
}

TEST_F(Listener, LargeBodiesThatStallTakeHalfTheBudgetAtMostAndNotForLong) {
  setup_.max_call_bytes = 16 << 20;
  setup_.http.listener.request_timeout = std::chrono::hours(1);
  const TestSite site(setup_);
  const std::string large(1 << 20, 'x');
  std::deque<HttpConnection> stalled;
  for (int i = 0; i < 2; ++i) {
    stalled.emplace_back(site.address())
        .Send("POST /echo HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 4000000\r\n\r\n");
    ASSERT_EQ(stalled.back().Receive().status, 100);
  }
  EXPECT_THAT(site.Call("POST /echo", {}, large).body, HasSubstr("--max-call-memory"));
  EXPECT_EQ(site.Call("POST /echo", {}, "small").status, 200);
  EXPECT_EQ(stalled.front().ReceiveToEnd(), "");
  EXPECT_EQ(site.Call("POST /echo", {}, large).status, 200);
}

TEST_F(Listener, IdleAndSlowConnectionsGiveWayToNewOnes) {
  setup_.http.listener.max_connections = 8;
  const TestSite site(setup_);
  HttpConnection served(site.address());
  HttpExchange& exchange = Hold(served);
  std::deque<HttpConnection> idlers;
  for (int i = 0; i < 50; ++i) idlers.emplace_back(site.address()).Send(i % 2 ? "GET /ec" : "");

  const std::string metrics = site.Metrics();
  EXPECT_THAT(metrics, HasSubstr("\nsluice_http_connections 8\n"));
  EXPECT_THAT(metrics, HasSubstr("dropped_connections_total{cause=\"full\"} 44\n"));
  EXPECT_EQ(idlers.front().ReceiveToEnd(), "");
  exchange.Send(200, kTextType, "kept");
  EXPECT_EQ(served.Receive().body, "kept");
}

TEST_F(Listener, CutsOffARequestThatTricklesIn) {
  setup_.http.listener.request_timeout = std::chrono::milliseconds(50);
  const TestSite site(setup_);
  HttpConnection slow(site.address());
  slow.Send("GET /echo HTTP/1.1\r\nSay: ");
  EXPECT_TRUE(Eventually([&] {
    slow.Send("a");
    return site.Metrics().find("{cause=\"slow\"} 1\n") != std::string::npos;
  }));
  EXPECT_EQ(slow.ReceiveToEnd(), "");
}

TEST_F(Listener, ClosesAConnectionThatStaysIdle) {
  setup_.http.listener.idle_timeout = std::chrono::milliseconds(1);
  const TestSite site(setup_);
  EXPECT_EQ(HttpConnection(site.address()).ReceiveToEnd(), "");
}

TEST_F(Listener, FinishesTheRequestsThatHaveBegunBeforeItStops) {
  TestSite site(setup_);
  HttpConnection idle(site.address());
  HttpConnection arriving(site.address());
  HttpConnection served(site.address());
  arriving.Send("POST /echo HTTP/1.1\r\nContent-Length: 4\r\n\r\nla");
  HttpExchange& exchange = Hold(served);

  std::thread stopping([&] { site.Stop(); });
  EXPECT_EQ(idle.ReceiveToEnd(), "");
  EXPECT_ANY_THROW(HttpConnection{site.address()});
  arriving.Send("st");
  EXPECT_EQ(arriving.Receive().body, "last");
  exchange.Send(200, kTextType, "late");
  HttpReply reply = served.Receive();
  EXPECT_EQ(reply.body, "late");
  EXPECT_EQ(reply.headers["connection"], "close");
  stopping.join();
}

}  // namespace
}  // namespace sluice::testing
