// Disks that fill, fail or freeze under a running store.

#include <gmock/gmock.h>

#include <random>
#include <thread>

#include "tests/core/store/disk_rig.h"
#include "tests/support/process.h"

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;

TEST_F(Disk, AFullDiskStopsNoLimitAndIsCaughtUpWith) {
  Spend(20);
  disk_->capacity = disk_->UsedBytes() + 10;
  Spend(480);
  driver_.Reset("c0");
  EXPECT_FALSE(StoreOf(driver_).Sync().ok());
  EXPECT_FALSE(StoreOf(driver_).Compact().ok());
  EXPECT_EQ(driver_.Peek("c1").remaining, 950);
  EXPECT_THAT(driver_.status().problem, HasSubstr("No space left"));
  EXPECT_GT(driver_.status().errors, 0);
  EXPECT_TRUE(driver_.status().ready);
  EXPECT_EQ(Counted(disk_->Copy()), Both(20));

  disk_->capacity *= 100;
  ASSERT_TRUE(StoreOf(driver_).Compact().ok());
  EXPECT_EQ(driver_.status().problem, "");
  Spend(1);
  EXPECT_EQ(Counted(disk_->Copy()), std::pair(int64_t{501}, int64_t{451}));
}

TEST_F(Disk, AFailedSyncIsNeverTrustedAgain) {
  std::mt19937 random(1);
  Spend(5);
  ASSERT_TRUE(StoreOf(driver_).Sync().ok());
  Spend(100);
  disk_->syncs_fail = true;
  EXPECT_FALSE(StoreOf(driver_).Sync().ok());
  disk_->syncs_fail = false;
  Spend(100);
  EXPECT_FALSE(StoreOf(driver_).Sync().ok());
  EXPECT_THAT(driver_.status().problem, HasSubstr("Input/output error"));
  for (int i = 0; i < 20; ++i) EXPECT_GE(Counted(disk_->AfterPowerCut(random)).first, 5);

  // A server that starts now reads pages that the device does not have.
  const std::shared_ptr<FakeDisk> restarted = disk_->Copy();
  EXPECT_EQ(Counted(restarted), Both(105));
  EXPECT_EQ(Counted(restarted->AfterPowerCut(random)), Both(105));

  ASSERT_TRUE(StoreOf(driver_).Compact().ok());
  EXPECT_EQ(Counted(disk_->AfterPowerCut(random)), Both(205));
}

TEST_F(Disk, LimitsHoldOnAFileSystemThatHasShutDown) {
  Spend(10);
  disk_->shut_down = true;
  Spend(10);
  EXPECT_FALSE(StoreOf(driver_).Compact().ok());
  EXPECT_EQ(driver_.Peek("c1").remaining, 998);
  EXPECT_THAT(driver_.status().problem, HasSubstr("Input/output error"));
  EXPECT_TRUE(driver_.status().ready);
  EXPECT_EQ(Counted(disk_->Copy()), Both(10));
}

// Faults come and go at random steps of the store's work. Whatever they leave must open, with all
// that was last known to be on the disk.
TEST_F(Disk, NoRunOfFaultsLeavesAStateThatDoesNotOpen) {
  std::mt19937 random(1);
  std::mt19937 power(2);
  int64_t durable = 0;
  disk_->before_change = [&] {
    const auto [service, clients] =
        Counted(random() % 2 == 0 ? disk_->Copy() : disk_->AfterPowerCut(power));
    EXPECT_GE(std::min(service, clients), durable);
    disk_->syncs_fail = random() % 20 == 0;
    disk_->shut_down = random() % 50 == 0;
    disk_->capacity = random() % 20 == 0 ? disk_->UsedBytes() + 7 : 1 << 30;
  };
  int recoveries = 0;
  for (int round = 0; round < 150 && !HasFailure(); ++round) {
    Spend(static_cast<int>(random() % 4));
    const bool had_problem = !driver_.status().problem.empty();
    if ((round % 2 == 0 ? StoreOf(driver_).Sync() : StoreOf(driver_).Compact()).ok())
      durable = answered_;
    recoveries += had_problem && driver_.status().problem.empty() ? 1 : 0;
    disk_->shut_down = false;
  }
  disk_->before_change = nullptr;
  EXPECT_GT(recoveries, 3);
}

TEST(DiskInBackground, AFrozenDiskHoldsOneCallAndMakesTheStoreUnready) {
  const auto disk = std::make_shared<FakeDisk>();
  Driver driver(TwoLimits(), OpenOn(disk, {.stall_time = std::chrono::milliseconds(20)}).value());
  ASSERT_TRUE(StoreOf(driver).Sync().ok());
  disk->Set(&FakeDisk::frozen, true);
  std::thread held([&] { driver.Allow("ana"); });
  EXPECT_TRUE(Eventually([&] { return !driver.status().ready; }));
  EXPECT_THAT(driver.status().problem, HasSubstr("not answering"));
  EXPECT_EQ(driver.Passes("ana", 0, 1005), 999);
  driver.Reload(TwoLimits());

  disk->Set(&FakeDisk::frozen, false);
  held.join();
  EXPECT_TRUE(Eventually([&] {
    return driver.status().ready &&
           Driver(TwoLimits(), OpenOn(disk->Copy()).value()).Peek("ana").remaining == 0;
  }));
}

TEST(DiskInBackground, NoDecisionWaitsForASnapshotsSyncs) {
  const auto disk = std::make_shared<FakeDisk>();
  Driver driver(TwoLimits(), OpenOn(disk).value());
  // The fake disk does one thing at a time, so these are requests that write nothing.
  int steps = 0;
  disk->before_change = [&] {
    ++steps;
    std::thread([&] { EXPECT_TRUE(driver.Peek("ana").allowed); }).join();
  };
  ASSERT_TRUE(StoreOf(driver).Compact().ok());
  disk->before_change = nullptr;
  EXPECT_GT(steps, 10);
}

TEST(DiskInBackground, CatchesUpByItself) {
  const auto disk = std::make_shared<FakeDisk>();
  disk->capacity = 0;
  Driver driver(TwoLimits(), OpenOn(disk, {}).value());
  EXPECT_EQ(driver.Passes("c0", 0, 3), 3);
  EXPECT_NE(driver.status().problem, "");
  disk->Set(&FakeDisk::capacity, 1 << 20);
  ASSERT_TRUE(Eventually([&] { return driver.status().problem.empty(); }));
  EXPECT_EQ(Driver(TwoLimits(), OpenOn(disk->Copy()).value()).Peek("c0").remaining, 997);
}

TEST(DiskInBackground, ReplacesAFileThatIsDeleted) {
  for (const char* ending : {".log", ".snapshot", ".manifest"}) {
    const auto disk = std::make_shared<FakeDisk>();
    Driver driver(TwoLimits(), OpenOn(disk, {}).value());
    driver.Allow("ana");
    {
      const std::lock_guard lock(disk->mutex);
      std::erase_if(disk->files, [&](const auto& file) { return file.first.ends_with(ending); });
    }
    ASSERT_TRUE(
        Eventually([&] { return driver.status().errors > 0 && driver.status().problem.empty(); }));
    EXPECT_EQ(Driver(TwoLimits(), OpenOn(disk->Copy()).value()).Peek("ana").remaining, 999);
  }
}

// The disk has room for two snapshots and a little log. Each server is killed in a snapshot,
// every second one in that of its start.
TEST(DiskInBackground, KillsDuringSnapshotsNeverFillASmallDisk) {
  constexpr int kClients = 20'000;
  const std::vector<PolicySpec> policies = DefaultPolicy({{"only", Fixed(1000, kDay)}});
  auto disk = std::make_shared<FakeDisk>();
  Driver first(policies, OpenOn(disk).value());
  first.Flood(kClients);
  ASSERT_TRUE(StoreOf(first).Compact().ok());
  disk = disk->Copy();
  disk->capacity = 2 * disk->UsedBytes() + 10'000;

  std::mt19937 random(1);
  for (int kills = 0; kills < 30; ++kills) {
    std::vector<std::shared_ptr<FakeDisk>> moments;
    disk->before_change = [&] { moments.push_back(disk->Copy()); };
    Driver driver(policies, OpenOn(disk).value());
    ASSERT_EQ(driver.status().problem, "");
    if (kills % 2 == 0) {
      ASSERT_EQ(driver.Allow("ana").remaining, 999 - kills / 2);
      moments.clear();
      ASSERT_TRUE(StoreOf(driver).Compact().ok());
    }
    ASSERT_EQ(driver.status().clients, kClients + 1);
    disk->before_change = nullptr;
    disk = moments[random() % moments.size()];
  }
}

}  // namespace
}  // namespace sluice::testing
