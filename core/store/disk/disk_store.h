#ifndef SLUICE_CORE_STORE_DISK_DISK_STORE_H_
#define SLUICE_CORE_STORE_DISK_DISK_STORE_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/base/periodic_task.h"
#include "core/store/disk/directory.h"
#include "core/store/disk/journal.h"
#include "core/store/memory/memory_store.h"
#include "core/store/store.h"

namespace sluice {

struct DiskOptions {
  MemoryOptions memory;
  size_t segment_bytes = size_t{16} << 20;
  // If false, the owner calls Sync and Compact.
  bool in_background = true;
};

// A memory store that logs each change before it answers. Every answered decision survives the
// process, and all but the last second's survive the machine. If the disk fails it goes on from
// memory, and catches up when it can.
//
// The log is kept short by snapshots in the log itself: each shard in turn appends all that it
// holds, in among the decisions, and then the segments from before the snapshot began are removed.
class DiskStore final : public Store, private Recorder {
 public:
  // Reads the directory's state. Damage, or a newer format, is an error and changes no file.
  static absl::StatusOr<std::unique_ptr<DiskStore>> Open(std::unique_ptr<Directory> directory,
                                                         const DiskOptions& options);
  ~DiskStore() override;

  bool uses_caller_time() const override { return memory_.uses_caller_time(); }
  bool Decide(Batch& batch, const Done& done) override { return memory_.Decide(batch, done); }
  void ApplyPolicies(const std::shared_ptr<const PolicySet>& policies,
                     SwitchOver switch_over) override;
  StoreStatus status() const override;

  // Makes every answered decision survive a power cut.
  absl::Status Sync();
  // Takes a snapshot now, whole. That also ends a failure, if the disk allows.
  absl::Status Compact();

 private:
  struct Recovered {
    Manifest manifest;
    Journal::Sizes sizes;
    std::unique_ptr<Ledger> ledger;
    bool last_is_unused = false;
  };
  struct Snapshot {
    uint64_t first_segment;
    size_t next_shard = 0;
  };

  static absl::StatusOr<Recovered> Recover(Directory& directory, int64_t max_bytes);
  DiskStore(std::unique_ptr<Directory> directory, const DiskOptions& options, Recovered recovered);

  void Define(absl::Span<const Definition* const> definitions, Micros now) override;
  void Note(const Change& change) override;
  void Commit(Micros now) override;

  PeriodicTask::Pause KeepUp();
  int64_t LiveBytes() const { return memory_.ledger().budget().used_bytes(); }
  int64_t UsualLogBytes() const;
  bool WantsSnapshot(bool has_spare) const;
  // Takes a snapshot further until it is done or `deadline` has passed.
  absl::Status AdvanceSnapshot(std::chrono::steady_clock::time_point deadline);
  absl::StatusOr<uint64_t> StartSegment();
  void ReportHealth();

  const std::unique_ptr<Directory> directory_;
  const DiskOptions options_;
  Journal journal_;
  MemoryStore memory_;

  // These belong to the background thread, or else to the owner.
  std::optional<Snapshot> snapshot_;
  std::chrono::steady_clock::time_point next_attempt_;

  mutable std::mutex health_;
  std::string problem_;  // Set from a failure until a snapshot has caught up.

  PeriodicTask keeper_;  // Makes spare segments, and takes snapshots.
  PeriodicTask syncer_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_DISK_STORE_H_
