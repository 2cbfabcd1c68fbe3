#ifndef SLUICE_CORE_STORE_DISK_DISK_STORE_H_
#define SLUICE_CORE_STORE_DISK_DISK_STORE_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "core/base/periodic_task.h"
#include "core/store/disk/directory.h"
#include "core/store/disk/journal.h"
#include "core/store/disk/manifest.h"
#include "core/store/memory/memory_store.h"
#include "core/store/store.h"

namespace sluice {

struct DiskOptions {
  MemoryOptions memory;
  // How much longer than the counters' memory the log may grow. More would make snapshots rarer,
  // and restarts slower.
  int64_t log_slack_bytes = int64_t{128} << 20;
  // If false, the owner calls Sync and Compact.
  bool in_background = true;
  // How long a write may take before other threads stop waiting for it.
  std::chrono::microseconds stall_time = std::chrono::seconds(1);
  // If it is set, the store opens with this state, and the directory must have none.
  ReadableDirectory* backup = nullptr;
};

// A memory store that logs each change before it answers. Every answered decision survives the
// process, and all but the last second's survive the machine. If the disk fails it goes on from
// memory, and catches up when it can.
//
// The state is a snapshot, and the log from when that began. A new snapshot is how the store keeps
// the log short, and also how it starts, migrates, and catches up after a failure. Until the
// manifest lists it, it is garbage that the next attempt removes.
class DiskStore final : public Store, private Recorder {
 public:
  // Reads the directory's state. Damage, or a newer format, is an error and changes no file.
  // `policies` are those that will be in force, which only a migration needs.
  static absl::StatusOr<std::unique_ptr<DiskStore>> Open(std::unique_ptr<Directory> directory,
                                                         const DiskOptions& options,
                                                         const PolicySet& policies);
  ~DiskStore() override;

  bool uses_caller_time() const override { return memory_.uses_caller_time(); }
  bool Decide(Batch& batch, const Done& done) override { return memory_.Decide(batch, done); }
  void Flush() override { journal_.Flush(); }
  void PrepareReload(const std::shared_ptr<const SettingsHistory>& history) override;
  void ApplyReload(SettingsHistory& history) override;
  std::shared_ptr<const SettingsHistory> history() const override;
  absl::StatusOr<std::unique_ptr<Backup>> BeginBackup() override ABSL_LOCKS_EXCLUDED(compacting_);
  StoreStatus status() const override;

  // The limits that have counters, whether or not the policies have them.
  std::vector<std::shared_ptr<LimitMemory>> Limits() const {
    return memory_.tables().budget().Limits();
  }

  // Makes every answered decision survive a power cut.
  absl::Status Sync();
  // Takes a snapshot. That also ends a failure, if the disk allows.
  absl::Status Compact() ABSL_LOCKS_EXCLUDED(compacting_);

 private:
  DiskStore(std::unique_ptr<Directory> directory, const DiskOptions& options,
            const FingerprintKey& key);

  void Note(const CounterChange& change) override;
  void Commit(Micros now) override;

  PeriodicTask::Pause KeepUp();
  void CheckFiles() ABSL_LOCKS_EXCLUDED(compacting_);
  // At least what a snapshot would take.
  int64_t SnapshotBytes() const;
  // Lets the log take the free space that a snapshot does not need, and returns how much that is.
  int64_t LeaveRoomForSnapshot();
  int64_t LogBytes() const { return journal_.bytes_written() - written_before_snapshot_; }

  absl::StatusOr<Manifest> RemoveGarbage() ABSL_EXCLUSIVE_LOCKS_REQUIRED(compacting_);
  absl::Status Publish(const Manifest& manifest) ABSL_EXCLUSIVE_LOCKS_REQUIRED(compacting_);
  absl::Status BeginLog(Manifest& manifest, bool after_failure)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(compacting_);
  absl::Status TakeSnapshot(bool after_failure) ABSL_EXCLUSIVE_LOCKS_REQUIRED(compacting_);
  std::string Problem() const ABSL_LOCKS_EXCLUDED(mutex_);
  void ReportProblem(const absl::Status& failure, bool is_logging) ABSL_LOCKS_EXCLUDED(mutex_);

  const std::unique_ptr<Directory> directory_;
  const DiskOptions options_;
  const FingerprintKey key_;
  Journal journal_;
  MemoryStore memory_;

  int64_t rounds_ = 0;  // Of KeepUp.
  Mutex compacting_;
  std::optional<Manifest> listed_ ABSL_GUARDED_BY(compacting_);  // The last that it wrote.
  uint64_t newest_log_ ABSL_GUARDED_BY(compacting_) = 0;
  int64_t written_before_new_log_ ABSL_GUARDED_BY(compacting_) = 0;
  std::atomic<int64_t> written_before_snapshot_ = 0;
  std::atomic<int64_t> snapshot_bytes_ = 0;
  std::atomic<int64_t> errors_ = 0;
  std::atomic<bool> is_serving_ = false;  // So a snapshot shares the core.

  mutable Mutex mutex_;
  std::shared_ptr<const SettingsHistory> history_ ABSL_GUARDED_BY(mutex_);
  std::string problem_ ABSL_GUARDED_BY(mutex_);  // From a failure until a snapshot has caught up.
  bool problem_stopped_log_ ABSL_GUARDED_BY(mutex_) = false;

  PeriodicTask compactor_;
  PeriodicTask syncer_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_DISK_STORE_H_
