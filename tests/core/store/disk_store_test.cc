#include "core/store/disk/disk_store.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <random>
#include <string>
#include <thread>

#include "core/store/disk/manifest.h"
#include "tests/support/engine/driver.h"
#include "tests/support/engine/fake_disk.h"
#include "tests/support/manual_clock.h"
#include "tests/support/process.h"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

std::vector<PolicySpec> TwoLimits() {
  return DefaultPolicy({ClientBucket(1000, kHour), ServiceWindow(5000, kDay)});
}

DiskStore& StoreOf(Driver& driver) { return static_cast<DiskStore&>(driver.limiter().store()); }

class Disk : public ::testing::Test {
 protected:
  // Accepts `count` requests from ten clients, each at a time of its own.
  void Spend(int count) {
    for (int i = 0; i < count; ++i, ++answered_) {
      ASSERT_TRUE(driver_.Allow("c" + std::to_string(answered_ % 10), answered_).allowed);
    }
  }

  // How many requests a server that starts on `disk` counts, by the service and by the clients.
  static std::pair<int64_t, int64_t> Counted(const std::shared_ptr<FakeDisk>& disk) {
    Driver restarted(TwoLimits(), OpenOn(disk).value());
    std::pair<int64_t, int64_t> counted;
    for (int i = 0; i < 10; ++i) {
      const std::string client = "c" + std::to_string(i);
      const Answer answer = restarted.Decide({{{.client = client}}, 0, Action::kPeek, true});
      counted.first = 5000 - answer.limits[1].remaining;
      counted.second += 1000 - answer.limits[0].remaining;
    }
    return counted;
  }
  static std::pair<int64_t, int64_t> Both(int64_t count) { return {count, count}; }

  // The start must fail, say where and what to do, and change nothing.
  static void ExpectRefusal(const std::shared_ptr<FakeDisk>& disk, const std::string& file) {
    const auto before = disk->Contents();
    const absl::Status status = OpenOn(disk).status();
    EXPECT_THAT(status.ToString(), AllOf(HasSubstr("disk/" + file), HasSubstr("directory")));
    EXPECT_TRUE(disk->Contents() == before);
  }

  // Where the zeros begin in the first segment.
  size_t LogEnd() const {
    return disk_->files.at(SegmentName(1))->bytes.find_last_not_of('\0') + 1;
  }

  std::shared_ptr<FakeDisk> disk_ = std::make_shared<FakeDisk>();
  Driver driver_{TwoLimits(), OpenOn(disk_).value()};
  int64_t answered_ = 0;
};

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
  ASSERT_TRUE(StoreOf(driver_).Compact().ok());  // In files that the first one dropped.
  disk_->before_change = nullptr;
  const std::shared_ptr<FakeDisk> after = disk_->Copy();
  EXPECT_EQ(Counted(after), Both(300));
  EXPECT_LT(after->UsedBytes(), before / 2);
  EXPECT_GT(crashes.size(), 20);
  for (const auto& crash : crashes) EXPECT_EQ(Counted(crash), Both(300));
}

TEST_F(Disk, ARecordCutAtAnyByteIsATornTail) {
  Spend(3);
  ASSERT_TRUE(StoreOf(driver_).Sync().ok());
  const size_t start = (LogEnd() + 15) / 8 * 8 - 8;
  Spend(1);
  for (size_t cut = start + 8; cut < LogEnd(); ++cut) {
    for (const bool shortened : {false, true}) {
      const std::shared_ptr<FakeDisk> torn = disk_->Copy();
      std::string& bytes = torn->files[SegmentName(1)]->bytes;
      bytes.resize(cut);
      if (!shortened) bytes.resize(2048);
      EXPECT_EQ(Counted(torn), Both(3)) << cut;
      EXPECT_EQ(Counted(torn), Both(3)) << "on the start after that";
    }
  }
}

TEST_F(Disk, AnyFlippedBitInWhatWasSyncedStopsTheStart) {
  Spend(2);
  ASSERT_TRUE(StoreOf(driver_).Sync().ok());
  for (const auto& [name, bytes] : disk_->Contents()) {
    for (size_t bit = 0; bit < 8 * (bytes.find_last_not_of('\0') + 1); bit += 3) {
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
    damaged->files[name]->bytes.resize(30);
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

TEST_F(Disk, AFullDiskStopsNoLimitAndIsCaughtUpWith) {
  disk_->capacity = disk_->UsedBytes();
  Spend(500);
  driver_.Reset("c0");
  EXPECT_FALSE(StoreOf(driver_).Sync().ok());
  EXPECT_FALSE(StoreOf(driver_).Compact().ok());
  EXPECT_EQ(driver_.Peek("c1").remaining, 950);
  EXPECT_THAT(StoreOf(driver_).status().problem, HasSubstr("No space left"));
  EXPECT_GT(StoreOf(driver_).status().errors, 0);
  EXPECT_TRUE(StoreOf(driver_).status().ready);
  EXPECT_GT(Counted(disk_->Copy()).first, 0);

  disk_->capacity *= 100;
  ASSERT_TRUE(StoreOf(driver_).Compact().ok());
  EXPECT_EQ(StoreOf(driver_).status().problem, "");
  Spend(1);
  EXPECT_EQ(Counted(disk_->Copy()), std::pair(int64_t{501}, int64_t{451}));
}

TEST_F(Disk, AFailedSyncIsCaughtUpWithToo) {
  Spend(5);
  disk_->syncs_fail = true;
  EXPECT_FALSE(StoreOf(driver_).Sync().ok());
  Spend(5);
  disk_->syncs_fail = false;
  ASSERT_TRUE(StoreOf(driver_).Compact().ok());
  std::mt19937 random(1);
  EXPECT_EQ(Counted(disk_->AfterPowerCut(random)), Both(10));
}

TEST_F(Disk, ARestartWithOtherNumbersCarriesUsageOver) {
  Spend(50);
  Driver restarted(DefaultPolicy({ClientBucket(8, kDay)}), OpenOn(disk_->Copy()).value());
  EXPECT_EQ(restarted.Peek("c0").remaining, 3);
}

TEST_F(Disk, AServerThatKeepsBeingRestartedStaysBounded) {
  Spend(1);
  std::shared_ptr<FakeDisk> disk = disk_->Copy();
  for (int start = 0; start < 60; ++start) ASSERT_EQ(Counted(disk), Both(1));
  EXPECT_LT(disk->files.size(), 15);
}

TEST(DiskClock, TimeSpentDownCountsAndAnEarlierClockGivesNothing) {
  const auto disk = std::make_shared<FakeDisk>();
  ManualClock clock(kDay);
  const auto start = [&](const std::shared_ptr<FakeDisk>& on) {
    return Driver(DefaultPolicy({ClientBucket(1, kHour)}),
                  OpenOn(on, {{.clock = &clock}, 2048, false}).value());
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

TEST(DiskOverflow, SharedCountersSurviveARestartWithAnotherCap) {
  const auto disk = std::make_shared<FakeDisk>();
  const auto passes = [&](int64_t max_bytes) {
    Driver driver(DefaultPolicy({ClientBucket(1, kHour)}),
                  OpenOn(disk, {{.max_bytes = max_bytes}, 65536, false}).value());
    int passed = 0;
    for (int i = 0; i < 2000; ++i) passed += driver.Passes(std::to_string(i), 0, 1);
    return passed;
  };
  EXPECT_GT(passes(0), 400);
  EXPECT_EQ(passes(1 << 30), 0);
}

TEST(DiskInBackground, CatchesUpByItself) {
  const auto disk = std::make_shared<FakeDisk>();
  disk->capacity = 0;
  Driver driver(TwoLimits(), OpenOn(disk, {.segment_bytes = 2048}).value());
  EXPECT_EQ(driver.Passes("c0", 0, 3), 3);
  EXPECT_NE(StoreOf(driver).status().problem, "");
  {
    const std::lock_guard lock(disk->mutex);
    disk->capacity = 1 << 20;
  }
  ASSERT_TRUE(Eventually([&] { return StoreOf(driver).status().problem.empty(); }));
  EXPECT_EQ(Driver(TwoLimits(), OpenOn(disk->Copy()).value()).Peek("c0").remaining, 997);
}

TEST(DiskInBackground, NeverFillsASmallDiskWithDeadLog) {
  constexpr int64_t kSegment = 16384;
  const auto disk = std::make_shared<FakeDisk>();
  disk->capacity = 4 * kSegment + 1000;
  for (int start = 0; start < 6; ++start) {
    Driver driver(TwoLimits(), OpenOn(disk, {.segment_bytes = kSegment}).value());
    EXPECT_EQ(driver.Allow("c0").remaining, 999 - start);
    // Two segments are the active one and the spare.
    ASSERT_TRUE(Eventually([&] { return StoreOf(driver).status().disk_bytes / kSegment == 2; }));
    EXPECT_EQ(StoreOf(driver).status().errors, 0);
  }
}

std::unique_ptr<DiskStore> OpenReal(const std::string& path, const DiskOptions& options) {
  return DiskStore::Open(OpenDirectory(path).value(), options).value();
}

TEST(DiskInBackground, StaysBoundedByTheLiveStateUnderRacingThreads) {
  const TempDir folder;
  const auto policies = DefaultPolicy({{"only", Fixed(100'000, kDay)}});
  const DiskOptions options = {.segment_bytes = 16384};
  {
    Driver driver(policies, OpenReal(folder.path(), options));
    std::thread other([&] { driver.Passes("ana", 0, 10'000); });
    driver.Passes("ana", 0, 10'000);
    other.join();
    EXPECT_TRUE(Eventually([&] { return StoreOf(driver).status().disk_bytes < 9 * 16384; }));
  }
  EXPECT_LT(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 14);
  EXPECT_EQ(Driver(policies, OpenReal(folder.path(), options)).Peek("ana").remaining, 80'000);
}

TEST(DiskFiles, ArePrivateHoldNoNameAndHaveOneUser) {
  const TempDir folder;
  const std::string path = folder.Path("new/state");
  Driver driver(TwoLimits(), OpenReal(path, {.segment_bytes = 2048, .in_background = false}));
  driver.Allow("secret-name");
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(path).permissions(), perms::owner_all);
  for (const auto& file : std::filesystem::directory_iterator(path)) {
    EXPECT_EQ(file.status().permissions(), perms::owner_read | perms::owner_write);
    EXPECT_EQ(Contents(file.path()).find("secret"), std::string::npos);
  }
  EXPECT_THAT(OpenDirectory(path).status().ToString(), HasSubstr("another server is using"));
}

}  // namespace
}  // namespace sluice::testing
