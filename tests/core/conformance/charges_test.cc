// What a request may ask for: costs, several charges, adjustments, resets and detail.

#include <gtest/gtest.h>

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "tests/core/conformance/stores.h"

namespace sluice::testing {
namespace {

std::vector<PolicySpec> UserAndTenant(const Settings& user, const Settings& tenant) {
  return {{"user", {{"u", user}}}, {"tenant", {{"t", tenant}}}};
}

int64_t RemainingFor(Driver& driver, absl::string_view policy, absl::string_view client) {
  return driver.Decide({{{policy, client}}, 0, Action::kPeek}).remaining;
}

TEST_P(Conformance, ChargesPassOrFailAsAWhole) {
  for (const Settings& settings : EveryAlgorithm(5)) {
    Driver driver = Start(UserAndTenant(settings, Sliding(4, kHour)));
    const Call call = {{{"user", "ana", 2}, {"tenant", "acme", 3}}};
    EXPECT_EQ(driver.Decide(call), (Answer{.allowed = true, .remaining = 1}));
    EXPECT_EQ(driver.Decide(call),
              (Answer{.retry_after = kHour, .remaining = 1, .policy = "tenant", .limit = "t"}));
    EXPECT_EQ(RemainingFor(driver, "user", "ana"), 3);
  }
}

TEST_P(Conformance, ChargesThatMeetOnOneCounterAddUp) {
  Driver driver = StartDefault({ClientBucket(3, kHour), ServiceWindow(4, kHour)});
  EXPECT_TRUE(driver.Decide({{{"", "ana", 2}, {"default", "ana", 2}}}).exceeds_capacity);
  EXPECT_EQ(driver.Decide({{{"", "ana", 3}, {"", "bo", 2}}}).limit, "service");
  EXPECT_TRUE(driver.Decide({{{"", "ana", kUnlimited}, {"", "ana", kUnlimited}}}).exceeds_capacity);
  EXPECT_EQ(driver.Decide({{{"", "ana", 1}, {"", "bo", 2}}}).remaining, 1);
}

TEST_P(Conformance, RacingChargesInEitherOrderNeverAdmitTooMuch) {
  Driver driver = Start(UserAndTenant(Bucket(1000, kHour), Sliding(50, kHour)));
  std::atomic<int> passed = 0;
  std::vector<std::jthread> threads;
  for (int n = 0; n < 8; ++n) {
    Call call = {{{"user", "ana"}, {"tenant", "acme"}}};
    if (n % 2 == 0) std::swap(call.charges[0], call.charges[1]);
    threads.emplace_back([&driver, &passed, call] {
      for (int i = 0; i < 30; ++i) passed += driver.Decide(call).allowed ? 1 : 0;
    });
  }
  threads.clear();
  EXPECT_EQ(passed, 50);
  EXPECT_EQ(RemainingFor(driver, "user", "ana"), 950);
}

TEST_P(Conformance, BatchIsDecidedInOrderAroundAnInvalidRequest) {
  Driver driver = Start(UserAndTenant(Bucket(2, kHour), Bucket(2, kHour)));
  const Call alone = {{{"user", "ana"}}};
  const Call both = {{{"user", "ana"}, {"tenant", "acme"}}};
  const std::vector<Answer> answers =
      driver.DecideBatch({both, {{{"nobody", "ana"}}}, alone, both, alone});
  EXPECT_TRUE(absl::IsNotFound(answers[1].error));
  EXPECT_TRUE(answers[0].allowed && answers[2].allowed);
  EXPECT_EQ(answers[3].retry_after, kHour);
  EXPECT_EQ(answers[4].retry_after, kHour);
  EXPECT_EQ(RemainingFor(driver, "tenant", "acme"), 1);
}

TEST_P(Conformance, LargestBatchAndLargestRequestAreDecided) {
  Driver driver = Start(Only(Bucket(kMaxBatch, kHour)));
  std::vector<std::string> names;
  Call widest;
  for (size_t i = 0; i < kMaxCharges; ++i) names.push_back("client " + std::to_string(i));
  for (const std::string& name : names) widest.charges.push_back({.client = name});
  EXPECT_EQ(driver.Decide(widest).remaining, kMaxBatch - 1);

  const std::vector<Answer> answers =
      driver.DecideBatch(std::vector<Call>(kMaxBatch, {{widest.charges.back()}}));
  for (size_t i = 0; i + 1 < kMaxBatch; ++i) ASSERT_EQ(answers[i].remaining, kMaxBatch - 2 - i);
  EXPECT_FALSE(answers.back().allowed);
}

TEST_P(Conformance, NamesJoinedByASeparatorDoNotCollide) {
  for (const std::string& separator : {std::string("_"), std::string(":"), std::string("{"),
                                       std::string("}"), std::string("}{"), std::string(1, '\0')}) {
    const std::string joined_policy = "a" + separator + "b";
    const std::string joined_client = "b" + separator + "c";
    const LimitSpec one = {"l", Fixed(1, kHour)};
    Driver driver = Start({{joined_policy, {one}}, {"a", {one}}});
    EXPECT_TRUE(driver.Decide({{{joined_policy, "c"}}}).allowed);
    EXPECT_TRUE(driver.Decide({{{"a", joined_client}}}).allowed);
    EXPECT_TRUE(driver.Decide({{{"a", "b"}}}).allowed);
    EXPECT_FALSE(driver.Decide({{{"a", joined_client}}}).allowed);
  }
}

TEST_P(Conformance, CostZeroPassesUnlessOverdrawnAndStoresNothing) {
  for (const Settings& settings : EveryAlgorithm(2)) {
    Driver driver = Start(Only(settings));
    const Answer look = driver.Decide({{{.client = "ana", .cost = 0}}, 0, Action::kAllow, true});
    EXPECT_EQ(look.limits.at(0).reset_after, 0);
    EXPECT_EQ(driver.Passes("ana", 0, 3), 2);
    EXPECT_TRUE(driver.Allow("ana", 0, 0).allowed);
    driver.Adjust("ana", 0, 1);
    const Micros wait = driver.Allow("ana", 0, 0).retry_after;
    EXPECT_FALSE(driver.Allow("ana", wait - 1, 0).allowed);
    EXPECT_TRUE(driver.Allow("ana", wait, 0).allowed);
  }
}

TEST_P(Conformance, RefundsWorkAtZeroAndNeverOverfill) {
  for (const Settings& settings : EveryAlgorithm(10)) {
    Driver driver = Start(Only(settings));
    ASSERT_TRUE(driver.Allow("ana", 0, 10).allowed);
    EXPECT_EQ(driver.Adjust("ana", 0, -3).remaining, 3);
    EXPECT_EQ(driver.Adjust("ana", 0, -100).remaining, 10);
    EXPECT_EQ(driver.Adjust("new", 0, -100).remaining, 10);
    EXPECT_EQ(driver.Passes("ana", 0, 11), 10);
  }
}

TEST_P(Conformance, HugeOverdraftsAreCountedInFullOrRefused) {
  for (const Settings& settings : EveryAlgorithm(10)) {
    Driver driver = Start(Only(settings));
    const Call overdraw = {{{.client = "ana", .cost = kMaxAmount}}, kLatestTime, Action::kAdjust};
    ASSERT_TRUE(driver.Allow("ana", kLatestTime, 10).allowed);
    int64_t recorded = 0;
    for (const Answer& answer : driver.DecideBatch(std::vector<Call>(20, overdraw))) {
      ASSERT_TRUE(answer.error.ok() ? answer.remaining == 0
                                    : absl::IsInvalidArgument(answer.error));
      recorded += answer.error.ok() ? 1 : 0;
    }
    EXPECT_LT(recorded, 20);
    while (recorded-- > 0) driver.Adjust("ana", kLatestTime, -kMaxAmount);
    EXPECT_EQ(driver.Peek("ana", kLatestTime).remaining, 0);
  }
}

TEST_P(Conformance, AnAdjustmentThatABucketCannotCountIsAnErrorAndRecordsNothing) {
  Driver driver = StartDefault({{"a", Fixed(20, kDay)}, {"b", Bucket(10, kMinute)}});
  ASSERT_TRUE(driver.Allow("ana", 0, 10).allowed);
  const Answer answer =
      driver.Decide({{{.client = "ana", .cost = 1'000'000'000}}, 0, Action::kAdjust});
  EXPECT_EQ(answer.error, absl::InvalidArgumentError(
                              "amount: it would overdraw limit \"b\" of policy \"default\" beyond "
                              "52,596,000, which is the most that it can count"));
  EXPECT_TRUE(driver.Allow("ana", kMinute).allowed);
}

TEST_P(Conformance, ResetErasesOneClientAndLeavesTheService) {
  for (const Settings& settings : EveryAlgorithm(2)) {
    Driver driver = StartDefault({{"client", settings}, ServiceWindow(5, kHour)});
    ASSERT_EQ(driver.Passes("ana", 0, 2) + driver.Passes("bo", 0, 2), 4);
    driver.Reset("ana");
    EXPECT_FALSE(driver.Allow("bo").allowed);
    EXPECT_EQ(driver.Passes("ana", 0, 2), 1);
  }
}

TEST_P(Conformance, ResetErasesAPolicyThatIsServiceWideAlone) {
  Driver driver = StartDefault({ServiceWindow(1, kHour)});
  EXPECT_EQ(driver.Passes("", 0, 2), 1);
  EXPECT_THROW(driver.Reset("ana"), std::exception);
  driver.Reset("");
  EXPECT_EQ(driver.Passes("", 0, 2), 1);
}

TEST_P(Conformance, DetailDescribesEachLimitAsTheCallLeftIt) {
  Driver driver = StartDefault({ClientBucket(2, 10 * kSecond),
                                ServiceWindow(100, kMinute),
                                {"average", Exponential(10, kMinute)}});
  driver.Allow("ana", 0);
  driver.Allow("ana", 0);
  driver.Allow("bo", kSecond);
  const Answer answer = driver.Decide({{{.client = "ana"}}, 2 * kSecond, Action::kAllow, true});
  ASSERT_EQ(answer.limits.size(), 3);
  EXPECT_EQ(answer.limits[0],
            (LimitAnswer{"default", "client", 1, 2, 0, 8 * kSecond, 8 * kSecond, 18 * kSecond}));
  EXPECT_EQ(answer.limits[1],
            (LimitAnswer{"default", "service", 1, 100, 97, 0, 58 * kSecond, 59 * kSecond}));
  EXPECT_NEAR(answer.limits[2].rate.value_or(0), 1.934432201, 1e-9);  // 2e^(-2/60)
}

TEST_P(Conformance, IncurredCostIsRecordedEvenWhenRefused) {
  Driver driver = Start(UserAndTenant(Fixed(5, kHour), Fixed(5, kHour)));
  const Charge plain = {"tenant", "acme"};
  EXPECT_TRUE(driver.Decide({{{"user", "ana", 4, /*incurred=*/true}, plain}}).allowed);
  EXPECT_FALSE(driver.Decide({{{"user", "ana", 4, /*incurred=*/true}, plain}}).allowed);
  EXPECT_EQ(RemainingFor(driver, "tenant", "acme"), 4);
  EXPECT_FALSE(driver.Decide({{{"user", "ana", 0}}}).allowed);
  EXPECT_TRUE(driver.Decide({{{"user", "ana", -5, /*incurred=*/true}, plain}}).allowed);
  EXPECT_EQ(RemainingFor(driver, "user", "ana"), 2);
  EXPECT_TRUE(absl::IsInvalidArgument(driver.Decide({{{"user", "ana", -1}}}).error));
}

TEST_P(Conformance, OneAlternativeWithRoomIsEnough) {
  Driver driver = Start(UserAndTenant(Fixed(1, kHour), Fixed(2, kMinute)));
  const Call call = {{{.policy = "user", .client = "ana", .alternative = true},
                      {.policy = "tenant", .client = "acme", .alternative = true}}};
  EXPECT_TRUE(driver.Decide(call).allowed);
  EXPECT_TRUE(driver.Decide(call).allowed);
  EXPECT_EQ(driver.Decide(call).retry_after, kMinute);
}

TEST_P(Conformance, ChargeMayStateItsOwnLimit) {
  Driver driver = Start(Only(Fixed(100, kHour)));
  const Call call = {{{.client = "ana", .limit = 2}}};
  EXPECT_EQ(driver.Decide(call).remaining, 1);
  EXPECT_TRUE(driver.Decide(call).allowed);
  EXPECT_EQ(driver.Decide(call).retry_after, kHour);
  EXPECT_EQ(driver.Allow("ana").remaining, 97);
}

}  // namespace
}  // namespace sluice::testing
