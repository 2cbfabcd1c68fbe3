#include <string>

#include "absl/strings/str_cat.h"
#include "client/replay/common_format.h"
#include "client/replay/json_format.h"
#include "client/replay/log_time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace sluice::replay {
namespace {

using ::testing::HasSubstr;

// 2026-10-10T20:55:36Z.
constexpr Micros kMoment = 1'791'665'736 * kSecond;

// "CLIENT +MICROS COST", with the time counted from kMoment, or the error.
std::string Described(const absl::StatusOr<Entry>& entry) {
  if (!entry.ok()) return std::string{entry.status().message()};
  return absl::StrCat(entry->client, " +", entry->time - kMoment, " ", entry->cost);
}

std::string Common(absl::string_view before_time) {
  TimeParser times;
  const std::string line =
      absl::StrCat(before_time, R"( [10/Oct/2026:13:55:36 -0700] "GET /?a[b] \"c HTTP/1.1" 200 5)");
  return Described(ParseCommonFormat(line, times));
}

std::string FromJson(absl::string_view line, const JsonFields& fields = {}) {
  TimeParser times;
  return Described(JsonFormat(fields).Parse(line, times));
}

TEST(LogTime, ReadsEverySpellingOfOneMoment) {
  TimeParser times;
  for (const char* text :
       {"10/Oct/2026:13:55:36 -0700", "11/Oct/2026:02:25:36 +0530", "10/OCT/2026:20:55:36 +0000",
        "2026-10-10T20:55:36Z", "2026-10-10t20:55:36z", "2026-10-10T22:55:36+02:00",
        "2026-10-10T22:55:36+0200", "2026-10-10 22:55:36+02", "2026-10-10 20:55:36",
        "2026-10-10 20:55:36 UTC", "1791665736", "1791665736000", "1791665736000000",
        "1791665736000000000"}) {
    EXPECT_EQ(times.Parse(text), kMoment) << text;
  }
  EXPECT_EQ(times.Parse("2026-10-10T20:55:36.123456789Z"), kMoment + 123'456);
  EXPECT_EQ(times.Parse("2026-10-10 20:55:36,5"), kMoment + 500'000);
  EXPECT_EQ(times.Parse("1791665736.000001"), kMoment + 1);
  EXPECT_EQ(times.Parse("1970-01-01T00:00:00Z"), 0);
  EXPECT_EQ(times.Parse("2150-01-01T00:00:00Z"), kLatestTime);
}

TEST(LogTime, GuessesAtNothing) {
  TimeParser times;
  for (const char* text :
       {"", "-", "nan", "inf", "-1", "20261010205", "10/10/2026 20:55:36",
        "31/Feb/2026:20:55:36 +0000", "10/Okt/2026:20:55:36 +0000", "2026-10-10T20:55:61Z",
        "2026-10-10T20:55:3Z", "2026-10-10 20:55:36 PST", "2026-10-10 08:55:36 PM",
        "1969-12-31T23:59:59Z", "2150-01-01T00:00:01Z"}) {
    EXPECT_EQ(times.Parse(text), std::nullopt) << text;
  }
}

TEST(CommonFormat, FindsTheClientAndTheTime) {
  EXPECT_EQ(Common("10.0.0.1 - -"), "10.0.0.1 +0 1");
  EXPECT_EQ(Common("2001:db8::1 ident frank"), "2001:db8::1 +0 1");
  EXPECT_EQ(Common("host.example - \"\""), "host.example +0 1");
  EXPECT_EQ(Common("shop.example:443 10.0.0.1 - -"), "10.0.0.1 +0 1");
  EXPECT_EQ(Common("10.0.0.1 - a user [01/Jan/2100:00:00:00 +0000]"), "10.0.0.1 +0 1");
}

TEST(CommonFormat, TakesNoPrefixForTheClient) {
  for (const char* start : {"Oct 10 20:55:36 web nginx: 10.0.0.1 - -", "web-1 | 10.0.0.1 - -",
                            "6.6.6.6, 10.0.0.1 - -", "2026-10-10T20:55:36.1Z 10.0.0.1 - -", ""}) {
    EXPECT_THAT(Common(start), HasSubstr("neither a JSON object nor")) << start;
  }
}

TEST(JsonFormat, ReadsCaddysAccessLog) {
  EXPECT_EQ(FromJson(R"({"ts":1791665736.25,"logger":"http.log.access.log0",)"
                     R"("request":{"remote_ip":"10.0.0.1","remote_port":"4711"}})"),
            "10.0.0.1 +250000 1");
  EXPECT_EQ(FromJson(R"({"ts":1791665736,"request":{"remote_ip":"::1","client_ip":"10.0.0.2"}})"),
            "10.0.0.2 +0 1");
  EXPECT_THAT(FromJson(R"({"ts":1,"logger":"http.log.error","request":{"remote_ip":"::1"}})"),
              HasSubstr("not from Caddy's access log"));
}

TEST(JsonFormat, ReadsTheFieldsThatItIsTold) {
  const JsonFields fields{.time = "at", .client = "user.id", .cost = "n"};
  const auto read = [&](absl::string_view rest) {
    return FromJson(absl::StrCat(R"({"at":"2026-10-10T20:55:36Z",)", rest, "}"), fields);
  };
  EXPECT_EQ(read(R"("user":{"id":"é\u00e9"},"n":3)"), "éé +0 3");
  EXPECT_EQ(read(R"("user.id":42,"n":"3")"), "42 +0 3");
  EXPECT_EQ(read(R"("user":{"id":["a","b"]},"n":0.0)"), "a +0 0");

  EXPECT_THAT(read(R"("user":{"id":null},"n":1)"), HasSubstr(R"("user.id"; --client-field)"));
  EXPECT_THAT(read(R"("user":{"id":{}},"n":1)"), HasSubstr("neither text nor"));
  EXPECT_THAT(read(R"("user.id":"a")"), HasSubstr("--cost-field"));
  for (const char* cost : {"-1", "1.5", "1e99", "true", "\"1,5\""}) {
    EXPECT_THAT(read(absl::StrCat(R"("user.id":"a","n":)", cost)), HasSubstr("not a whole number"));
  }
  EXPECT_THAT(read(R"("user.id":)"), HasSubstr("not one whole JSON object"));
}

}  // namespace
}  // namespace sluice::replay
