#ifndef SLUICE_CORE_STORE_MEMORY_LEDGER_H_
#define SLUICE_CORE_STORE_MEMORY_LEDGER_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "core/store/memory/budget.h"
#include "core/store/memory/counters.h"
#include "core/store/memory/definition.h"
#include "core/store/memory/recorder.h"
#include "core/store/memory/shard_guard.h"

namespace sluice {

// Everything that a memory store remembers: the counters of each definition, the locks over them,
// and the latest time.
class Ledger {
 public:
  explicit Ledger(int64_t max_bytes) : budget_(max_bytes) {}

  Budget& budget() { return budget_; }
  const Budget& budget() const { return budget_; }
  ShardLocks& locks() { return locks_; }

  // No counter holds a change, or was forgotten, later than this. Thread-safe.
  Micros latest() const { return latest_.load(std::memory_order_relaxed); }
  void Advance(Micros time) {
    Micros seen = latest();
    while (seen < time && !latest_.compare_exchange_weak(seen, time, std::memory_order_relaxed)) {
    }
  }

  // Replaces the definitions as of latest(), carrying usage over. `pause` must run its argument
  // while no decision is under way; states are converted after it, a shard at a time.
  void Redefine(std::vector<Definition> definitions,
                absl::FunctionRef<void(absl::FunctionRef<void()>)> pause);

  // Whether states may still need converting. Once it is false, it stays so until the next pause.
  bool is_migrating() const { return migrating_.load(std::memory_order_relaxed); }

  // These change only during that pause.
  size_t size() const { return counters_.size(); }
  Counters& operator[](size_t index) { return *counters_[index]; }
  std::vector<const Definition*> definitions() const;

  // Forgets one shard's counters that are as new at latest(), and returns how many are left. With
  // a recorder, it commits those. The second form gives up if it would have to wait. Thread-safe.
  size_t Sweep(size_t shard, Recorder* recorder = nullptr);
  size_t TrySweep(size_t shard);

  // Runs `read` while the definitions cannot change. Thread-safe.
  void WhileDefined(absl::FunctionRef<void()> read) const;
  // How many counters are some one client's own. Thread-safe.
  int64_t CountClients() const;

 private:
  size_t SweepDuringUpkeep(size_t shard, Recorder* recorder);

  Budget budget_;
  // Held by whoever walks the counters outside a decision.
  mutable std::mutex upkeep_;
  // Held only while the list is replaced or counted, so that a status never waits for a reload.
  mutable std::mutex listing_;
  std::vector<std::shared_ptr<Counters>> counters_;
  std::atomic<bool> migrating_ = false;
  alignas(64) std::atomic<Micros> latest_ = 0;
  ShardLocks locks_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_LEDGER_H_
