#ifndef SLUICE_TESTS_SUPPORT_ENGINE_FAKE_DISK_H_
#define SLUICE_TESTS_SUPPORT_ENGINE_FAKE_DISK_H_

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/store/disk/disk_store.h"

namespace sluice::testing {

// The files of one directory, in memory, with what of each would survive a power cut. Its faults
// are those of ext4 and XFS on a failing device.
struct FakeDisk {
  static constexpr size_t kSectorBytes = 512;

  struct File {
    std::string bytes;   // As a reader sees them.
    std::string synced;  // As the device has them.
    std::set<size_t> dirty_sectors;
  };
  using Files = std::map<std::string, std::shared_ptr<File>>;

  // A disk with a real directory's files.
  static std::shared_ptr<FakeDisk> Of(const std::string& path);
  // The disk as a process that was killed now would leave it.
  std::shared_ptr<FakeDisk> Copy() const;
  // The disk after a power cut now: each unsynced name and sector made it, or did not, by chance.
  std::shared_ptr<FakeDisk> AfterPowerCut(std::mt19937& random) const;
  std::map<std::string, std::string> Contents() const;
  int64_t UsedBytes() const;

  // Changes a field while a store's threads may be using the disk.
  template <typename Value>
  void Set(Value FakeDisk::*field, std::type_identity_t<Value> value) {
    const std::lock_guard lock(mutex);
    this->*field = value;
    changed.notify_all();
  }

  Files files;
  Files synced_files;
  // A write that does not fit is cut short.
  int64_t capacity = std::numeric_limits<int64_t>::max();
  // A sync fails and leaves its pages clean, so that the next succeeds without writing them.
  bool syncs_fail = false;
  // Every call fails.
  bool shut_down = false;
  // Every change waits, and reads go on.
  bool frozen = false;
  // Called before each operation that changes a file.
  std::function<void()> before_change;

  mutable std::recursive_mutex mutex;
  std::condition_variable_any changed;
};

// A store that, unless the options say so, has no threads. `policies` are for a migration.
absl::StatusOr<std::unique_ptr<DiskStore>> OpenOn(
    std::shared_ptr<FakeDisk> disk, const DiskOptions& options = {.in_background = false},
    const std::vector<PolicySpec>& policies = {});

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SUPPORT_ENGINE_FAKE_DISK_H_
