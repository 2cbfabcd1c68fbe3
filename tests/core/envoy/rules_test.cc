#include "core/envoy/rules.h"

#include <fnmatch.h>

#include <random>
#include <set>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "gtest/gtest.h"
#include "tests/core/envoy/rule_text.h"

namespace sluice::envoy {
namespace {

constexpr char kTree[] = R"(
- {key: user, rate_limit: &limit {unit: hour, requests_per_unit: 1}}
- {key: user, value: "a*", rate_limit: *limit}
- {key: user, value: "ab*", rate_limit: *limit}
- {key: user, value: abc, rate_limit: *limit}
- {key: user, value: friend}
- {key: tag, value: "*", rate_limit: *limit}
- {key: tag, rate_limit: *limit}
- key: site
  descriptors:
  - {key: verb, rate_limit: *limit}
- key: site
  value: "*.org"
  share_threshold: true
  rate_limit: *limit
  descriptors:
  - {key: page, rate_limit: *limit}
- {key: a_b, rate_limit: *limit}
- {key: port, value: 80, rate_limit: *limit}
)";

// "POLICY CLIENT", or "none".
std::string Reached(absl::string_view entries) {
  const RuleSet rules = RulesOf(kTree).value();
  std::string client;
  const Rule* rule = rules.Find("d")->Match(Entries(entries).entries, client);
  return rule == nullptr ? "none" : rule->policy + " " + client;
}

TEST(EnvoyMatching, TheValueBeatsTheFirstWildcardWhichBeatsTheKey) {
  EXPECT_EQ(Reached("user=abc"), "envoy:d|user=abc ");
  EXPECT_EQ(Reached("user=abd"), "envoy:d|user=a* user=abd");
  EXPECT_EQ(Reached("user=Abc"), "envoy:d|user user=Abc");
  EXPECT_EQ(Reached("user="), "envoy:d|user user");
  EXPECT_EQ(Reached("tag="), "envoy:d|tag=* tag");
  EXPECT_EQ(Reached("port=80"), "envoy:d|port=80 ");
}

TEST(EnvoyMatching, OnlyTheLastEntrysRuleApplies) {
  EXPECT_EQ(Reached("site=x verb=GET"), "envoy:d|site|verb site=x|verb=GET");
  for (const char* entries : {"", "site=x", "user=friend", "user=x verb=GET", "verb=GET", "User=x",
                              "site=x.org verb=GET", "a=b"}) {
    EXPECT_EQ(Reached(entries), "none") << entries;
  }
}

TEST(EnvoyMatching, ASharedWildcardLeavesOnlyItsOwnValueOut) {
  EXPECT_EQ(Reached("site=x.org"), "envoy:d|site=*.org ");
  EXPECT_EQ(Reached("site=x.org page=1"), "envoy:d|site=*.org|page page=1");
}

std::string RandomText(std::mt19937& random, absl::string_view letters, size_t most) {
  std::string text(random() % (most + 1), ' ');
  for (char& c : text) c = letters[random() % letters.size()];
  return text;
}

TEST(EnvoyMatching, WildcardsAgreeWithTryingEachPatternInTurn) {
  std::mt19937 random(7);
  for (int round = 0; round < 300; ++round) {
    std::vector<std::string> patterns(5);
    Wildcards wildcards;
    for (std::string& pattern : patterns) {
      pattern = RandomText(random, "ab", 3) + "*";
      pattern += RandomText(random, "ab*", 4);
      wildcards.Add(pattern);
    }
    for (int i = 0; i < 20; ++i) {
      const std::string text = RandomText(random, "ab/", 7);
      const auto first = std::find_if(patterns.begin(), patterns.end(), [&](const auto& pattern) {
        return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
      });
      const std::string* found = wildcards.FirstMatch(text);
      ASSERT_EQ(found != nullptr ? *found : "", first != patterns.end() ? *first : "") << text;
    }
  }
}

TEST(EnvoyPaths, DifferentEntriesNeverMakeTheSameName) {
  const std::vector<std::string> texts = {"", "a", "|", "=", "%", "%7c", "a|a", "a=a", {'\0'}};
  std::vector<Entry> entries;
  for (const std::string& key : texts) {
    for (const std::string& value : texts) entries.push_back({key, value});
  }
  std::set<std::string> clients;
  const auto add = [&](const std::vector<Entry>& path) {
    std::string client;
    for (const Entry& entry : path) AppendToPath(entry, client);
    FitAsClient(client);
    EXPECT_TRUE(clients.insert(client).second) << Printable(client);
  };
  add({});
  for (const Entry& first : entries) {
    add({first});
    for (const Entry& second : entries) add({first, second});
  }
  EXPECT_EQ(DomainPath("d|user"), "envoy:d%7cuser");
}

}  // namespace
}  // namespace sluice::envoy
