#include "service/http/api_routes.h"

#include <string>
#include <utility>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/service/http/site.h"

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;

TEST(JsonApi, AllowsRefusesAndSaysHowLongToWait) {
  TestSite site;
  const std::string ana = R"({"client": "ana"})";
  HttpReply reply = site.Call("POST /v1/allow", {}, R"({"client": "ana", "cost": 2})");
  EXPECT_EQ(reply.status, 200);
  EXPECT_EQ(reply.headers["content-type"], "application/json");
  EXPECT_THAT(reply.body, HasSubstr(R"("allowed":true)"));

  site.clock().Set(2'500 * kMillisecond);
  reply = site.Call("POST /v1/allow", {}, ana);
  EXPECT_EQ(reply.status, 429);
  EXPECT_EQ(reply.headers["retry-after"], "8");
  EXPECT_THAT(reply.body, HasSubstr(R"("allowed":false)"));
  EXPECT_THAT(reply.body, HasSubstr(R"("retryAfter":"7.500s")"));

  reply = site.Call("POST /v1/retry-after", {}, ana);
  EXPECT_EQ(reply.status, 200);
  EXPECT_THAT(reply.body, HasSubstr(R"("retryAfter":"7.500s")"));
}

TEST(JsonApi, HasEveryUnaryMethodUnderItsName) {
  const TestSite site;
  const auto post = [&](const std::string& name, const std::string& body) {
    const HttpReply reply = site.Call("POST /v1/" + name, {}, body);
    return std::to_string(reply.status) + " " + reply.body;
  };
  EXPECT_EQ(post("adjust", R"({"client": "ana", "amount": 1})"), "200 {\"remaining\":\"1\"}\n");
  EXPECT_THAT(post("batch-allow", R"({"requests": [{"client": "ana"}, {"client": "ana"}, {}]})"),
              ::testing::ContainsRegex(R"(^200.*"allowed":true.*"retryAfter":"10s".*"code":3)"));
  EXPECT_EQ(post("reset", R"({"client": "ana"})"), "200 {}\n");
  EXPECT_THAT(post("get-status", "{}"), HasSubstr(R"("clients":"0")"));
  EXPECT_EQ(post("check", "{}"), "200 {\"status\":\"SERVING\"}\n");
  EXPECT_THAT(post("stream-allow", "{}"), ::testing::StartsWith("404"));
}

TEST(JsonApi, ReadsABodyAsAnEditorSavesIt) {
  const TestSite site;
  const HttpReply reply = site.Call(
      "POST /v1/allow", {}, "\xEF\xBB\xBF{\r\n \"client\": \"é\",\r\n \"cost\": \"2\"\r\n}\r\n");
  EXPECT_EQ(reply.status, 200);
  EXPECT_THAT(reply.body, HasSubstr(R"("remaining":"0")"));
}

TEST(JsonApi, NamesWhatIsWrongAndChargesNothing) {
  const TestSite site;
  const std::string deep = R"({"client": "ana", "also": )" + std::string(100'000, '[');
  std::string many = R"({"client": "ana", "also": [{})";
  while (many.size() < 4'000'000) many += ",{}";
  many += "]}";
  const std::pair<std::string, const char*> cases[] = {
      {"", "JSON object"},
      {"client=ana", "JSON object"},
      {"{\"client\": \"\xff\"}", "UTF-8"},
      {R"({"client": "ana")", "not the JSON of AllowRequest"},
      {R"({"client": "ana"} {})", "not the JSON of AllowRequest"},
      {deep, "not the JSON of AllowRequest"},
      {R"({"client": "ana", "cots": 2})", "cots"},
      {R"({"client": "ana", "cost": 1.5})", "cost"},
      {R"({"client": "ana", "cost": -1})", "cost"},
      {R"({"client": "ana", "time": "2026-01-01T00:00:00Z"})", "time"},
      {R"({"client": 7})", "client: expected a string"},
      {R"({"client": "ana", "cost": 9223372036854775808})", "cost"},
      {R"({"client": "ana", "also": {}})", "also: expected a list"},
      {many, "also: a request holds at most 64"},
      {"{}", "client"},
      {R"({"client": "ana\r\nSet-Cookie: a"})", "line break"},
      {R"({"client": "ana", "also": [{"client": "a\nb"}]})", "line break"},
  };
  for (const auto& [body, cause] : cases) {
    SCOPED_TRACE(body.substr(0, 80));
    HttpReply reply = site.Call("POST /v1/allow", {}, body);
    EXPECT_EQ(reply.status, 400);
    EXPECT_EQ(reply.headers["content-type"], "application/problem+json");
    EXPECT_THAT(reply.body, HasSubstr(cause));
    EXPECT_EQ(reply.body.find_first_of("\r\n"), reply.body.size() - 1);
  }
  EXPECT_EQ(site.Call("POST /v1/allow", {}, R"({"client": "ana", "policy": "a\nb"})").status, 404);
  EXPECT_EQ(site.Call("POST /v1/allow", {}, R"({"client": "ana", "cost": 2})").status, 200);
}

}  // namespace
}  // namespace sluice::testing
