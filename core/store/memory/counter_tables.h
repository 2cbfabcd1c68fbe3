#ifndef SLUICE_CORE_STORE_MEMORY_COUNTER_TABLES_H_
#define SLUICE_CORE_STORE_MEMORY_COUNTER_TABLES_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "core/policy/policy.h"
#include "core/store/memory/budget.h"
#include "core/store/memory/shard.h"
#include "core/units.h"

namespace sluice {

// Clients' counters are spread over the first shards, and service-wide ones over the rest.
inline constexpr size_t kClientShards = 512;
inline constexpr size_t kShards = kClientShards + 64;

inline size_t ShardOf(Scope scope, uint64_t limit_id, uint64_t fingerprint) {
  if (scope == Scope::kClient) return fingerprint % kClientShards;
  return kClientShards + limit_id % (kShards - kClientShards);
}

// Everything that a memory store remembers: the counters, their memory, and the latest time. It
// knows nothing of the policies in force. Thread-safe, with each shard under its own lock.
class CounterTables {
 public:
  explicit CounterTables(int64_t max_bytes) : budget_(max_bytes) {}

  Budget& budget() { return budget_; }
  const Budget& budget() const { return budget_; }
  Shard& shard(size_t index) { return shards_[index]; }

  // No counter holds a change, or was forgotten, later than this.
  Micros latest() const { return latest_.load(std::memory_order_relaxed); }
  void Advance(Micros time) {
    Micros seen = latest();
    while (seen < time && !latest_.compare_exchange_weak(seen, time, std::memory_order_relaxed)) {
    }
  }

  // Keeping a changed counter takes two steps. The first moves no other counter and the second may,
  // so a request takes the first with all of its counters, and then the second. `table` is where
  // the counter was looked for, or null if there was none.
  void WriteInPlace(Shard& shard, Table* table, CounterKey key, const Algorithm& rule,
                    Counter& counter) ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock) {
    if (!counter.stored() || counter.state().empty()) return;
    const ScopedMemoryAccount account(shard, *table, budget_);
    table->Update(counter, key, rule);
  }
  void FinishWrite(Shard& shard, Table* table, const LimitName& limit, CounterKey key,
                   const Algorithm& rule, Counter& counter)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock);

  // Forgets one shard's counters that are as new at latest(), and returns how many are left. A
  // table that is then under `least_load` full shrinks.
  int64_t ForgetIdle(size_t shard_index, double least_load = kLeastIdleLoad);
  // Moves every time back, so that latest() is `now`. Nothing else may be using the tables.
  void RewindTo(Micros now);

  // How many counters are some one client's.
  int64_t CountClients() const;

 private:
  static constexpr double kLeastIdleLoad = 0.25;

  Budget budget_;
  alignas(64) std::atomic<Micros> latest_ = 0;
  std::array<Shard, kShards> shards_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_COUNTER_TABLES_H_
