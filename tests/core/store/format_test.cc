// The state that released servers wrote.

#include <gmock/gmock.h>

#include <random>

#include "tests/support/engine/fake_disk.h"
#include "tests/support/engine/samples.h"

namespace sluice::testing {
namespace {

constexpr DiskOptions kNoThreads = {.in_background = false};

Driver StartOn(const std::shared_ptr<FakeDisk>& disk,
               const std::vector<PolicySpec>& policies = SamplePolicies()) {
  return {policies, OpenOn(disk, kNoThreads, policies).value()};
}

TEST(DiskFormat, TheFirstOpensWithoutItsSharedCounters) {
  const auto disk = FakeDisk::Of(SamplePath("format_1"));
  for (int start = 0; start < 2; ++start) {
    ::testing::internal::CaptureStderr();
    Driver driver = StartOn(disk, FirstSamplePolicies());
    const std::string log = ::testing::internal::GetCapturedStderr();
    EXPECT_EQ(log.find("dropping the overflow counters") != log.npos, start == 0) << log;
    const auto remaining = [&](const char* client, Micros time = 0) {
      return RemainingOfEach(driver, {.client = client}, time);
    };
    EXPECT_EQ(remaining("ana"), (Counts{95, 95, 95, 95, 95, 943}));
    EXPECT_EQ(remaining("ana", kMinute), (Counts{95, 95, 98, 95, 95, 943}));
    EXPECT_EQ(remaining("partner"), (Counts{460, 60, 60, 60, 60, 943}));
    EXPECT_EQ(remaining("bo"), (Counts{100, 100, 100, 100, 100, 943}));
    EXPECT_EQ(remaining("cy"), (Counts{99, 99, 99, 99, 99, 943}));
    EXPECT_EQ(remaining("di"), (Counts{100, 100, 100, 100, 100, 943}));
  }
}

TEST(DiskFormat, EachOpensWholeAndGoesOnCounting) {
  for (const char* sample : {"format_1_reloaded", "format_2"}) {
    SCOPED_TRACE(sample);
    const auto disk = FakeDisk::Of(SamplePath(sample));
    StartOn(disk);
    Driver driver = StartOn(disk);
    ExpectTheSamplesUsage(driver);
    EXPECT_EQ(driver.Decide({{{"crowd", "c0", 10}}, kMinute}).retry_after,
              30 * kMinute - 10 * kSecond);

    const int64_t clients = driver.status().clients;
    for (int i = 0; i < 100; ++i) driver.Decide({{{"crowd", "c" + std::to_string(i)}}, kMinute});
    Driver restarted = StartOn(disk->Copy());
    EXPECT_EQ(restarted.status().clients, clients);
    for (int i = 0; i < 100; ++i) {
      EXPECT_EQ(RemainingOfEach(restarted, {"crowd", "c" + std::to_string(i)}), Counts{8 - i % 7});
    }
  }
}

TEST(DiskFormat, AnOverriddenClientsUsageOutlivesItsOverride) {
  std::vector<PolicySpec> policies = SamplePolicies();
  policies[0].overrides.clear();
  Driver driver = StartOn(FakeDisk::Of(SamplePath("format_1_reloaded")), policies);
  EXPECT_EQ(RemainingOfEach(driver, {"quota", "acme"}), (Counts{100, 100, 100, 100}));
}

TEST(DiskFormat, ACrashAtAnyStepOfTheMigrationLosesNothing) {
  const auto disk = FakeDisk::Of(SamplePath("format_1_reloaded"));
  std::mt19937 random(1);
  std::vector<std::shared_ptr<FakeDisk>> crashes;
  disk->before_change = [&] {
    crashes.push_back(disk->Copy());
    for (int i = 0; i < 3; ++i) crashes.push_back(disk->AfterPowerCut(random));
  };
  OpenOn(disk, kNoThreads, SamplePolicies()).value();
  ASSERT_GT(crashes.size(), 40);
  for (const auto& crash : crashes) {
    Driver driver = StartOn(crash);
    ExpectTheSamplesUsage(driver);
  }
}

TEST(DiskFormat, WithNoRoomToMigrateTheOldFilesStayAndLimitsHold) {
  const auto disk = FakeDisk::Of(SamplePath("format_1_reloaded"));
  const auto before = disk->Contents();
  disk->capacity = disk->UsedBytes() + 200;
  Driver driver = StartOn(disk);
  ExpectTheSamplesUsage(driver);
  EXPECT_THAT(driver.status().problem, ::testing::HasSubstr("No space left"));
  EXPECT_TRUE(disk->Contents() == before);
}

}  // namespace
}  // namespace sluice::testing
