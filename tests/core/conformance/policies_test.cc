// What a policy may say: shadow limits, overrides, address prefixes, and new numbers.

#include <gtest/gtest.h>

#include <optional>
#include <vector>

#include "tests/core/conformance/stores.h"

namespace sluice::testing {
namespace {

TEST_P(Conformance, ExhaustedShadowLimitDoesNotSkipTheRealOnes) {
  Driver driver = StartDefault(
      {{"trial", Fixed(1, kHour), Scope::kClient, /*shadow=*/true}, {"real", Fixed(3, kHour)}});
  int shadow_refusals = 0;
  for (int i = 0; i < 3; ++i) {
    const Answer answer = driver.Decide({.charges = {{.client = "ana"}}, .detail = true});
    EXPECT_TRUE(answer.allowed);
    EXPECT_EQ(answer.remaining, 2 - i);
    shadow_refusals += answer.limits.at(0).retry_after > 0 ? 1 : 0;
  }
  EXPECT_EQ(shadow_refusals, 2);
  EXPECT_EQ(driver.Allow("ana").limit, "real");
}

TEST_P(Conformance, FirstMatchingOverrideWinsAndOtherLimitsStillApply) {
  std::vector<PolicySpec> policies =
      DefaultPolicy({ClientBucket(1, kHour), ServiceWindow(10, kHour)});
  policies[0].overrides = {{{"partner"}, {{"client", Bucket(3, kHour)}}},
                           {{"partner", "monitor"}, {{"client", std::nullopt}}},
                           {{"root"}, {{"client", std::nullopt}, {"service", std::nullopt}}}};
  Driver driver = Start(policies);
  EXPECT_EQ(driver.Passes("ana", 0, 9), 1);
  EXPECT_EQ(driver.Passes("partner", 0, 9), 3);
  EXPECT_EQ(driver.Passes("monitor", 0, 9), 6);
  EXPECT_EQ(driver.Allow("root"), (Answer{.allowed = true, .remaining = kUnlimited}));
}

TEST_P(Conformance, EverySpellingOfAnAddressIsOneClient) {
  std::vector<PolicySpec> policies = Only(Bucket(1, kHour));
  policies[0].ip_prefix = IpPrefix{.v4 = 24, .v6 = 64};
  policies[0].overrides = {{{"10.0.0.0/8"}, {{"only", Bucket(2, kHour)}}}};
  Driver driver = Start(policies);
  EXPECT_TRUE(driver.Allow("192.0.2.1").allowed);
  for (const char* same : {"192.0.2.200", "::ffff:192.0.2.1", "::FFFF:c000:0201"}) {
    EXPECT_FALSE(driver.Allow(same).allowed) << same;
  }
  EXPECT_TRUE(driver.Allow("192.0.3.1").allowed);
  EXPECT_TRUE(driver.Allow("2001:db8::1").allowed);
  EXPECT_FALSE(driver.Allow("2001:0DB8:0:0:ffff::2").allowed);
  EXPECT_TRUE(driver.Allow("2001:db8:0:1::1").allowed);
  EXPECT_EQ(driver.Passes("10.1.1.1", 0, 3), 2);
  EXPECT_EQ(driver.Passes("10.1.2.1", 0, 3), 2);
  EXPECT_TRUE(absl::IsInvalidArgument(driver.Decide({{{.client = "ana"}}}).error));
}

TEST_P(Conformance, OldStateDoesNotOutliveAChangedWindow) {
  Driver driver = StartDefault({ServiceWindow(5, kHour)});
  ASSERT_EQ(driver.Passes("", 0, 6), 5);
  driver.Reload(DefaultPolicy({ServiceWindow(10, kHour)}));
  EXPECT_EQ(driver.Passes("", 0, 6), 5);
  driver.Reload(DefaultPolicy({ServiceWindow(3, kHour)}));
  EXPECT_EQ(driver.Peek("", 0, 0).remaining, 0);
  driver.Reload(DefaultPolicy({ServiceWindow(3, kMinute)}));
  EXPECT_EQ(driver.Allow("").retry_after, kMinute);
}

TEST_P(Conformance, OldStateDoesNotOutliveAChangedBucket) {
  Driver driver = Start(Only(Bucket(1, kHour)));
  ASSERT_TRUE(driver.Allow("ana", 0).allowed);
  driver.Reload(Only(Bucket(1, kSecond)));
  EXPECT_EQ(driver.Allow("ana", 0).retry_after, kSecond);
  EXPECT_EQ(driver.Allow("ana", kSecond - 1).retry_after, 1);
  EXPECT_TRUE(driver.Allow("ana", kSecond).allowed);
}

TEST_P(Conformance, AmountUsedCarriesOverToNewNumbers) {
  for (size_t i = 0; i < EveryAlgorithm(1).size(); ++i) {
    Driver driver = Start(Only(EveryAlgorithm(5)[i]));
    ASSERT_EQ(driver.Passes("ana", 0, 3), 3);
    driver.Reload(Only(EveryAlgorithm(10)[i]));
    EXPECT_EQ(driver.Passes("ana", 0, 10), 7) << Describe(Only(EveryAlgorithm(5)[i]));
  }
}

TEST_P(Conformance, NewNumbersGovernFromTheReloadOn) {
  Driver driver = Start(Only(Bucket(100, kSecond)));
  ASSERT_TRUE(driver.Allow("ana", 0, 100).allowed);
  ASSERT_TRUE(driver.Allow("bo", 40 * kSecond + kSecond / 2).allowed);
  const std::vector<PolicySpec> slower = Only(Bucket(100, kHour));
  driver.Reload(slower);
  const Micros due = 40 * kSecond + kSecond / 2 + kHour / 2;
  EXPECT_EQ(driver.Peek("ana", kMinute, 41).retry_after, due - kMinute);

  // Neither the passing of the old numbers' time nor a reload that changes nothing moves that.
  ASSERT_TRUE(driver.Allow("cy", 10 * kMinute).allowed);
  driver.Reload(slower);
  EXPECT_EQ(driver.Allow("ana", due - 1, 41).retry_after, 1);
  EXPECT_TRUE(driver.Allow("ana", due, 41).allowed);
}

TEST_P(Conformance, ReloadDoesNotReviveWhatHadExpired) {
  for (Settings settings : EveryAlgorithm(2)) {
    Driver driver = Start(Only(settings));
    ASSERT_EQ(driver.Passes("ana", 0, 2), 2);
    ASSERT_TRUE(driver.Allow("bo", 3 * kDay).allowed);
    settings.window *= 1000;
    driver.Reload(Only(settings));
    EXPECT_EQ(driver.Passes("ana", 3 * kDay, 3), 2);
  }
}

TEST_P(Conformance, StateBelongsToNamesAndNotToPlaces) {
  Driver driver = Start(Only(Bucket(3, kHour)));
  ASSERT_EQ(driver.Passes("ana", 0, 2), 2);
  driver.Reload({{"other", {{"only", Bucket(3, kHour)}}},
                 {kDefaultPolicy, {{"first", Bucket(2, kHour)}, {"only", Bucket(3, kHour)}}}});
  EXPECT_EQ(driver.Passes("ana", 0, 3), 1);
  EXPECT_EQ(driver.Decide({{{"other", "ana"}}}).remaining, 2);
}

TEST_P(Conformance, NewAlgorithmStartsFresh) {
  Driver driver = Start(Only(Bucket(2, kHour)));
  for (const Settings& next : {Sliding(2, kHour), Fixed(2, kHour), Exponential(2, kHour)}) {
    driver.Passes("ana", 0, 2);
    driver.Reload(Only(next));
    EXPECT_EQ(driver.Passes("ana", 0, 3), 2);
  }
}

TEST_P(Conformance, UsageFollowsAClientIntoAnOverrideAndOut) {
  for (size_t i = 0; i < EveryAlgorithm(1).size(); ++i) {
    const std::vector<PolicySpec> plain = Only(EveryAlgorithm(1000)[i]);
    SCOPED_TRACE(Describe(plain));
    Driver driver = Start(plain);
    const auto remaining_with = [&](const std::optional<Settings>& settings) {
      std::vector<PolicySpec> policies = plain;
      policies[0].overrides = {{{"ana"}, {{"only", settings}}}};
      driver.Reload(policies);
      return driver.Allow("ana", 0, 50).remaining;
    };
    ASSERT_TRUE(driver.Allow("ana", 0, 800).allowed);
    EXPECT_EQ(remaining_with(EveryAlgorithm(1500)[i]), 650);
    EXPECT_EQ(remaining_with(EveryAlgorithm(100)[i]), 0);
    EXPECT_EQ(remaining_with(std::nullopt), kUnlimited);
    driver.Reload(plain);
    EXPECT_EQ(driver.Peek("ana").remaining, 150);
  }
}

TEST_P(Conformance, UsageComesBackWithItsLimit) {
  for (const Settings& settings : EveryAlgorithm(1000)) {
    Driver driver = Start(Only(settings));
    ASSERT_TRUE(driver.Allow("ana", 0, 900).allowed);
    driver.Reload(DefaultPolicy({{"mistyped", settings}}));
    EXPECT_EQ(driver.Allow("ana").remaining, 999);
    driver.Reload(Only(settings));
    EXPECT_EQ(driver.Peek("ana").remaining, 100);
  }
}

TEST_P(Conformance, AnEditThatIsUndoneBeforeTheNextRequestChangesNothing) {
  Driver driver = Start(Only(Bucket(10, kHour)));
  ASSERT_TRUE(driver.Allow("ana", 0, 10).allowed);
  driver.Reload(Only(Bucket(10, kSecond)));
  ASSERT_TRUE(driver.Allow("bo", kMinute).allowed);
  driver.Reload(Only(Bucket(10, kHour)));
  EXPECT_EQ(driver.Allow("ana", kMinute).retry_after, 59 * kMinute);
}

TEST_P(Conformance, AnotherClientsOverrideDoesNotMoveTheMomentOfAChange) {
  Driver driver = Start(Only(Bucket(1, kHour)));
  ASSERT_TRUE(driver.Allow("ana", 0).allowed);
  std::vector<PolicySpec> faster = Only(Bucket(1, 10 * kMinute));
  driver.Reload(faster);
  ASSERT_TRUE(driver.Allow("bo", 6 * kMinute).allowed);
  faster[0].overrides = {{{"bo"}, {{"only", Bucket(1, kDay)}}}};
  driver.Reload(faster);
  EXPECT_EQ(driver.Allow("ana", 6 * kMinute).retry_after, 4 * kMinute);
}

TEST_P(Conformance, ARangeNarrowerThanThePrefixIsAClientOfItsOwn) {
  std::vector<PolicySpec> policies =
      DefaultPolicy({{"changed", Bucket(2, kHour)}, {"kept", Bucket(4, kHour)}});
  policies[0].ip_prefix = IpPrefix{.v4 = 24};
  policies[0].overrides = {{{"10.0.0.0/30"}, {{"changed", Bucket(9, kHour)}}}};
  Driver driver = Start(policies);
  EXPECT_EQ(driver.Passes("10.0.0.1", 0, 3) + driver.Passes("10.0.0.2", 0, 3), 4);
  EXPECT_EQ(driver.Passes("10.0.0.4", 0, 3) + driver.Passes("10.0.0.5", 0, 3), 2);
}

TEST_P(Conformance, AnOverrideThatAnotherShadowsGivesNothingOnAReload) {
  auto policies = DefaultPolicy({{"a", Bucket(9, kHour)}, {"b", Bucket(1, kHour)}});
  policies[0].ip_prefix = IpPrefix{};
  policies[0].overrides = {{{"10.0.0.0/8"}, {{"a", std::nullopt}}},
                           {{"10.1.2.3"}, {{"b", std::nullopt}}}};
  Driver driver = Start(policies);
  ASSERT_EQ(driver.Passes("10.1.2.3", 0, 2), 1);
  driver.Reload(policies);
  EXPECT_EQ(driver.Passes("10.1.2.3", 0, 2), 0);
}

}  // namespace
}  // namespace sluice::testing
