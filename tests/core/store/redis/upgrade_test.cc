// The keys that release 0.1.0 wrote, and goes on using during a rolling upgrade.

#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <string>

#include "absl/strings/escaping.h"
#include "tests/core/store/redis/rig.h"
#include "tests/support/engine/samples.h"

namespace sluice::testing {
namespace {

class RedisUpgrade : public ::testing::Test {
 protected:
  RedisUpgrade() {
    std::ifstream sample(SamplePath("redis_layout_1.txt"));
    for (std::string key, hex; sample >> key >> hex;) SetHex(key, old_values_[key] = hex);
  }

  void SetHex(const std::string& key, const std::string& hex) const {
    constexpr char kScript[] =
        "redis.call('SET', KEYS[1], (ARGV[1]:gsub('..', function(byte) "
        "return string.char(tonumber(byte, 16)) end)))";
    redis_.Run({"EVAL", kScript, "1", key, hex});
  }
  Driver Start(const std::vector<PolicySpec>& policies = SamplePolicies()) const {
    return DriverOn(PatientOptions(redis_.url()), policies);
  }

  const RedisServer redis_;
  std::map<std::string, std::string> old_values_;
};

TEST_F(RedisUpgrade, EveryClientsUsageIsThere) {
  Driver driver = Start();
  ExpectTheSamplesUsage(driver);
  ExpectTheSamplesUsage(driver);
}

TEST_F(RedisUpgrade, AClientThatHasBeenSeenKeepsItsUsageWhenItsOverrideGoes) {
  Driver driver = Start();
  driver.Decide({{{"quota", "acme"}}, kMinute, Action::kPeek});
  std::vector<PolicySpec> policies = SamplePolicies();
  policies[0].overrides.clear();
  driver.Reload(policies);
  EXPECT_EQ(RemainingOfEach(driver, {"quota", "acme"}), (Counts{100, 100, 100, 100}));
}

// An old server finds each charge under the key that it knows. When it changes that key, which is
// here put back as the sample had it but for the time of the change, the new server follows.
TEST_F(RedisUpgrade, OldAndNewServersShareAnOverriddenClientsCounters) {
  Driver driver = Start();
  const Micros later = kMinute + kSecond;
  ASSERT_EQ(driver.Decide({{{"quota", "acme", 70}}, later}).remaining, 30);
  EXPECT_EQ(RemainingOfEach(driver, {"quota", "acme"}), (Counts{530, 530, 530, 30}));

  const auto changed_at = static_cast<double>(later);
  const std::string stamp =
      absl::BytesToHexString({reinterpret_cast<const char*>(&changed_at), sizeof changed_at});
  int changed = 0;
  for (const auto& [key, hex] : old_values_) {
    if (key.ends_with("clock") || HexOf(redis_, key) == hex) continue;
    ++changed;
    SetHex(key, stamp + hex.substr(stamp.size()));
  }
  EXPECT_EQ(changed, 4);
  EXPECT_EQ(RemainingOfEach(driver, {"quota", "acme"}), (Counts{600, 600, 600, 100}));
}

}  // namespace
}  // namespace sluice::testing
