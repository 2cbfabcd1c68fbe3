#ifndef SLUICE_CORE_STORE_STORE_H_
#define SLUICE_CORE_STORE_STORE_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/decision/batch.h"
#include "core/policy/settings_history.h"

namespace sluice {

struct StoreStatus {
  absl::string_view kind;  // "memory", "disk" or "redis".
  bool ready = true;       // It can decide requests now.
  bool stalled = false;    // A thread that decides is stuck on the disk.
  std::string problem;     // Empty when all is well.
  int64_t clients = 0;     // Per-client counters in this process.
  int64_t memory_bytes = 0;
  int64_t max_memory_bytes = 0;
  // Live counters that were forgotten for want of memory, and the most that one had used, as a
  // share of its limit.
  int64_t forgotten = 0;
  double largest_forgotten_share = 0;
  int64_t errors = 0;
  int64_t disk_bytes = 0;
};

// A copy of a store as it was at one moment, as the bytes of a file. Not thread-safe.
class Backup {
 public:
  virtual ~Backup() = default;
  virtual uint64_t size() const = 0;
  // Some of the bytes from `offset` on, which is below size(): at least one, and at most `most`.
  virtual absl::StatusOr<std::string> Read(uint64_t offset, size_t most) = 0;
};

// Keeps the counters, and decides each request against them atomically. Thread-safe. A store's
// time never goes back: a request is decided no earlier than the latest one that changed anything.
//
// A counter is kept with the settings that it was written under. When a check with other stored
// settings reads it, it is gone if it has run out under its own. Otherwise it is converted as of
// SettingsHistory::ChangedAt, and kept so, whatever the decision.
class Store {
 public:
  // Every batch that it was given is done before it is gone.
  virtual ~Store() = default;

  // Whether requests carry their time, rather than the store reading a clock.
  virtual bool uses_caller_time() const = 0;
  // Whether it may keep a request waiting, so that its caller's going matters.
  virtual bool is_remote() const { return false; }

  // Decides each request of the batch that has no error yet, in order. One that it cannot decide
  // gets UNAVAILABLE. Never waits on the network or a disk. Returns true if the batch is decided.
  // Otherwise it calls a copy of `done` later, on another thread, perhaps before this call returns.
  virtual bool Decide(Batch& batch, const Done& done) = 0;

  // Makes what is decided so far outlive the process. It comes between a decision and its answer,
  // with no lock held.
  virtual void Flush() {}

  // A reload, by one thread at a time. The first call may be slow, and decisions go on meanwhile.
  // The second begins the history at the store's time, and must be quick: all decisions wait for
  // it.
  virtual void PrepareReload(const std::shared_ptr<const SettingsHistory>& /*history*/) {}
  virtual void ApplyReload(SettingsHistory& history) = 0;
  // The latest history, if the store keeps it. The first reload goes on from an earlier process's.
  virtual std::shared_ptr<const SettingsHistory> history() const {
    return std::make_shared<SettingsHistory>();
  }

  // Has every decision that was answered before the call. It may wait for the disk.
  virtual absl::StatusOr<std::unique_ptr<Backup>> BeginBackup() {
    return absl::FailedPreconditionError(
        "only a server whose --store is a directory can be backed up");
  }

  virtual StoreStatus status() const = 0;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_STORE_H_
