#ifndef SLUICE_CORE_STORE_MEMORY_SHARD_GUARD_H_
#define SLUICE_CORE_STORE_MEMORY_SHARD_GUARD_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/store/memory/counter_tables.h"

namespace sluice {

// Holds the locks that a group of requests needs. Nobody deadlocks, since a thread waits for a
// clients' shard only while it holds nothing, and takes the service-wide shards last, in ascending
// order. Those are the ones that everybody wants, and so they are also held for the shortest time.
class ShardGuard {
 public:
  explicit ShardGuard(CounterTables& tables) : tables_(tables) {}
  ShardGuard(const ShardGuard&) = delete;
  ShardGuard& operator=(const ShardGuard&) = delete;
  // LockService must have been called.
  ~ShardGuard() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    for (uint64_t bits = service_; bits != 0; bits &= bits - 1) FirstOf(bits).unlock();
    UnlockClients();
  }

  // Locks a clients' shard unless another thread has it, or notes a service-wide one.
  bool TryAdd(size_t shard) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    if (shard >= kClientShards) {
      service_ |= uint64_t{1} << (shard - kClientShards);
    } else if ((is_held_[shard / 64] >> shard % 64 & 1) == 0) {
      busy_ = shard;
      if (!tables_.shard(shard).lock.try_lock()) return false;
      Hold(shard);
    }
    return true;
  }

  // Lets go of every shard, and locks the one at which TryAdd last gave up.
  void WaitForBusyShard() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    UnlockClients();
    tables_.shard(busy_).lock.lock();
    Hold(busy_);
  }

  void LockService() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    for (uint64_t bits = service_; bits != 0; bits &= bits - 1) FirstOf(bits).lock();
  }

 private:
  static_assert(kShards - kClientShards == 64);

  BriefLock& FirstOf(uint64_t service_bits) {
    return tables_.shard(kClientShards + std::countr_zero(service_bits)).lock;
  }
  void Hold(size_t shard) {
    is_held_[shard / 64] |= uint64_t{1} << shard % 64;
    held_[held_count_++] = static_cast<uint16_t>(shard);
  }
  void UnlockClients() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    for (size_t i = 0; i < held_count_; ++i) tables_.shard(held_[i]).lock.unlock();
    held_count_ = 0;
    is_held_ = {};
  }

  CounterTables& tables_;
  std::array<uint64_t, kClientShards / 64> is_held_{};
  uint64_t service_ = 0;
  size_t busy_ = 0;
  size_t held_count_ = 0;
  std::array<uint16_t, kClientShards> held_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_SHARD_GUARD_H_
