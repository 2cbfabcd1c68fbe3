// The disk store on real files.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>
#include <sys/resource.h>

#include <filesystem>
#include <thread>

#include "core/base/file.h"
#include "tests/core/store/disk_rig.h"
#include "tests/support/process.h"

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;

Driver OnRealFiles(const std::vector<PolicySpec>& policies, const std::string& path,
                   const DiskOptions& options = {.in_background = false}) {
  return {policies, DiskStore::Open(OpenDirectory(path).value(), options, PolicySet()).value()};
}

TEST(DiskInBackground, StaysBoundedByTheLiveStateUnderRacingThreads) {
  const TempDir folder;
  const auto policies = DefaultPolicy({{"only", Fixed(100'000, kDay)}});
  {
    Driver driver = OnRealFiles(policies, folder.path(), {.log_slack_bytes = 16384});
    std::thread other([&] { driver.Passes("ana", 0, 10'000); });
    driver.Passes("ana", 0, 10'000);
    other.join();
    EXPECT_TRUE(Eventually([&] { return driver.status().disk_bytes < 20'000; }));
  }
  EXPECT_LE(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 5);
  EXPECT_EQ(OnRealFiles(policies, folder.path()).Peek("ana").remaining, 80'000);
}

TEST(DiskFiles, ArePrivateHoldNoNameAndHaveOneUser) {
  const TempDir folder;
  const std::string path = folder.Path("new/state");
  Driver driver = OnRealFiles(TwoLimits(), path);
  driver.Allow("secret-name");
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(path).permissions(), perms::owner_all);
  for (const auto& file : std::filesystem::directory_iterator(path)) {
    EXPECT_EQ(file.status().permissions(), perms::owner_read | perms::owner_write);
    EXPECT_EQ(Contents(file.path()).find("secret"), std::string::npos);
  }
  EXPECT_THAT(OpenDirectory(path).status().ToString(), HasSubstr("another server is using"));
}

// Over NFS, that is all that a server on another host shows.
TEST(DiskFiles, ALockOnTheLockFileAloneKeepsAServerOut) {
  const TempDir folder;
  const Descriptor lock(open(folder.Write("sluice.lock", "").c_str(), O_RDWR));
  ASSERT_EQ(flock(lock.get(), LOCK_EX), 0);
  EXPECT_THAT(OpenDirectory(folder.path()).status().ToString(),
              HasSubstr("another server is using"));
}

TEST(DiskFiles, ADeletedDirectoryIsReportedAndItsSuccessorLeftAlone) {
  const TempDir folder;
  const std::string path = folder.Path("state");
  Driver driver = OnRealFiles(TwoLimits(), path);
  std::filesystem::remove_all(path);
  OnRealFiles(TwoLimits(), path).Allow("ana");
  EXPECT_EQ(driver.Allow("ana", 0, 5).remaining, 995);
  EXPECT_FALSE(StoreOf(driver).Sync().ok());
  EXPECT_FALSE(StoreOf(driver).Compact().ok());
  EXPECT_THAT(driver.status().problem, HasSubstr("has been deleted"));
  EXPECT_EQ(OnRealFiles(TwoLimits(), path).Peek("ana").remaining, 999);
}

TEST(DiskFiles, RunningOutOfDescriptorsIsReportedAsThat) {
  const TempDir folder;
  const std::unique_ptr<Directory> directory = OpenDirectory(folder.path()).value();
  // The undefined-behaviour sanitizer needs a descriptor the first time that it meets this path.
  ASSERT_TRUE(absl::IsNotFound(directory->Create("missing/file").status()));
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit none = {0, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &none), 0);
  const absl::Status created = directory->Create("file").status();
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &usual), 0);
  EXPECT_THAT(created.ToString(), HasSubstr("Too many open files"));
}

}  // namespace
}  // namespace sluice::testing
