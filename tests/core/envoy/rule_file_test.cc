#include "core/envoy/rule_file.h"

#include <sys/stat.h>

#include <filesystem>
#include <string>

#include "core/envoy/rule_folder.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/core/envoy/rule_text.h"
#include "tests/support/temp_dir.h"

namespace sluice::envoy {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string WithRateLimit(const std::string& settings) {
  return "- {key: k, rate_limit: {" + settings + "}}\n";
}

Settings SettingsOf(const std::string& settings) {
  return RulesOf(WithRateLimit(settings)).value().Policies()[0].limits[0].settings;
}

TEST(EnvoyRuleFile, AUnitInAnyCaseIsAWindowOnTheClock) {
  for (const auto& [unit, seconds] : {std::pair<std::string, int64_t>{"second", 1},
                                      {"MINUTE", 60},
                                      {"Hour", 3600},
                                      {"day", 86'400},
                                      {"week", 604'800},
                                      {"month", 2'592'000},
                                      {"year", 31'536'000}}) {
    EXPECT_EQ(SettingsOf("requests_per_unit: 4294967295, unit: " + unit),
              (Settings{AlgorithmKind::kFixedWindow, 4'294'967'295, seconds * kSecond, 0, true}));
  }
}

TEST(EnvoyRuleFile, ARuleMayChooseItsAlgorithm) {
  const std::string rate = "unit: minute, requests_per_unit: 5, algorithm: ";
  using Kind = AlgorithmKind;
  EXPECT_EQ(SettingsOf(rate + "gcra"), (Settings{Kind::kTokenBucket, 5, kMinute, 5}));
  EXPECT_EQ(SettingsOf(rate + "gcra, burst: 2"), (Settings{Kind::kTokenBucket, 5, kMinute, 2}));
  EXPECT_EQ(SettingsOf(rate + "sliding_window"), (Settings{Kind::kSlidingWindow, 5, kMinute}));
  EXPECT_EQ(SettingsOf(rate + "exponential"), (Settings{Kind::kExponential, 5, kMinute}));
  EXPECT_TRUE(SettingsOf(rate + "fixed_window").aligned);
}

TEST(EnvoyRuleFile, AKeyWithNoValueIsAsGoodAsNone) {
  const auto rules = RulesOf("- {key: k, value: , rate_limit: , descriptors: , shadow_mode: }");
  ASSERT_TRUE(rules.ok()) << rules.status();
  EXPECT_TRUE(rules->Find("d")->rules.empty());
  EXPECT_TRUE(RulesOf("").ok());
}

TEST(EnvoyRuleFile, AnErrorGivesThePlaceAndTheMend) {
  const std::string rate = "unit: day, requests_per_unit: 1, ";
  const std::pair<std::string, std::string> cases[] = {
      {"- word", "expected a map with key, value"},
      {"  key: k", "a list, each item starting `- key:`"},
      {"- {value: v}", "key is missing"},
      {"- {key: ''}", "expected a name"},
      {"- {key: k, value: [v]}", "expected text"},
      {"- {key: k, rate-limit: {}}", "did you mean \"rate_limit\"?"},
      {"- {key: k, algorithm: gcra}", "move this inside rate_limit"},
      {"- {key: k, value: v, share_threshold: true}", "on \"k\" needs a value with a *"},
      {"  [{key: k, value: v}, {key: k, value: v}]", "an earlier descriptor is also"},
      {"  [{key: k}, {key: k, value: ''}]", "an earlier descriptor is also"},
      {"- {key: " + std::string(2048, 'k') + "}", "2,048 bytes at most"},
      {WithRateLimit("requests_per_unit: 1"), "unit is missing"},
      {WithRateLimit("unit: minutes"), "did you mean \"minute\"?"},
      {WithRateLimit("unit: unknown"), "unknown value"},
      {WithRateLimit("unit: day, unlimited: true"), "an unlimited rule has no unit"},
      {WithRateLimit("unit: day, requests_per_unit: 4294967296"), "from 0 to 4,294,967,295"},
      {WithRateLimit("unit: day, requests_per_unit: -1"), "from 0 to"},
      {WithRateLimit("unit: day, algorithm: gcra"), "requests_per_unit of at least 1"},
      {WithRateLimit(rate + "burst: 2"), "add `algorithm: token_bucket`"},
      {WithRateLimit(rate + "algorithm: gcra, burst: 0"), "burst must be at least 1"},
      {WithRateLimit(rate + "replaces: [{name: }]"), "replaces[0].name: expected a name"},
      {WithRateLimit(rate + "name: a, replaces: [{name: a}]"), "cannot replace itself"},
  };
  for (const auto& [descriptors, mend] : cases) {
    EXPECT_THAT(std::string(RulesOf(descriptors).status().message()),
                AllOf(HasSubstr(mend), ::testing::ContainsRegex("^d.yaml:[23]: descriptors")));
  }
}

TEST(EnvoyRuleFile, WhatHasNoEffectLoadsWithOneNoticeAFile) {
  const auto rules = RulesOf(
      "- {key: a, detailed_metric: true, metadata: {any: [thing]}}\n"
      "- {key: b, detailed_metric: true, rate_limit: {unit: day, shadow_mode: true}}\n"
      "- {key: c, rate_limit: {unlimited: true, requests_per_unit: 5}}\n");
  ASSERT_TRUE(rules.ok()) << rules.status();
  EXPECT_THAT(rules->notices,
              ElementsAre(StartsWith("d.yaml:3: descriptors[0].detailed_metric: "),
                          HasSubstr("metadata has no effect"),
                          HasSubstr("shadow_mode has no effect here; it belongs beside"),
                          HasSubstr("refuses every request"),
                          HasSubstr("requests_per_unit has no effect on an unlimited rule")));
  EXPECT_FALSE(rules->Policies()[0].limits[0].shadow);
}

TEST(SlowEnvoyRuleFile, AliasesCannotMultiplyDescriptorsWithoutBound) {
  std::string descriptors = "- key: first\n  descriptors: &many\n";
  for (int i = 0; i < 400; ++i) descriptors += "  - key: k" + std::to_string(i) + "\n";
  for (int i = 0; i < 400; ++i)
    descriptors += "- {key: k" + std::to_string(i) + ", descriptors: *many}\n";
  EXPECT_THAT(RulesOf(descriptors).status().ToString(), HasSubstr("100,000 descriptors at most"));
}

std::string FolderProblem(const testing::TempDir& dir,
                          SharedDomains shared = SharedDomains::kRefuse) {
  return std::string{LoadRules(dir.path(), shared).status().message()};
}

TEST(EnvoyRuleFolder, ReadsRuleFilesAndNamesTheOthers) {
  const testing::TempDir dir;
  EXPECT_THAT(FolderProblem(dir), HasSubstr("it has no rule files"));
  // As Kubernetes lays out a ConfigMap.
  dir.Write("..2027/a.yaml", "domain: a");
  std::filesystem::create_symlink("..2027", dir.Path("..data"));
  std::filesystem::create_symlink("..data/a.yaml", dir.Path("a.yaml"));
  dir.Write("config", "domain: b");
  dir.Write("team/c.YML", "domain: c");
  dir.Write("a.yaml~", "domain: a");
  ASSERT_EQ(mkfifo(dir.Path("pipe.yaml").c_str(), 0600), 0);

  const auto rules = LoadRules(dir.path(), SharedDomains::kRefuse);
  ASSERT_TRUE(rules.ok()) << rules.status();
  EXPECT_EQ(rules->domains().size(), 3);
  EXPECT_THAT(rules->notices, ElementsAre(HasSubstr("a.yaml~: not read"), HasSubstr("pipe.yaml")));

  std::filesystem::remove(dir.Path("..data"));
  EXPECT_THAT(FolderProblem(dir), HasSubstr("cannot read " + dir.Path("a.yaml")));
}

TEST(EnvoyRuleFolder, FilesShareADomainOnlyWhenMerging) {
  const testing::TempDir dir;
  dir.Write("1.yaml", "domain: d\ndescriptors: [{key: a, rate_limit: {unlimited: true}}]");
  dir.Write("2.yaml", "domain: d\ndescriptors: [{key: b, rate_limit: {unlimited: true}}]");
  EXPECT_THAT(FolderProblem(dir), HasSubstr("2.yaml:1: domain: another file"));
  EXPECT_EQ(LoadRules(dir.path(), SharedDomains::kMerge).value().Find("d")->rules.size(), 2);
  dir.Write("3.yaml", "domain: d\ndescriptors: [{key: a}]");
  EXPECT_THAT(FolderProblem(dir, SharedDomains::kMerge), HasSubstr("3.yaml:2: descriptors[0]"));
}

TEST(EnvoyRuleFolder, EveryFileNeedsADomain) {
  const testing::TempDir dir;
  for (const auto& [text, mend] : {std::pair{"", "expected a map with domain or descriptors"},
                                   {"descriptors: []", "domain is missing"},
                                   {"domain: ''", "expected a name"},
                                   {"policies: {}", "give it to --config"}}) {
    dir.Write("d.yaml", text);
    EXPECT_THAT(FolderProblem(dir), HasSubstr(mend));
  }
}

}  // namespace
}  // namespace sluice::envoy
