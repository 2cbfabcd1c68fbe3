// What the disk store keeps through kills, power cuts and restarts, and the damage that it refuses.

#include "core/store/disk/disk_store.h"

#include <gmock/gmock.h>

#include <random>
#include <string>

#include "core/store/disk/backup_file.h"
#include "core/store/disk/manifest.h"
#include "tests/core/store/disk_rig.h"
#include "tests/support/manual_clock.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// The start must fail, say where and what to do, and change nothing.
void ExpectRefusal(const std::shared_ptr<FakeDisk>& disk, const std::string& file) {
  const auto before = disk->Contents();
  const absl::Status status = OpenOn(disk).status();
  EXPECT_THAT(status.ToString(), AllOf(HasSubstr("disk/" + file), HasSubstr("directory")));
  EXPECT_TRUE(disk->Contents() == before);
}

TEST_F(Disk, AKillLosesNoDecisionAdjustmentOrReset) {
  Spend(200);
  EXPECT_EQ(Counted(disk_->Copy()), Both(200));
  driver_.Adjust("c1", 0, 7);
  driver_.Adjust("c2", 0, -3);
  driver_.Reset("c3");
  EXPECT_EQ(Counted(disk_->Copy()), std::pair(int64_t{204}, int64_t{184}));
}

TEST_F(Disk, APowerCutLosesNothingThatWasSynced) {
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    ASSERT_TRUE((round % 5 == 4 ? StoreOf(driver_).Compact() : StoreOf(driver_).Sync()).ok());
    const int64_t synced = answered_;
    Spend(static_cast<int>(random() % 90));
    const auto [service, clients] = Counted(disk_->AfterPowerCut(random));
    ASSERT_GE(std::min(service, clients), synced);
    ASSERT_LE(std::max(service, clients), answered_);
  }
}

TEST_F(Disk, ACrashAtAnyStepOfASnapshotLosesNothing) {
  Spend(300);
  ASSERT_TRUE(StoreOf(driver_).Sync().ok());
  std::mt19937 random(1);
  std::vector<std::shared_ptr<FakeDisk>> crashes;
  disk_->before_change = [&] {
    crashes.push_back(disk_->Copy());
    crashes.push_back(disk_->AfterPowerCut(random));
  };
  const int64_t before = disk_->UsedBytes();
  ASSERT_TRUE(StoreOf(driver_).Compact().ok());
  ASSERT_TRUE(StoreOf(driver_).Compact().ok());
  disk_->before_change = nullptr;
  const std::shared_ptr<FakeDisk> after = disk_->Copy();
  EXPECT_EQ(Counted(after), Both(300));
  EXPECT_LT(after->UsedBytes(), before / 4);
  EXPECT_GT(crashes.size(), 20);
  for (const auto& crash : crashes) EXPECT_EQ(Counted(crash), Both(300));
}

TEST_F(Disk, ARecordCutAtAnyByteIsATornTail) {
  Spend(3);
  ASSERT_TRUE(StoreOf(driver_).Sync().ok());
  const size_t start = disk_->files.at(LogName(1))->bytes.size();
  Spend(1);
  const size_t end = disk_->files.at(LogName(1))->bytes.size();
  for (size_t cut = start; cut < end; ++cut) {
    for (const size_t size : {cut, end + 100}) {
      const std::shared_ptr<FakeDisk> torn = disk_->Copy();
      std::string& bytes = torn->files[LogName(1)]->bytes;
      bytes.resize(cut);
      bytes.resize(size);
      EXPECT_EQ(Counted(torn), Both(3)) << cut;
      EXPECT_EQ(Counted(torn), Both(3)) << "on the start after that";
    }
  }
}

// A snapshot that fails leaves two logs, and a power cut may tear the first and spare the second.
TEST_F(Disk, NothingAfterAGapIsApplied) {
  Spend(3);
  ASSERT_TRUE(StoreOf(driver_).Sync().ok());
  const size_t synced = disk_->files.at(LogName(1))->bytes.size();
  Spend(2);
  disk_->before_change = [&] { disk_->shut_down = disk_->files.contains(SnapshotName(2)); };
  ASSERT_FALSE(StoreOf(driver_).Compact().ok());
  disk_->before_change = nullptr;
  disk_->shut_down = false;
  Spend(4);
  EXPECT_EQ(Counted(disk_->Copy()), Both(9));
  disk_->files.at(LogName(1))->bytes.resize(synced);
  EXPECT_EQ(Counted(disk_->Copy()), Both(3));
}

TEST_F(Disk, AnyFlippedBitInWhatWasSyncedStopsTheStart) {
  Spend(2);
  ASSERT_TRUE(StoreOf(driver_).Sync().ok());
  for (const auto& [name, bytes] : disk_->Contents()) {
    for (size_t bit = 0; bit < 8 * bytes.size(); bit += 3) {
      const std::shared_ptr<FakeDisk> damaged = disk_->Copy();
      char& byte = damaged->files[name]->bytes[bit / 8];
      byte = static_cast<char>(byte ^ 1 << bit % 8);
      SCOPED_TRACE(name + " at byte " + std::to_string(bit / 8));
      ExpectRefusal(damaged, name);
    }
  }
}

TEST_F(Disk, AMissingOrShortenedFileStopsTheStart) {
  Spend(100);
  ASSERT_TRUE(StoreOf(driver_).Sync().ok());
  for (const auto& [name, bytes] : disk_->Contents()) {
    const std::shared_ptr<FakeDisk> damaged = disk_->Copy();
    damaged->files[name]->bytes.resize(bytes.size() - 1);
    ExpectRefusal(damaged, name);
    damaged->files.erase(name);
    ExpectRefusal(damaged, name);
  }
}

TEST_F(Disk, ANewerFormatStopsTheStart) {
  const std::shared_ptr<FakeDisk> newer = disk_->Copy();
  newer->files["sluice.manifest"]->bytes[8] = kDiskFormatVersion + 1;
  ExpectRefusal(newer, "sluice.manifest");
  EXPECT_THAT(OpenOn(newer).status().ToString(), HasSubstr("Run a newer Sluice"));
}

TEST_F(Disk, ARestartWithOtherNumbersCarriesUsageOver) {
  Spend(50);
  Driver restarted(DefaultPolicy({ClientBucket(8, kDay)}), OpenOn(disk_->Copy()).value());
  EXPECT_EQ(restarted.Peek("c0").remaining, 3);
}

TEST_F(Disk, AStartWithoutTheLimitsLosesNoUsage) {
  Spend(50);
  const std::shared_ptr<FakeDisk> disk = disk_->Copy();
  for (int start = 0; start < 2; ++start) {
    Driver(DefaultPolicy({{"other", Bucket(1, kHour)}}), OpenOn(disk).value()).Allow("c0");
  }
  EXPECT_EQ(Counted(disk), Both(50));
}

TEST_F(Disk, NeitherRestartsNorReloadsMakeTheStateLarger) {
  Spend(1);
  const std::shared_ptr<FakeDisk> disk = disk_->Copy();
  ASSERT_EQ(Counted(disk), Both(1));
  ASSERT_EQ(Counted(disk), Both(1));
  const int64_t bytes = disk->UsedBytes();
  for (int start = 0; start < 20; ++start) {
    Driver driver(TwoLimits(), OpenOn(disk).value());
    for (int i = 1; i <= 10; ++i) driver.Reload(DefaultPolicy({ClientBucket(1000, i * kDay)}));
    driver.Reload(TwoLimits());
  }
  ASSERT_EQ(Counted(disk), Both(1));
  EXPECT_EQ(disk->UsedBytes(), bytes);
}

TEST(DiskLog, ARefundAndAChargeInOneRequestAreBothKept) {
  for (const Scope scope : {Scope::kClient, Scope::kService}) {
    const std::vector<PolicySpec> policies = DefaultPolicy({{"log", Sliding(100, kMinute), scope}});
    const auto disk = std::make_shared<FakeDisk>();
    Driver driver(policies, OpenOn(disk).value());
    for (Micros second = 0; second < 4; ++second) driver.Allow("ana", second * kSecond, 10);
    driver.Decide({{{.client = "ana", .cost = -13, .incurred = true}, {.client = "ana", .cost = 5}},
                   5 * kSecond});
    Driver restarted(policies, OpenOn(disk->Copy()).value());
    EXPECT_EQ(restarted.Peek("ana", 5 * kSecond).remaining, 68);
    EXPECT_EQ(restarted.Peek("ana", kMinute + kSecond).remaining, 88);
  }
}

TEST(DiskLog, ASnapshotKeepsWhatALongerWindowWillCount) {
  const auto disk = std::make_shared<FakeDisk>();
  const std::vector<PolicySpec> longer = DefaultPolicy({{"log", Sliding(100, kDay)}});
  Driver driver(DefaultPolicy({{"log", Sliding(100, kHour)}}), OpenOn(disk).value());
  driver.Allow("ana", 0, 99);
  driver.Allow("ana", 50 * kMinute);
  driver.Reload(longer);
  driver.Allow("bo", 70 * kMinute);
  ASSERT_TRUE(StoreOf(driver).Compact().ok());
  EXPECT_EQ(Driver(longer, OpenOn(disk->Copy()).value()).Peek("ana").retry_after,
            kDay - 70 * kMinute);
}

TEST(DiskClock, TimeSpentDownCountsAndAnEarlierClockGivesNothing) {
  const auto disk = std::make_shared<FakeDisk>();
  ManualClock clock(kDay);
  const auto start = [&](const std::shared_ptr<FakeDisk>& on) {
    return Driver(DefaultPolicy({ClientBucket(1, kHour)}),
                  OpenOn(on, {.memory = {.clock = &clock}, .in_background = false}).value());
  };
  ASSERT_TRUE(start(disk).Allow("ana").allowed);
  clock.Set(kDay + 20 * kMinute);
  EXPECT_EQ(start(disk->Copy()).Peek("ana").retry_after, 40 * kMinute);

  clock.Set(0);
  Driver earlier = start(disk->Copy());
  EXPECT_EQ(earlier.Peek("ana").retry_after, kHour);
  clock.Set(kHour - 1);
  EXPECT_FALSE(earlier.Allow("ana").allowed);
  clock.Set(kHour);
  EXPECT_TRUE(earlier.Allow("ana").allowed);
}

TEST(DiskClock, OneStartWithAFastClockDoesNotMoveMidnight) {
  const auto disk = std::make_shared<FakeDisk>();
  ManualClock clock;
  const auto start_at = [&](Micros now) {
    clock.Set(now);
    return Driver(DefaultPolicy({{"daily", Fixed(2, kDay, /*aligned=*/true)}}),
                  OpenOn(disk, {.memory = {.clock = &clock}, .in_background = false}).value());
  };
  ASSERT_EQ(start_at(10 * kDay + 2 * kHour).Passes("ana", 0, 3), 2);
  EXPECT_EQ(start_at(10 * kDay - 3 * kHour).Allow("ana").retry_after, 3 * kHour);
  EXPECT_EQ(start_at(10 * kDay - kHour).Allow("ana").retry_after, kHour);
  Driver next_day = start_at(10 * kDay);
  EXPECT_EQ(next_day.Passes("ana", 0, 3), 2);
  EXPECT_EQ(next_day.Allow("ana").retry_after, kDay);
}

TEST_F(Disk, BackupIsOfItsOwnMomentThoughItsFilesAreReplaced) {
  Spend(30);
  const std::unique_ptr<Backup> backup = StoreOf(driver_).BeginBackup().value();
  Spend(20);
  ASSERT_TRUE(StoreOf(driver_).Compact().ok());
  std::string bytes;
  while (bytes.size() < backup->size()) bytes += backup->Read(bytes.size(), 7).value();

  const TempDir files;
  const auto copy = OpenBackupFile(files.Write("backup", bytes)).value();
  const auto other_disk = std::make_shared<FakeDisk>();
  ASSERT_TRUE(OpenOn(other_disk, {.in_background = false, .backup = copy.get()}).ok());
  EXPECT_EQ(Counted(other_disk), Both(30));
}

}  // namespace
}  // namespace sluice::testing
