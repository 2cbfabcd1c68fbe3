#include "service/http/router.h"

#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "tests/service/http/site.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

// What each route answers to a request with these headers: the JSON calls and the metrics, the
// gate, the status page and its data, and the health checks.
std::string Statuses(const AccessOptions& access, std::vector<std::string> headers) {
  const TestSite site({.access = access});
  const std::string port = site.address().substr(site.address().find(':') + 1);
  for (std::string& header : headers) {
    if (header.ends_with(":")) header += port;
  }
  headers.emplace_back("X-Forwarded-For: 203.0.113.7");
  const auto status = [&](const char* request) {
    return site.Call(request, headers, R"({"client": "ana"})").status;
  };
  return absl::StrCat(status("POST /v1/allow"), " ", status("POST /v1/retry-after"), " ",
                      status("GET /metrics"), ", ", status("GET /v1/gate/default"), ", ",
                      status("GET /"), " ", status("GET /v1/status"), ", ", status("GET /healthz"),
                      " ", status("GET /readyz"));
}

std::string Password(const std::string& token) {
  return "Authorization: Basic " + absl::Base64Escape("anyone:" + token);
}

constexpr char kAllOpen[] = "200 200 200, 200, 200 200, 200 200";
constexpr char kAllShut[] = "401 401 401, 401, 401 401, 200 200";

TEST(Router, EachRouteNeedsItsOwnTokenInItsOwnPlace) {
  const TempDir files;
  const AccessOptions access{.token_file = files.Write("tokens", "caller\n"),
                             .admin_token_file = files.Write("admins", "ad:min\n")};
  EXPECT_EQ(Statuses(access, {}), kAllShut);
  EXPECT_EQ(Statuses(access, {"Authorization: Bearer wrong", "Sluice-Token: wrong"}), kAllShut);
  EXPECT_EQ(Statuses(access, {Password("wrong")}), kAllShut);
  EXPECT_EQ(Statuses(access, {"Authorization: Bearer caller"}),
            "200 200 200, 401, 403 403, 200 200");
  EXPECT_EQ(Statuses(access, {"Authorization: Bearer ad:min"}),
            "200 200 200, 401, 200 200, 200 200");
  EXPECT_EQ(Statuses(access, {Password("ad:min")}), "401 401 401, 401, 200 200, 200 200");
  EXPECT_EQ(Statuses(access, {"Sluice-Token: caller", "Authorization: Bearer the-end-user's"}),
            "401 401 401, 200, 401 401, 200 200");
}

TEST(Router, NeitherAPageNorItsPasswordCanChangeAnything) {
  const auto reset = [](const AccessOptions& access, const std::string& header) {
    return TestSite({.access = access})
        .Call("POST /v1/reset", {header}, R"({"client": "ana"})")
        .status;
  };
  const TempDir files;
  const AccessOptions access{.token_file = files.Write("tokens", "caller\n"),
                             .admin_token_file = files.Write("admins", "admin\n")};
  EXPECT_EQ(reset(access, "Authorization: Bearer admin"), 200);
  EXPECT_EQ(reset(access, "Authorization: Bearer caller"), 403);
  EXPECT_EQ(reset(access, Password("admin")), 401);
  EXPECT_EQ(reset({}, "Host: localhost"), 200);
  EXPECT_EQ(reset({}, "Origin: http://localhost"), 403);
  EXPECT_EQ(reset({}, "Host: shop.example"), 403);
}

TEST(Router, TheStatusIsShutOnceAnyCredentialExists) {
  const TempDir files;
  EXPECT_EQ(Statuses({.token_file = files.Write("tokens", "caller\n")},
                     {"Authorization: Bearer caller", "Sluice-Token: caller"}),
            "200 200 200, 200, 403 403, 200 200");
}

TEST(Router, AnOpenListenerAnswersItsLoopbackNames) {
  for (const char* host : {"localhost:", "LOCALHOST", "127.0.0.1:", "[::1]:", "[::1]"}) {
    EXPECT_EQ(Statuses({}, {absl::StrCat("Host: ", host)}), kAllOpen) << host;
  }
}

TEST(Router, APageThatRebindsItsDomainToLoopbackGetsNothing) {
  for (const char* host : {"evil.example:", "127.0.0.1.evil.example:", "localhost.example:"}) {
    EXPECT_EQ(Statuses({}, {absl::StrCat("Host: ", host)}), "403 403 403, 403, 403 403, 200 200");
  }
}

TEST(Router, AProxyMayPassOnItsSitesNameAndItsUsersOrigin) {
  EXPECT_EQ(Statuses({}, {"Host: shop.example", "Origin: https://shop.example"}),
            "403 403 403, 200, 403 403, 200 200");
  EXPECT_EQ(Statuses({}, {"Host: shop.example"}), "200 200 200, 200, 403 403, 200 200");
  EXPECT_EQ(Statuses({.allow_unauthenticated = true}, {"Host: sluice.internal:"}),
            "200 200 200, 200, 403 403, 200 200");
}

TEST(Router, NamesTheMethodThatARouteTakes) {
  const TestSite site;
  HttpReply reply = site.Call("GET /v1/allow");
  EXPECT_EQ(reply.status, 405);
  EXPECT_EQ(reply.headers["allow"], "POST");
  EXPECT_EQ(site.Call("POST /").status, 405);
  EXPECT_EQ(site.Call("GET /v1/allowed").status, 404);
}

TEST(Health, AStoppingServerIsAliveButNotReady) {
  TestSite site;
  site.handler().BeginDraining();
  EXPECT_EQ(site.Call("GET /healthz").status, 200);
  EXPECT_EQ(site.Call("GET /readyz").status, 503);
}

}  // namespace
}  // namespace sluice::testing
