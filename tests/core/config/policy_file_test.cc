#include "core/config/policy_file.h"

#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/policy/policy.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/temp_dir.h"

namespace sluice {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr char kEverySetting[] = R"(policies:
  default:
    limits:
      client:  {algorithm: token_bucket, burst: 2, refill_every: 10s}
      service: {algorithm: sliding_window, per: service, limit: 100, window: 1m}
    overrides:
      - clients: [partner-7, 42]
        limits:
          client: {burst: 50}
          service: unlimited
  login:
    ip_prefix: {v4: 24}
    on_store_error: refuse
    limits:
      attempts:
        algorithm: exponential
        limit: 10
        window: 20m
        count_refused: true
      trial: {algorithm: fixed_window, limit: 1_000, window: 1d, aligned: true, shadow: true}
)";

Settings Bucket(int64_t limit, Micros window, int64_t burst) {
  return {.limit = limit, .window = window, .burst = burst};
}

void ExpectEverySetting(const std::string& text) {
  const auto policies = ParsePolicyFile(text, "p.yaml");
  ASSERT_TRUE(policies.ok()) << policies.status();
  ASSERT_EQ(policies->size(), 2);

  const PolicySpec& first = policies->front();
  EXPECT_EQ(first.name, "default");
  EXPECT_FALSE(first.ip_prefix.has_value());
  EXPECT_EQ(first.on_store_error, OnStoreError::kFail);
  EXPECT_EQ(first.limits.at(0).name, "client");
  EXPECT_EQ(first.limits.at(0).settings, Bucket(1, 10 * kSecond, 2));
  EXPECT_EQ(first.limits.at(0).scope, Scope::kClient);
  EXPECT_EQ(first.limits.at(1).settings, (Settings{AlgorithmKind::kSlidingWindow, 100, kMinute}));
  EXPECT_EQ(first.limits.at(1).scope, Scope::kService);
  EXPECT_THAT(first.overrides.at(0).clients, ElementsAre("partner-7", "42"));
  EXPECT_EQ(first.overrides.at(0).changes.at(0).settings, Bucket(1, 10 * kSecond, 50));
  EXPECT_EQ(first.overrides.at(0).changes.at(1).limit, "service");
  EXPECT_EQ(first.overrides.at(0).changes.at(1).settings, std::nullopt);

  const PolicySpec& login = policies->back();
  EXPECT_EQ(login.ip_prefix.value().v4, 24);
  EXPECT_EQ(login.ip_prefix.value().v6, 64);
  EXPECT_EQ(login.on_store_error, OnStoreError::kRefuse);
  EXPECT_EQ(login.limits.at(0).settings,
            (Settings{AlgorithmKind::kExponential, 10, 20 * kMinute, 0, false, true}));
  EXPECT_FALSE(login.limits.at(0).shadow);
  EXPECT_EQ(login.limits.at(1).settings,
            (Settings{AlgorithmKind::kFixedWindow, 1000, kDay, 0, true}));
  EXPECT_TRUE(login.limits.at(1).shadow);
}

std::string PolicyError(const std::string& text) {
  return std::string(ParsePolicyFile(text, "p.yaml").status().message());
}

// The error after one edit of the good file.
std::string ErrorAfter(absl::string_view from, absl::string_view to) {
  return PolicyError(absl::StrReplaceAll(kEverySetting, {{from, to}}));
}

std::string OneLimit(absl::string_view settings) {
  return absl::StrCat("policies:\n  p:\n    limits:\n      l: {", settings, "}\n");
}

std::string OneOverride(absl::string_view settings, absl::string_view change) {
  return absl::StrCat(OneLimit(settings), "    overrides: [{clients: [c], limits: {l: {", change,
                      "}}}]\n");
}

TEST(PolicyFile, ReadsEverySetting) { ExpectEverySetting(kEverySetting); }

TEST(PolicyFile, ReadsTheSameHoweverItIsSavedOrTyped) {
  ExpectEverySetting(absl::StrCat("\xEF\xBB\xBF", kEverySetting));
  for (const auto& [from, to] :
       std::vector<std::pair<std::string, std::string>>{{"\n", "\r\n"},
                                                        {"\n", "  # note\n\n"},
                                                        {"limit: 10\n", "limit: \"10\"\n"},
                                                        {"true", "Yes"},
                                                        {"token_bucket", "GCRA"},
                                                        {"refuse\n", "Refuse\n"},
                                                        {"10s", "10"}}) {
    SCOPED_TRACE(to);
    ExpectEverySetting(absl::StrReplaceAll(kEverySetting, {{from, to}}));
  }
}

TEST(PolicyFile, AnOverrideChangesOnlyWhatItNames) {
  const auto changed = [](absl::string_view settings, absl::string_view change) {
    const std::string text = OneOverride(absl::StrCat("algorithm: gcra, ", settings), change);
    return ParsePolicyFile(text, "p.yaml").value()[0].overrides[0].changes[0].settings;
  };
  EXPECT_EQ(changed("limit: 3, window: 1s", "limit: 9"), Bucket(9, kSecond, 9));
  EXPECT_EQ(changed("limit: 3, window: 1s, burst: 5", "limit: 9"), Bucket(9, kSecond, 5));
  EXPECT_EQ(changed("limit: 3, window: 1s", "refill_every: 1m"), Bucket(1, kMinute, 3));
  EXPECT_EQ(changed("burst: 2, refill_every: 1s", "limit: 7, window: 1m"), Bucket(7, kMinute, 2));
  EXPECT_EQ(changed("limit: 3, window: 1s", "algorithm: exponential, limit: 7, window: 1m"),
            (Settings{AlgorithmKind::kExponential, 7, kMinute}));
  EXPECT_THAT(PolicyError(OneOverride("algorithm: gcra, burst: 2, refill_every: 1s", "limit: 7")),
              HasSubstr("overrides[0].limits.l: window is missing"));
}

TEST(PolicyFile, AZeroOrOddNumberIsAnErrorThatNamesTheSetting) {
  const std::pair<std::string, std::string> cases[] = {
      {"burst", "algorithm: token_bucket, refill_every: 1s"},
      {"burst", "algorithm: token_bucket, limit: 1, window: 1s"},
      {"refill_every", "algorithm: token_bucket, burst: 1"},
      {"limit", "algorithm: token_bucket, window: 1s"},
      {"limit", "algorithm: exponential, window: 1s"},
      {"window", "algorithm: token_bucket, limit: 1"},
      {"window", "algorithm: sliding_window, limit: 1"},
      {"window", "algorithm: fixed_window, limit: 1"},
      {"window", "algorithm: exponential, limit: 1"}};
  for (const auto& [setting, others] : cases) {
    EXPECT_EQ(PolicyError(OneLimit(absl::StrCat(others, ", ", setting, ": 1"))), "");
    for (const char* value : {"0", "-1", "nan", ".inf", "1e99", "10 parsecs", "1000000000000000",
                              "0.0000001", "''", "~", "[1]", "true"}) {
      EXPECT_THAT(PolicyError(OneLimit(absl::StrCat(others, ", ", setting, ": ", value))),
                  StartsWith(absl::StrCat("p.yaml:4: policies.p.limits.l.", setting, ": ")))
          << others << " with " << value;
    }
  }
}

TEST(PolicyFile, AWindowMayAdmitNothing) {
  EXPECT_EQ(PolicyError(OneLimit("algorithm: fixed_window, limit: 0, window: 1s")), "");
  EXPECT_EQ(PolicyError(OneLimit("algorithm: sliding_window, limit: 0, window: 1s")), "");
}

TEST(PolicyFile, AnErrorGivesThePlaceAndTheMend) {
  EXPECT_EQ(ErrorAfter("count_refused", "count_refuse"),
            "p.yaml:19: policies.login.limits.attempts: unknown key \"count_refuse\"; "
            "did you mean \"count_refused\"?");
  EXPECT_EQ(ErrorAfter("count_refused", "aligned"),
            "p.yaml:19: policies.login.limits.attempts.aligned: exponential does not use this "
            "setting; remove it or use limit, window or count_refused");
  const struct {
    const char* from;
    const char* to;
    const char* place;
    const char* mend;
  } cases[] = {
      {"policies", "polices", ":1: ", "did you mean \"policies\"?"},
      {"overrides", "override", ":6: policies.default:", "did you mean \"overrides\"?"},
      {"exponential", "exponental", ":16: ", "did you mean \"exponential\"?"},
      {"client: {burst", "clint: {burst", ":9: ", "did you mean \"client\"?"},
      {"burst: 2", "burst:2", ":4: ", "put a space after the colon"},
      {"burst: 2", "burst: 2, limit: 1", ":4: ", "not both"},
      {"burst: 2, ", "", ":4: ", "burst is missing"},
      {", refill_every: 10s", "", ":4: ", "the rate is missing"},
      {"algorithm: token_bucket, ", "", ":4: ", "as in `algorithm: token_bucket`"},
      {"per: service", "per: all", ":5: ", "expected client or service"},
      {"login", "default", ":11: ", "already set on line 2"},
      {"login", "envoy:login", ":11: ", "kept for Envoy's rules"},
      {"v4: 24", "v4: 33", ":12: policies.login.ip_prefix.v4", "from 0 to 32"},
      {"refuse\n", "deny\n", ":13: ", "expected fail, allow or refuse"},
      {"shadow: true", "shadow: maybe", ":20: ", "expected true or false"},
      {"[partner-7, 42]", "partner-7", ":7: ", "as in [partner-7]"},
      {"[partner-7, 42]", "[]", ":7: ", "add a client"},
      {"42", "''", ":7: policies.default.overrides[0].clients[1]", "a client's name"},
      {"  default:\n", "  default:\n    ip_prefix: {}\n", ":8: ", "an address or a range"},
      {"unlimited", "{limit: 5}", ":10: ", "can only say `unlimited`"},
      {"{burst: 50}", "{}", ":9: ", "nothing is changed"},
      {"{burst: 50}", "{shadow: true}", ":9: ", "set it on the limit itself"},
      {"{burst: 50}", "{algorithm: fixed_window}", ":9: ", "limit is missing"},
      {"policies:", "domain: web\npolicies:", ":1: ", "--envoy-config"},
  };
  for (const auto& edit : cases) {
    EXPECT_THAT(ErrorAfter(edit.from, edit.to),
                AllOf(StartsWith(absl::StrCat("p.yaml", edit.place)), HasSubstr(edit.mend)));
  }
}

TEST(PolicyFile, BoundsNamesAndLimits) {
  EXPECT_EQ(ErrorAfter("login", std::string(256, 'n')), "");
  EXPECT_THAT(ErrorAfter("login", std::string(257, 'n')), HasSubstr("a name of 1 to 256 bytes"));
  EXPECT_EQ(ErrorAfter("42", std::string(4096, 'c')), "");
  EXPECT_THAT(ErrorAfter("42", std::string(4097, 'c')), HasSubstr("4,096 bytes at most"));
  std::string text = "policies:\n p:\n  limits:\n   l: &l {algorithm: gcra, limit: 1, window: 1}\n";
  for (int i = 2; i <= 64; ++i) absl::StrAppend(&text, "   l", i, ": *l\n");
  EXPECT_EQ(PolicyError(text), "");
  EXPECT_THAT(PolicyError(text + "   l65: *l\n"), HasSubstr("64 limits at most"));
}

TEST(PolicyFile, AnEmptyOrUnfinishedFileIsNotAllowEverything) {
  for (const std::string& text : std::vector<std::string>{
           "", "# policies:\n", "---\n", "{}", "policies:\n", "policies: {}", "policies:\n  p:\n",
           "policies:\n  p:\n    limits:\n", "policies:\n  p:\n    limits: {}\n",
           "policies:\n  p:\n    limits:\n      l: {algorithm: gcra, limit: 1, window: 1",
           OneLimit("algorithm: gcra, limit: 1, window: 1") + "    overrides:\n",
           OneLimit("algorithm: gcra, limit: 1, window: 1") +
               "    overrides:\n    - clients: [a]"}) {
    EXPECT_THAT(PolicyError(text), StartsWith("p.yaml:")) << text;
  }
}

TEST(PolicyFile, ADamagedFileIsRefusedByLineOrAcceptedByTheEngine) {
  std::mt19937 random(4);
  const absl::string_view bytes = " \n\t:-,[]{}&*!|>'\"#%?0x\\";
  int accepted = 0;
  for (int round = 0; round < 400; ++round) {
    std::string text = kEverySetting;
    text.replace(random() % text.size(), random() % 3, 1, bytes[random() % bytes.size()]);
    if (round % 4 == 0) text.resize(random() % text.size());
    const auto policies = ParsePolicyFile(text, "p.yaml");
    if (policies.ok()) {
      ++accepted;
      EXPECT_TRUE(PolicySet::Create(*policies).ok()) << text;
    } else {
      EXPECT_THAT(std::string(policies.status().message()),
                  ::testing::ContainsRegex("^p.yaml:[1-9][0-9]*: "));
    }
  }
  EXPECT_GT(accepted, 0);
}

TEST(PolicyFile, LoadNamesAFileThatIsMissingOrTooLarge) {
  const testing::TempDir dir;
  EXPECT_TRUE(LoadPolicyFile(dir.Write("good.yaml", kEverySetting)).ok());
  EXPECT_THAT(LoadPolicyFile(dir.Path("none.yaml")).status().ToString(), HasSubstr("none.yaml"));
  const std::string large = dir.Write("large.yaml", std::string(kMaxPolicyFileBytes + 1, '#'));
  EXPECT_THAT(LoadPolicyFile(large).status().ToString(), HasSubstr("larger than 16"));
}

TEST(SlowPolicyFile, HoldsAHundredThousandOverrides) {
  std::string text = OneLimit("algorithm: gcra, limit: 1, window: 1s") + "    overrides:\n";
  for (int i = 1; i <= 100'000; ++i) {
    absl::StrAppend(&text, "    - {clients: [c", i, "], limits: {l: {limit: ", i, "}}}\n");
  }
  const auto policies = ParsePolicyFile(text, "p.yaml");
  ASSERT_TRUE(policies.ok()) << policies.status();
  ASSERT_EQ(policies->front().overrides.size(), 100'000);
  EXPECT_EQ(policies->front().overrides.back().changes[0].settings,
            Bucket(100'000, kSecond, 100'000));
}

}  // namespace
}  // namespace sluice
