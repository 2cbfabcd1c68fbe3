#include "core/envoy/request_mapper.h"

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/limiter/limiter.h"
#include "core/store/memory/memory_store.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/core/envoy/rule_text.h"
#include "tests/support/manual_clock.h"

namespace sluice::envoy {
namespace {

constexpr char kRules[] = R"(
- {key: user, rate_limit: {unit: minute, requests_per_unit: 2, name: user}}
- {key: site, value: all, rate_limit: {unit: minute, requests_per_unit: 5}}
- {key: banned, rate_limit: {unit: minute, requests_per_unit: 0}}
- {key: trial, shadow_mode: true, rate_limit: {unit: minute, requests_per_unit: 1}}
- {key: staff, rate_limit: {unlimited: true, name: staff, replaces: [{name: user}]}}
- {key: pro, rate_limit: {unit: minute, requests_per_unit: 9, name: pro,
                          replaces: [{name: user}, {name: team}, {name: staff}]}}
- {key: team, rate_limit: {unit: minute, requests_per_unit: 9, name: team, replaces: [{name: pro}]}}
- {key: model, value: a, quota_mode: true, rate_limit: {unit: minute, requests_per_unit: 1}}
- {key: model, value: b, quota_mode: true, rate_limit: {unit: minute, requests_per_unit: 2}}
- {key: paced, rate_limit: {unit: minute, requests_per_unit: 7, algorithm: gcra, burst: 2}}
)";

Descriptor Costing(absl::string_view entries, uint64_t hits, bool negative = false) {
  Descriptor descriptor = Entries(entries);
  descriptor.hits_addend = hits;
  descriptor.is_negative_hits = negative;
  return descriptor;
}

Descriptor Bringing(absl::string_view entries, uint32_t requests, int unit) {
  Descriptor descriptor = Entries(entries);
  descriptor.limit = {requests, unit};
  return descriptor;
}

class EnvoyRequestMapper : public ::testing::Test {
 protected:
  // "pass" or "refuse", then each status as "REMAINING/LIMIT RESET", with "over" if it is.
  // `meanwhile` runs between the decision and the verdict.
  std::string AskQuery(
      const Query& query, const std::function<void()>& meanwhile = [] {}) {
    RequestMapper mapper;
    Batch batch;
    absl::Status prepared;
    std::string text;
    const auto fill = [&](const PolicySet& policies) {
      prepared = mapper.Prepare(*policies.envoy_rules(), query, batch);
      if (!prepared.ok()) batch.Clear();
    };
    limiter_.Decide(batch, fill, [&] {
      meanwhile();
      text = prepared.ok() ? InWords(mapper.Conclude(batch.decisions())) : prepared.ToString();
    });
    return text;
  }
  static std::string InWords(const absl::StatusOr<Verdict>& verdict) {
    if (!verdict.ok()) return verdict.status().ToString();
    std::string text = verdict->over_limit ? "refuse" : "pass";
    for (const DescriptorStatus& status : verdict->statuses) {
      absl::StrAppend(&text, ", ", status.over_limit ? "over " : "", status.remaining);
      if (status.rule == nullptr) continue;
      absl::StrAppend(&text, "/", status.requests_per_unit, " ", status.seconds_until_reset, "s");
    }
    return text;
  }
  std::string Ask(const std::vector<Descriptor>& descriptors, uint32_t hits = 0) {
    return AskQuery({"d", {descriptors.begin(), descriptors.end()}, hits});
  }
  void Reload(const std::string& descriptors) { limiter_.Reload(PoliciesOf(descriptors)); }
  static std::unique_ptr<PolicySet> PoliciesOf(const std::string& descriptors) {
    const auto rules = std::make_shared<RuleSet>(RulesOf(descriptors).value());
    return PolicySet::Create(rules->Policies(), rules).value();
  }

  testing::ManualClock clock_{kDay + 20 * kSecond + 1};
  Limiter limiter_{PoliciesOf(kRules),
                   std::make_unique<MemoryStore>(MemoryOptions{.clock = &clock_})};
  const Descriptor ana_ = Entries("user=ana");
  const Descriptor site_ = Entries("site=all");
};

TEST_F(EnvoyRequestMapper, WindowsEndOnTheClockAndWaitsRoundUp) {
  EXPECT_EQ(Ask({ana_}), "pass, 1/2 40s");
  EXPECT_EQ(Ask({ana_}), "pass, 0/2 40s");
  EXPECT_EQ(Ask({Entries("user=bo")}), "pass, 1/2 40s");
  EXPECT_EQ(Ask({Entries("banned=x")}), "refuse, over 0/0 40s");
  clock_.Set(kDay + kMinute - 1);
  EXPECT_EQ(Ask({ana_}), "refuse, over 0/2 1s");
  clock_.Set(kDay + kMinute);
  EXPECT_EQ(Ask({ana_}), "pass, 1/2 60s");
}

TEST_F(EnvoyRequestMapper, EachDescriptorGetsAStatusInOrder) {
  EXPECT_EQ(Ask({Entries("other=x"), site_, Entries("staff=x"), Entries(""), site_}),
            "pass, 0, 3/5 40s, 4294967295, 0, 3/5 40s");
  EXPECT_EQ(AskQuery({"other", {ana_, Bringing("a=b", 0, 1)}}), "pass, 0, 0");
}

TEST_F(EnvoyRequestMapper, ABlockedClientCannotDrainASharedLimit) {
  for (int i = 0; i < 8; ++i) Ask({ana_, site_});
  EXPECT_EQ(Ask({ana_, site_}, 1), "refuse, over 0/2 40s, 3/5 40s");
  EXPECT_EQ(Ask({Entries("user=bo"), site_}), "pass, 1/2 40s, 2/5 40s");
}

TEST_F(EnvoyRequestMapper, AStatedCostIsRecordedEvenIfItOvershoots) {
  EXPECT_EQ(Ask({ana_, site_}, 3), "refuse, over 0/2 40s, 2/5 40s");
  EXPECT_EQ(Ask({Costing("site=all", 2)}, 99), "pass, 0/5 40s");
  EXPECT_EQ(Ask({Costing("site=all", 0)}), "pass, 0/5 40s");
  EXPECT_EQ(Ask({Costing("site=all", 1)}), "refuse, over 0/5 40s");
  EXPECT_EQ(Ask({Costing("site=all", 0)}), "refuse, over 0/5 40s");
  EXPECT_EQ(Ask({Costing("user=bo", UINT64_MAX)}), "refuse, over 0/2 40s");
}

TEST_F(EnvoyRequestMapper, NegativeHitsAlwaysPassAndStopAtEmpty) {
  Ask({ana_}, 10);
  EXPECT_EQ(Ask({site_, Costing("user=ana", 1, true)}), "pass, 4/5 40s, 0/2 40s");
  EXPECT_EQ(Ask({ana_, Costing("user=ana", 8, true)}), "pass, 0/2 40s, 1/2 40s");
  EXPECT_EQ(Ask({Costing("user=ana", UINT64_MAX, true)}), "pass, 2/2 40s");
}

TEST_F(EnvoyRequestMapper, AShadowRuleNeverRefusesNorHidesARealOne) {
  const Descriptor trial = Entries("trial=x");
  EXPECT_EQ(Ask({trial, ana_}), "pass, 0/1 40s, 1/2 40s");
  EXPECT_EQ(Ask({trial, ana_}), "pass, 0/1 40s, 0/2 40s");
  EXPECT_EQ(Ask({trial, ana_}), "refuse, 0/1 40s, over 0/2 40s");
}

TEST_F(EnvoyRequestMapper, ReplacedRulesAreDroppedUncharged) {
  const Descriptor pro = Entries("pro=x");
  EXPECT_EQ(Ask({ana_, pro}), "pass, 0, 8/9 40s");
  EXPECT_EQ(Ask({pro, Entries("staff=x"), site_}), "pass, 7/9 40s, 4294967295, 4/5 40s");
  EXPECT_EQ(Ask({Entries("staff=x"), ana_}), "pass, 4294967295, 0");
  EXPECT_EQ(Ask({pro, Entries("team=x"), ana_}), "pass, 0, 0, 0");
  EXPECT_EQ(Ask({ana_}), "pass, 1/2 40s");
}

TEST_F(EnvoyRequestMapper, OneQuotaWithRoomIsEnough) {
  const std::vector<Descriptor> models = {Entries("model=a"), Entries("model=b")};
  EXPECT_EQ(Ask({models[0], Entries("banned=x")}), "refuse, 1/1 40s, over 0/0 40s");
  EXPECT_EQ(Ask(models), "pass, 0/1 40s, 1/2 40s");
  EXPECT_EQ(Ask(models), "pass, over 0/1 40s, 0/2 40s");
  EXPECT_EQ(Ask(models), "refuse, over 0/1 40s, over 0/2 40s");
}

TEST_F(EnvoyRequestMapper, AnotherAlgorithmReportsItsOwnWait) {
  const Descriptor paced = Entries("paced=x");
  EXPECT_EQ(Ask({paced}), "pass, 1/7 9s");
  EXPECT_EQ(Ask({paced}), "pass, 0/7 18s");
  EXPECT_EQ(Ask({paced}), "refuse, over 0/7 9s");
  EXPECT_EQ(Ask({Costing("paced=y", 3)}), "refuse, over 0/7 60s");
}

TEST_F(EnvoyRequestMapper, ALimitInTheRequestSkipsTheRulesAndKeepsItsCountWhenItChanges) {
  EXPECT_EQ(Ask({Bringing("banned=x", 1, 3)}), "pass, 0/1 3580s");
  EXPECT_EQ(Ask({Bringing("banned=x", 1, 3)}), "refuse, over 0/1 3580s");
  EXPECT_EQ(Ask({Bringing("banned=y", 1, 3)}), "pass, 0/1 3580s");
  for (uint32_t limit = 2; limit < 500; ++limit) {
    ASSERT_EQ(Ask({Bringing("banned=x", limit, 3)}), absl::StrCat("pass, 0/", limit, " 3580s"));
  }
  EXPECT_EQ(limiter_.store().status().clients, 2);
}

TEST_F(EnvoyRequestMapper, AVeryLongValueIsLimitedLikeAnyOther) {
  const std::string user = "user=" + std::string(100'000, 'x');
  EXPECT_EQ(Ask({Entries(user + "1")}), "pass, 1/2 40s");
  EXPECT_EQ(Ask({Entries(user + "2")}), "pass, 1/2 40s");
  EXPECT_EQ(Ask({Entries(user + "1")}), "pass, 0/2 40s");
}

TEST_F(EnvoyRequestMapper, AnInvalidRequestNamesItsFieldAndChargesNothing) {
  using ::testing::StartsWith;
  EXPECT_THAT(AskQuery({"", {ana_}}), StartsWith("INVALID_ARGUMENT: domain: "));
  EXPECT_THAT(Ask({}), StartsWith("INVALID_ARGUMENT: descriptors: "));
  for (const int unit : {0, 8, -1}) {
    EXPECT_THAT(Ask({ana_, Bringing("a=b", 1, unit)}),
                StartsWith("INVALID_ARGUMENT: descriptors[1].limit.unit: "));
  }
  EXPECT_THAT(Ask(std::vector(65, ana_), 2), ::testing::HasSubstr("at most 64"));
  EXPECT_THAT(Ask(std::vector(4097, Descriptor())), ::testing::HasSubstr("at most 4096"));
  EXPECT_THAT(Ask(std::vector(64, ana_)), StartsWith("refuse"));
  EXPECT_EQ(Ask({ana_}), "pass, 1/2 40s");
}

TEST_F(EnvoyRequestMapper, ACountOutlivesAReloadThatKeepsItsRule) {
  Ask({ana_});
  Reload("- {key: user, rate_limit: {unit: minute, requests_per_unit: 10, name: renamed}}");
  EXPECT_EQ(Ask({ana_, site_}), "pass, 8/10 40s, 0");
}

TEST_F(EnvoyRequestMapper, ARemovedRuleLastsUntilItsLastCallIsDone) {
  const auto reload = [this] { Reload("- {key: new, rate_limit: {unit: minute}}"); };
  EXPECT_EQ(AskQuery({"d", {ana_}}, reload), "pass, 1/2 40s");
  EXPECT_EQ(Ask({Entries("new=x"), ana_}), "refuse, over 0/0 40s, 0");
  Reload(kRules);
  EXPECT_EQ(Ask({ana_}), "pass, 0/2 40s");
}

}  // namespace
}  // namespace sluice::envoy
