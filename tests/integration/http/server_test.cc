#include <csignal>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/certificate.h"
#include "tests/support/http_client.h"
#include "tests/support/process.h"
#include "tests/support/redis.h"
#include "tests/support/server_process.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;

std::vector<std::string> WithHttp(std::vector<std::string> flags) {
  flags.insert(flags.end(), {"--http-listen", "127.0.0.1:0"});
  return flags;
}

std::string StartError(std::vector<std::string> flags) {
  flags.insert(flags.begin(), {Program("sluiced"), "--listen", "127.0.0.1:0", "--store", "memory"});
  const Finished run = RunToEnd(flags);
  EXPECT_NE(run.exit_code, 0);
  EXPECT_EQ(run.out, "");
  return run.err;
}

TEST(HttpServer, SaysWhyItCannotStart) {
  const ServerProcess first(WithHttp({}));
  EXPECT_THAT(
      StartError({"--http-listen", first.http_address()}),
      HasSubstr("--http-listen " + first.http_address() + ": the address is already in use"));
  EXPECT_THAT(StartError({"--http-listen", "0.0.0.0:0"}), HasSubstr("--allow-unauthenticated"));
  EXPECT_THAT(StartError({"--http-listen", "8080"}), HasSubstr("127.0.0.1:"));
  EXPECT_THAT(StartError({"--gate-trusted-hops", "2"}), HasSubstr("needs --http-listen"));
  EXPECT_THAT(StartError(WithHttp({"--gate-trusted-hops", "0"})), HasSubstr("at least 1"));
  EXPECT_THAT(StartError(WithHttp({"--gate-client-header", "X-Key:"})), HasSubstr("header's name"));
}

TEST(HttpServer, DecidesTheFirstExampleAtTheCallersTimes) {
  const ServerProcess server(WithHttp({"--clock", "caller"}));
  const auto call = [&](const std::string& rpc, const std::string& second) {
    return Curl(server.http_address() + "/v1/" + rpc,
                {"-d", R"({"client": "ana", "time": "1970-01-01T00:00:)" + second + "Z\"}"});
  };
  EXPECT_EQ(call("allow", "00").status, 200);
  EXPECT_EQ(call("allow", "01").status, 200);
  EXPECT_EQ(call("allow", "02").status, 429);
  EXPECT_THAT(call("retry-after", "02").body, HasSubstr(R"("retryAfter":"8s")"));
  EXPECT_EQ(call("allow", "15").status, 200);
  EXPECT_THAT(call("retry-after", "15").body, HasSubstr(R"("retryAfter":"5s")"));
}

TEST(HttpServer, TheGateFollowsItsFlagsAndSharesItsCountersWithJson) {
  const ServerProcess server(WithHttp({"--burst", "1", "--refill-every", "1h",
                                       "--gate-client-header", "Via", "--gate-trusted-hops", "2"}));
  HttpConnection connection(server.http_address());
  EXPECT_EQ(connection.Call("GET /v1/gate/default", {"Via: forged, ana, proxy"}).status, 200);
  EXPECT_EQ(connection.Call("POST /v1/allow", {}, R"({"client": "ana"})").status, 429);
}

TEST(HttpServer, AnswersFromRedisAndIsUnavailableWithoutIt) {
  RedisServer redis;
  const ServerProcess server(WithHttp(
      {"--store", redis.url(), "--store-timeout", "5s", "--burst", "1", "--refill-every", "1h"}));
  HttpConnection connection(server.http_address());
  const auto gate = [&] { return connection.Call("GET /v1/gate/default", {"X-Forwarded-For: a"}); };
  const auto turns = [&](int status) {
    return Eventually([&] { return connection.Call("GET /readyz").status == status; });
  };
  ASSERT_TRUE(turns(200));
  EXPECT_EQ(gate().headers["ratelimit"], R"("client";r=0;t=3600)");
  EXPECT_EQ(gate().status, 429);
  EXPECT_EQ(connection.Call("POST /v1/allow", {}, R"({"client": "a"})").status, 429);

  redis.process().Signal(SIGKILL);
  EXPECT_TRUE(turns(503));
  EXPECT_EQ(gate().status, 429);
  const HttpReply failure = connection.Call("GET /v1/gate/default", {"X-Forwarded-For: ::2"});
  EXPECT_EQ(failure.status, 503);
  EXPECT_THAT(failure.body, ::testing::Not(HasSubstr("127.0.0.1")));
  EXPECT_EQ(connection.Call("GET /healthz").status, 200);
}

TEST(HttpServer, ListensOnAUnixSocket) {
  const TempDir files;
  const ServerProcess server({"--http-listen", "unix:" + files.Path("http")});
  EXPECT_EQ(Curl("localhost/v1/status", {"--unix-socket", files.Path("http")}).status, 200);
}

TEST(HttpServer, ServesTlsAndFollowsItsCertificate) {
  const TempDir files;
  const Certificate live = MakeCertificate(files, "live");
  const Certificate next = MakeCertificate(files, "next");
  const std::string old_cert = files.Write("old.pem", Contents(live.cert));
  ServerProcess server(WithHttp({"--tls-cert", live.cert, "--tls-key", live.key}));
  EXPECT_THAT(server.process().out(), HasSubstr(" and https://127.0.0.1:"));
  const auto trusting = [&](const std::string& cert) {
    return Curl("https://" + server.http_address() + "/healthz", {"--cacert", cert}).status;
  };
  EXPECT_EQ(trusting(old_cert), 200);
  EXPECT_EQ(trusting(next.cert), 0);
  EXPECT_EQ(Curl("http://" + server.http_address() + "/healthz").status, 0);

  files.Write("live.pem", Contents(next.cert));
  ASSERT_TRUE(
      Eventually([&] { return server.process().err().find("keeping") != std::string::npos; }));
  EXPECT_EQ(trusting(old_cert), 200);
  files.Write("live.key", Contents(next.key));
  EXPECT_TRUE(Eventually([&] { return trusting(next.cert) == 200; }));
}

TEST(HttpServer, RequiresAClientCertificateFromItsAuthority) {
  const TempDir files;
  const Certificate own = MakeCertificate(files, "server");
  const Certificate known = MakeCertificate(files, "known", "P-384");
  const Certificate stranger = MakeCertificate(files, "stranger");
  const ServerProcess server(
      WithHttp({"--tls-cert", own.cert, "--tls-key", own.key, "--tls-client-ca", known.cert}));
  const std::string url = "https://" + server.http_address();
  const auto showing = [&](const Certificate& shown, const std::string& path) {
    return Curl(url + path, {"--cacert", own.cert, "--cert", shown.cert, "--key", shown.key,
                             "--tls-max", "1.2"})
        .status;
  };
  EXPECT_EQ(showing(known, "/metrics"), 200);
  EXPECT_EQ(showing(known, "/"), 403);
  EXPECT_EQ(showing(stranger, "/metrics"), 0);
  EXPECT_EQ(Curl(url + "/metrics", {"--cacert", own.cert}).status, 0);
}

TEST(HttpServer, TheMetricsListenerIsPlainAndOpenAndServesNothingElse) {
  const TempDir files;
  const Certificate own = MakeCertificate(files, "server");
  const ServerProcess server({"--tls-cert", own.cert, "--tls-key", own.key, "--tls-client-ca",
                              own.cert, "--token-file", files.Write("tokens", "sesame"),
                              "--metrics-listen", "127.0.0.1:0"});
  const auto status = [&](const std::string& request) {
    return HttpConnection(server.metrics_address())
        .Call(request, {"X-Forwarded-For: a"}, "{}")
        .status;
  };
  for (const std::string path : {"/metrics", "/healthz", "/readyz", "/healthcheck"})
    EXPECT_EQ(status("GET " + path), 200);
  for (const char* other : {"GET /", "GET /v1/status", "POST /v1/allow", "POST /v1/get-status",
                            "GET /v1/gate/default"}) {
    EXPECT_EQ(status(other), 404);
  }
}

TEST(HttpServer, TurnsUnreadyFirstAndAnswersWhatHasBegun) {
  ServerProcess server(WithHttp({"--drain-delay", "1s"}));
  HttpConnection begun(server.http_address());
  HttpConnection probe(server.http_address());
  begun.Send("POST /v1/allow HTTP/1.1\r\nContent-Length: 15\r\n\r\n{\"client\"");
  EXPECT_EQ(probe.Call("GET /readyz").status, 200);

  server.process().Signal(SIGTERM);
  EXPECT_TRUE(Eventually([&] { return probe.Call("GET /readyz").status == 503; }));
  EXPECT_EQ(probe.ReceiveToEnd(), "");
  begun.Send(": \"a\"}");
  EXPECT_EQ(begun.Receive().status, 200);
  EXPECT_EQ(server.process().Wait(), 0);
}

}  // namespace
}  // namespace sluice::testing
