#ifndef SLUICE_TESTS_SUPPORT_ENGINE_FAKE_DISK_H_
#define SLUICE_TESTS_SUPPORT_ENGINE_FAKE_DISK_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>

#include "absl/status/statusor.h"
#include "core/store/disk/disk_store.h"

namespace sluice::testing {

// The files of one directory, in memory, with what of each would survive a power cut.
struct FakeDisk {
  struct File {
    std::string bytes;
    std::string synced;
    bool name_synced = false;
  };

  // The disk as a process that was killed now would leave it.
  std::shared_ptr<FakeDisk> Copy() const;
  // The disk after a power cut now: each unsynced sector made it, or did not, by chance.
  std::shared_ptr<FakeDisk> AfterPowerCut(std::mt19937& random) const;
  std::map<std::string, std::string> Contents() const;
  int64_t UsedBytes() const;

  std::map<std::string, std::shared_ptr<File>> files;
  int64_t capacity = std::numeric_limits<int64_t>::max();
  bool syncs_fail = false;
  // Called before each operation that changes a file.
  std::function<void()> before_change;
  mutable std::recursive_mutex mutex;
};

// A store with small segments and, unless the options say so, no threads.
absl::StatusOr<std::unique_ptr<DiskStore>> OpenOn(std::shared_ptr<FakeDisk> disk,
                                                  const DiskOptions& options = {
                                                      .segment_bytes = 2048,
                                                      .in_background = false});

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SUPPORT_ENGINE_FAKE_DISK_H_
