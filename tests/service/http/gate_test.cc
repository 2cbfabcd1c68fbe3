#include "service/http/gate.h"

#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/service/http/site.h"

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;

HttpReply Knock(const TestSite& site, const std::string& target = "default") {
  return site.Call("GET /v1/gate/" + target, {"X-Forwarded-For: 203.0.113.7"});
}

// The name that the gate charges for a request with these headers, or its error.
std::string Charged(const GateOptions& options, const std::vector<std::string>& headers) {
  TestSite site({.policies = OneLimit("algorithm: fixed_window, limit: 0, window: 1s"),
                 .http = {.gate = options}});
  const HttpReply reply = site.Call("GET /v1/gate/default", headers);
  if (reply.status != 429) return std::to_string(reply.status) + " " + reply.body;
  return site.handler().GetStatus().most_refused(0).client();
}

TEST(Gate, AllowsAndThenRefusesWithTheWaitAndTheLimits) {
  TestSite site;
  HttpReply reply = Knock(site);
  EXPECT_EQ(reply.status, 200);
  EXPECT_EQ(reply.headers["ratelimit-policy"], R"("client";q=2;w=20, "service";q=100;w=60)");
  EXPECT_EQ(reply.headers["ratelimit"], R"("client";r=1;t=10, "service";r=99;t=60)");
  EXPECT_EQ(reply.headers.count("retry-after"), 0);
  EXPECT_EQ(Knock(site).status, 200);

  site.clock().Set(2 * kSecond + 1);
  reply = Knock(site);
  EXPECT_EQ(reply.status, 429);
  EXPECT_EQ(reply.headers["retry-after"], "8");
  EXPECT_EQ(reply.headers["ratelimit"], R"("client";r=0;t=8, "service";r=98)");
  EXPECT_EQ(reply.headers["content-type"], "application/problem+json");
  EXPECT_EQ(reply.body,
            R"({"type":"https://iana.org/assignments/http-problem-types#quota-exceeded",)"
            R"("title":"Too many requests","status":429,"violated-policies":["client"]})"
            "\n");
  site.clock().Set(10 * kSecond);
  EXPECT_EQ(Knock(site).status, 200);
}

TEST(Gate, RoundsShortTimesUpToASecond) {
  const TestSite site(
      {.policies = OneLimit("algorithm: token_bucket, burst: 1, limit: 3, window: 1s")});
  EXPECT_EQ(Knock(site).status, 200);
  HttpReply reply = Knock(site);
  EXPECT_EQ(reply.headers["retry-after"], "1");
  EXPECT_EQ(reply.headers["ratelimit"], R"("only";r=0;t=1)");
  EXPECT_EQ(reply.headers["ratelimit-policy"], R"("only";q=1;w=1)");
}

TEST(Gate, PromisesNoTimeWhenNothingCanPass) {
  const TestSite site({.policies = OneLimit("algorithm: fixed_window, limit: 0, window: 1m")});
  HttpReply reply = Knock(site);
  EXPECT_EQ(reply.status, 429);
  EXPECT_EQ(reply.headers.count("retry-after"), 0);
  EXPECT_EQ(reply.headers["ratelimit"], R"("only";r=0)");
}

TEST(Gate, ShowsAnOverridesNumbersAndNoShadowLimit) {
  const TestSite site({.policies = R"(
policies:
  "a/b c":
    limits:
      '"é\': {algorithm: token_bucket, burst: 1, refill_every: 1s}
      trial: {algorithm: fixed_window, limit: 0, window: 1m, shadow: true}
    overrides:
      - {clients: [203.0.113.7], limits: {'"é\': {burst: 50}}}
)"});
  HttpReply reply = Knock(site, "a%2Fb%20c");
  EXPECT_EQ(reply.status, 200);
  EXPECT_EQ(reply.headers["ratelimit-policy"], R"("\"%C3%A9\\";q=50;w=50)");
}

TEST(Gate, TakesAnyMethod) {
  const TestSite site;
  for (const std::string method : {"POST", "DELETE", "OPTIONS", "PROPFIND"}) {
    EXPECT_EQ(site.Call(method + " /v1/gate/default", {"X-Forwarded-For: " + method}, "x").status,
              200);
  }
}

TEST(Gate, LetsTheQueryChooseOnlyBetweenRefusals) {
  const TestSite site({.policies = OneLimit("algorithm: fixed_window, limit: 1, window: 1m")});
  EXPECT_EQ(Knock(site, "default?refuse_status=200").status, 400);
  EXPECT_EQ(Knock(site, "default?refuse_status=403").status, 200);
  HttpReply reply = Knock(site, "default?page=2&refuse_status=403");
  EXPECT_EQ(reply.status, 403);
  EXPECT_EQ(reply.headers["retry-after"], "60");
  EXPECT_EQ(Knock(site, "default?cost=0&client=other").status, 429);
}

TEST(Gate, RejectsABadPolicyNameAndInjectsNothing) {
  const TestSite site;
  const HttpReply reply = Knock(site, "x%0D%0ASet-Cookie:%20a%22");
  EXPECT_EQ(reply.status, 404);
  EXPECT_EQ(reply.headers.count("set-cookie"), 0);
  EXPECT_THAT(reply.body, HasSubstr(R"(no policy named \"x\\r\\nSet-Cookie: a\"\")"));
  for (const char* name : {"%", "a%4", "%zz", "%-1"}) EXPECT_EQ(Knock(site, name).status, 400);
}

TEST(Gate, ChargesTheAddressThatTheProxyAdded) {
  const std::string name = "X-Forwarded-For: ";
  EXPECT_EQ(Charged({}, {name + "6.6.6.6, 7.7.7.7,10.0.0.1"}), "10.0.0.1");
  EXPECT_EQ(Charged({}, {name + "6.6.6.6", "x-forwarded-for: 10.0.0.1"}), "10.0.0.1");
  EXPECT_EQ(Charged({}, {name + "10.0.0.1, ,"}), "10.0.0.1");
  EXPECT_EQ(Charged({}, {name + "10.0.0.1:4711"}), "10.0.0.1");
  EXPECT_EQ(Charged({}, {name + "[2001:db8::1]:4711"}), "2001:db8::1");
  EXPECT_EQ(Charged({}, {name + "2001:db8::1:443"}), "2001:db8::1:443");
  EXPECT_EQ(Charged({.trusted_hops = 2}, {name + "6.6.6.6, 10.0.0.1", name + "10.0.0.2"}),
            "10.0.0.1");
}

TEST(Gate, ListsARefusedNetworkAsOneClient) {
  TestSite site({.policies = R"(
policies:
  default:
    ip_prefix: {v4: 32, v6: 64}
    limits: {only: {algorithm: fixed_window, limit: 1, window: 1m}}
)"});
  for (const std::string address : {"2001:db8::1", "2001:DB8::2", "[2001:db8::3]:4711"}) {
    site.Call("GET /v1/gate/default", {"X-Forwarded-For: " + address});
  }
  const v1::GetStatusResponse status = site.handler().GetStatus();
  ASSERT_EQ(status.most_refused_size(), 1);
  EXPECT_EQ(status.most_refused(0).client(), "2001:db8::/64");
  EXPECT_EQ(status.most_refused(0).refusals(), 2);
}

TEST(Gate, TakesAnotherHeaderWhole) {
  EXPECT_EQ(Charged({"X-Api-Key"}, {"x-api-key: a, b:1", "X-Forwarded-For: 10.0.0.1"}), "a, b:1");
}

TEST(Gate, RejectsARequestThatNamesNoOneClient) {
  const auto rejected = [](const char* cause) {
    return ::testing::AllOf(::testing::StartsWith("400"), HasSubstr(cause));
  };
  EXPECT_THAT(Charged({}, {}), rejected("X-Forwarded-For, which names the client, is missing"));
  EXPECT_THAT(Charged({"Key"}, {"Key: "}), rejected("is empty"));
  EXPECT_THAT(Charged({}, {"X-Forwarded-For: \xff"}), rejected("is not UTF-8"));
  EXPECT_THAT(Charged({}, {"X-Forwarded-For: " + std::string(4097, 'a')}), rejected("client"));
  EXPECT_THAT(Charged({.trusted_hops = 2}, {"X-Forwarded-For: 6.6.6.6"}), rejected("fewer"));
  EXPECT_THAT(Charged({"Key"}, {"Key: mine", "Key: fresh"}), rejected("is repeated"));
}

}  // namespace
}  // namespace sluice::testing
