#include "client/replay/replay.h"

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/replay/line_reader.h"
#include "client/replay/timeline.h"
#include "core/base/text.h"
#include "core/config/policy_file.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/temp_dir.h"

namespace sluice::replay {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

std::string Line(Micros time, const std::string& client, int64_t cost = 1) {
  return absl::StrFormat("{\"ts\":%s,\"who\":\"%s\",\"n\":%d}\n", FormatSeconds(time), client,
                         cost);
}

absl::StatusOr<Report> Replayed(const std::vector<std::string>& logs,
                                const std::vector<PolicySpec>& policies) {
  const testing::TempDir files;
  std::vector<std::string> paths;
  paths.reserve(logs.size());
  for (const std::string& log : logs) paths.push_back(files.Write(absl::StrCat(paths.size()), log));
  return Replay(paths, {.client = "who", .cost = "n"}, policies, [](const Progress&) {});
}

PolicyReport Under(const std::string& policy, const std::string& log) {
  const auto policies = ParsePolicyFile("policies: {p: " + policy + "}", "test").value();
  return Replayed({log}, policies).value().policies.at(0);
}

const std::vector<PolicySpec> kTwoLimits = {
    {"default", {ClientBucket(2, 10 * kSecond), ServiceWindow(3, 10 * kSecond)}}};

TEST(Replay, CountsWhoWasRefusedAndByWhat) {
  const Report report = Replayed({Line(0, "ana") + Line(0, "ana") + Line(0, "ana") + Line(0, "bo") +
                                  Line(kSecond, "cy") + Line(kSecond, "cy") + Line(kMinute, "di")},
                                 kTwoLimits)
                            .value();
  const PolicyReport& policy = report.policies.at(0);
  EXPECT_EQ(policy.allowed, 4);
  EXPECT_EQ(policy.refused, 3);
  EXPECT_EQ(policy.clients, 4);
  EXPECT_EQ(policy.clients_refused, 2);
  EXPECT_EQ(policy.limits.at(0).refused, 1);
  EXPECT_EQ(policy.limits.at(1).refused, 2);
  EXPECT_THAT(policy.most_refused,
              ElementsAre(Field(&ClientReport::name, "cy"), Field(&ClientReport::name, "ana")));
  EXPECT_GT(policy.peak_memory_bytes, 0);
  EXPECT_EQ(report.log.last_time, kMinute);
}

TEST(Replay, KeepsTiesInTheFilesOrder) {
  std::string log = Line(kSecond + 2, "later");
  for (int i = 0; i < 100; ++i) log += Line(kSecond + 1, absl::StrCat("tie", i));
  const PolicyReport policy =
      Under("{limits: {l: {algorithm: sliding_window, per: service, limit: 99, window: 1h}}}", log);
  EXPECT_THAT(policy.most_refused, ElementsAre(Field(&ClientReport::name, "later"),
                                               Field(&ClientReport::name, "tie99")));
}

TEST(Replay, ReportsLinesThatAreTooLateOrUnreadable) {
  const std::string too_long = Line(kHour, std::string(3 * kMaxLineBytes, 'x'));
  const Report report =
      Replayed({Line(kHour, "a") + Line(kHour - kMaxLateness, "b") +
                Line(kHour - kMaxLateness - 1, "c") + "\r\n" + too_long + Line(kHour, "") +
                "1\n2\n3\n4\n" + Line(kHour, "d") + R"({"ts":36)"},
               kTwoLimits)
          .value();
  EXPECT_EQ(report.log.lines, 12);
  EXPECT_EQ(report.log.requests, 3);
  EXPECT_EQ(report.log.late.count, 1);
  EXPECT_EQ(report.log.late.first.at(0).line, 3);
  EXPECT_EQ(report.log.unparsed.count, 7);
  const auto at = [](int line) { return Field(&SkippedLines::Example::line, line); };
  EXPECT_THAT(report.log.unparsed.first, ElementsAre(at(5), at(6), at(7), at(8), at(9)));
}

TEST(Replay, FailsIfNothingCanBeRead) {
  const auto error = [](const std::string& log) {
    return std::string(Replayed({log}, kTwoLimits).status().message());
  };
  EXPECT_THAT(error("\n\n"), HasSubstr("empty"));
  EXPECT_THAT(error("\n{\"ts\":1}\n"), HasSubstr(":2: it has no field \"who\""));
  EXPECT_THAT(error("\xFF\xFE{"), HasSubstr("UTF-16"));
  EXPECT_THAT(error("a\rb\r"), HasSubstr("carriage return"));
}

TEST(Replay, CountsNetworksUnderIpPrefix) {
  const PolicyReport policy = Under(
      "{ip_prefix: {v4: 32, v6: 64}, limits: {l: {algorithm: gcra, burst: 1, refill_every: 1h}}}",
      Line(0, "2001:db8::1") + Line(0, "nobody") + Line(0, "2001:DB8::2") + Line(0, "10.0.0.1"));
  EXPECT_EQ(policy.clients, 2);
  EXPECT_EQ(policy.invalid, 1);
  EXPECT_EQ(policy.most_refused.at(0).name, "2001:db8::/64");
  EXPECT_EQ(policy.limits.at(0).burst->for_all, 2);
}

TEST(Replay, ReportsShadowLimitsAndLeavesOverriddenClientsOutOfTheAdvice) {
  const PolicyReport policy =
      Under(R"({
      limits: {l: {algorithm: gcra, burst: 1, refill_every: 1h, shadow: true}},
      overrides: [{clients: [big], limits: {l: {burst: 90}}}, {clients: [free], limits: {l: unlimited}}]})",
            Line(0, "a") + Line(0, "a") + Line(0, "big", 50) + Line(0, "free", 70));
  EXPECT_EQ(policy.refused, 0);
  EXPECT_EQ(policy.limits.at(0).refused, 1);
  EXPECT_EQ(policy.limits.at(0).burst->for_all, 2);
}

// Lines at distinct times over hours, from a few hundred clients of which some are busy.
std::vector<std::pair<Micros, std::string>> RandomLines(std::mt19937_64& random) {
  std::vector<std::pair<Micros, std::string>> lines;
  Micros time = kDay;
  for (int i = 0; i < 2500; ++i) {
    time += 1 + static_cast<Micros>(random() % (5 * kSecond));
    const std::string client = absl::StrCat(random() % (1 + random() % 400));
    lines.emplace_back(time, Line(time, client, static_cast<int64_t>(random() % 4)));
  }
  return lines;
}

TEST(Replay, DisorderAndSplittingIntoFilesChangeNothing) {
  std::mt19937_64 random(1);
  auto lines = RandomLines(random);
  std::string ordered;
  for (auto& [written, line] : lines) {
    ordered += line;
    written += static_cast<Micros>(random() % (kMaxLateness + 1));
  }
  std::sort(lines.begin(), lines.end());
  // Two servers, one of whose logs was rotated, named newest first.
  std::vector<std::string> files(3);
  for (size_t i = 0; i < lines.size(); ++i) files[i % 9 == 0 ? 2 : i < 1200] += lines[i].second;

  const auto steps = [](const Report& report) {
    EXPECT_EQ(report.log.requests, 2500);
    const Timeline& timeline = report.policies.at(0).timeline;
    std::vector<std::pair<int64_t, int64_t>> counts;
    for (const Timeline::Step& step : timeline.steps)
      counts.emplace_back(step.allowed, step.refused);
    return counts;
  };
  EXPECT_EQ(steps(Replayed(files, kTwoLimits).value()),
            steps(Replayed({ordered}, kTwoLimits).value()));
}

TEST(Replay, TheAdvisedBurstsAreTheSmallestThatAreEnough) {
  for (int seed = 0; seed < 3; ++seed) {
    std::mt19937_64 random(seed);
    std::string log;
    for (const auto& [time, line] : RandomLines(random)) log += line;
    const auto with_burst = [&](int64_t burst) {
      return Under(absl::StrCat("{limits: {l: {algorithm: gcra, limit: 7, window: ",
                                100 + 999 * seed, "s, burst: ", burst, "}}}"),
                   log);
    };
    const PolicyReport first = with_burst(1);
    const BurstAdvice advice = first.limits.at(0).burst.value();
    EXPECT_EQ(with_burst(advice.for_all).refused, 0);
    EXPECT_GT(with_burst(advice.for_all - 1).refused, 0);
    EXPECT_LE(with_burst(advice.for_99_percent).clients_refused * 100, first.clients);
    EXPECT_GT(with_burst(advice.for_99_percent - 1).clients_refused * 100, first.clients);
  }
}

TEST(Timeline, KeepsEveryCountInItsPlaceAsTheStepsLengthen) {
  Timeline timeline;
  for (Micros time = kHour + 7 * kSecond; time < 11 * kHour; time += kMinute) {
    ++StepAt(timeline, time).allowed;
  }
  EXPECT_EQ(timeline.start, kHour);
  EXPECT_EQ(timeline.step, 5 * kMinute);
  EXPECT_EQ(timeline.steps.size(), 120);
  EXPECT_THAT(timeline.steps, ::testing::Each(Field(&Timeline::Step::allowed, 5)));
  StepAt(timeline, kLatestTime);
  EXPECT_LE(timeline.steps.size(), kMaxSteps);
  EXPECT_EQ(timeline.steps.front().allowed, 600);
}

}  // namespace
}  // namespace sluice::replay
