#ifndef SLUICE_CORE_STORE_MEMORY_MEMORY_STORE_H_
#define SLUICE_CORE_STORE_MEMORY_MEMORY_STORE_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <limits>

#include "core/base/clock.h"
#include "core/base/fingerprint.h"
#include "core/base/periodic_task.h"
#include "core/store/memory/counter_tables.h"
#include "core/store/memory/evictor.h"
#include "core/store/memory/recorder.h"
#include "core/store/store.h"

namespace sluice {

struct MemoryOptions {
  // Null means that requests carry their time. It must outlive the store.
  const Clock* clock = nullptr;
  // The cap on the counters' memory.
  int64_t max_bytes = std::numeric_limits<int64_t>::max();
  // Idle state is forgotten in small steps: by a thread of the store's own, or else by the calls
  // that decide, in proportion to their number.
  bool sweep_in_background = false;
};

// Keeps the counters in this process.
class MemoryStore final : public Store {
 public:
  explicit MemoryStore(const MemoryOptions& options);

  // For a store that goes on from stored state. It makes fingerprints with `key`, and tells
  // `recorder`, which must outlive it, of every change. Its owner fills the tables, and then starts
  // it.
  MemoryStore(const MemoryOptions& options, const FingerprintKey& key, Recorder* recorder);
  void Start();
  // Forgets the counters that are as new. If memory is still short, packs the tables as tightly as
  // any that were in use can have been, and only then forgets others. It takes a pass over them
  // all.
  void FitToCap();

  bool uses_caller_time() const override { return options_.clock == nullptr; }
  bool Decide(Batch& batch, const Done& done) override;
  void ApplyReload(SettingsHistory& history) override;
  StoreStatus status() const override;

  CounterTables& tables() { return tables_; }
  const CounterTables& tables() const { return tables_; }

 private:
  Micros ReadClock() const { return uses_caller_time() ? 0 : options_.clock->Now(); }
  void SweepInProportion(size_t requests);
  PeriodicTask::Pause SweepInBackground();

  const MemoryOptions options_;
  const FingerprintKey key_;
  Recorder* const recorder_;
  CounterTables tables_;
  Evictor evictor_{tables_};

  alignas(64) std::atomic<int64_t> requests_until_sweep_ = 0;
  std::atomic<size_t> next_sweep_ = 0;
  std::chrono::steady_clock::duration pass_time_{};  // The sweeper's own.
  PeriodicTask sweeper_;                             // Last, so that it stops first.
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_MEMORY_STORE_H_
