#include "service/http/metrics_text.h"

#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/service/http/site.h"
#include "tests/support/doc_block.h"
#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;

constexpr char kShadowedPolicy[] = R"(
policies:
  default:
    limits:
      real: {algorithm: fixed_window, limit: 3, window: 1h}
      'tri"al\': {algorithm: fixed_window, limit: 1, window: 1h, shadow: true}
)";

std::vector<std::string> MetricLines(const TestSite& site) {
  return absl::StrSplit(site.Metrics(), '\n');
}

TEST(Metrics, CountDecisionsByPolicyLimitAndResult) {
  const TestSite site({.policies = kShadowedPolicy});
  for (int i = 0; i < 4; ++i) site.Call("GET /v1/gate/default", {"X-Forwarded-For: 10.0.0.1"});
  site.Call("POST /v1/allow", {}, "{}");
  EXPECT_THAT(MetricLines(site),
              ::testing::IsSupersetOf({
                  R"(sluice_decisions_total{policy="default",result="allowed"} 3)",
                  R"(sluice_decisions_total{policy="default",result="refused"} 1)",
                  R"(sluice_refusals_total{policy="default",limit="real"} 1)",
                  R"(sluice_shadow_refusals_total{policy="default",limit="tri\"al\\"} 2)",
                  R"(sluice_request_errors_total{cause="invalid"} 1)",
                  R"(sluice_decision_duration_seconds_bucket{le="+Inf"} 5)",
                  "sluice_tracked_clients 2",
                  "sluice_store_ready 1",
              }));
}

TEST(SlowMetrics, PassPromtoolAndAreAllDocumented) {
  const TestSite site({.policies = kShadowedPolicy});
  const Finished check = RunToEnd({"promtool", "check", "metrics"}, {}, site.Metrics());
  EXPECT_EQ(check.exit_code, 0) << check.out << check.err;

  const std::string manual = Contents(SLUICE_SOURCE_DIR "/docs/metrics.md");
  for (const std::string& line : MetricLines(site)) {
    const std::vector<std::string> words = absl::StrSplit(line, ' ');
    if (!line.starts_with("# TYPE ")) continue;
    EXPECT_THAT(manual, HasSubstr("`" + words[2] + "`"));
  }
}

TEST(SlowMetrics, TheSuggestedAlertsAreValidRules) {
  const TempDir files;
  const std::string rules = files.Write("rules.yaml", DocBlock("metrics.md", "yaml", "groups:"));
  const Finished check = RunToEnd({"promtool", "check", "rules", rules});
  EXPECT_EQ(check.exit_code, 0) << check.out << check.err;
}

void ExpectStrangersToAddNoSeries(int strangers) {
  TestSite site;
  const size_t series = MetricLines(site).size();
  Batch batch;
  for (int i = 0; i < strangers; ++i) {
    const std::string name = std::to_string(i);
    batch.Clear();
    for (const Charge& charge : {Charge{.client = name}, Charge{.policy = name, .client = name}}) {
      batch.Add(Action::kAllow);
      batch.AddCharge(charge);
    }
    site.handler().limiter().DecideAndWait(batch);
    site.handler().metrics().Count(batch);
  }
  EXPECT_EQ(site.handler().metrics().invalid_requests, strangers);
  EXPECT_EQ(MetricLines(site).size(), series);
}

TEST(Metrics, ClientsAndUnknownPoliciesAddNoSeries) { ExpectStrangersToAddNoSeries(2'000); }

TEST(SlowMetrics, AMillionOfEachAddNoSeries) { ExpectStrangersToAddNoSeries(1'000'000); }

}  // namespace
}  // namespace sluice::testing
