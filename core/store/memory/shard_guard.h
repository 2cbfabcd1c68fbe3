#ifndef SLUICE_CORE_STORE_MEMORY_SHARD_GUARD_H_
#define SLUICE_CORE_STORE_MEMORY_SHARD_GUARD_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "core/base/brief_lock.h"
#include "core/decision/batch.h"
#include "core/store/memory/shards.h"

namespace sluice {

// One lock for each shard, over the counters of every limit in it.
struct alignas(64) ShardLock : BriefLock {};
using ShardLocks = std::array<ShardLock, kShards>;

// Holds the locks that a group of requests needs. Nobody deadlocks, since a thread waits for a
// clients' shard only while it holds nothing, and takes the service-wide shards last, in ascending
// order. Those are the ones that everybody wants, and so they are also held for the shortest time.
class ShardGuard {
 public:
  explicit ShardGuard(ShardLocks& locks) : locks_(locks) {}
  ShardGuard(const ShardGuard&) = delete;
  ShardGuard& operator=(const ShardGuard&) = delete;
  // LockService must have been called.
  ~ShardGuard() {
    for (uint64_t bits = service_; bits != 0; bits &= bits - 1) FirstOf(bits).unlock();
    UnlockClients();
  }

  // Locks the clients' shards of the group's first request, however long that takes.
  void Add(absl::Span<const Check> checks) {
    while (!TryAdd(checks)) [[unlikely]] {
        UnlockClients();
        locks_[busy_].lock();
        Hold(busy_);
      }
  }

  // Locks those of one more request, unless another thread has one.
  bool TryAdd(absl::Span<const Check> checks) {
    for (const Check& check : checks) {
      const size_t shard = ShardOf(check.key);
      if (shard >= kClientShards) {
        service_ |= uint64_t{1} << (shard - kClientShards);
      } else if ((is_held_[shard / 64] >> shard % 64 & 1) == 0) {
        busy_ = shard;
        if (!locks_[shard].try_lock()) return false;
        Hold(shard);
      }
    }
    return true;
  }

  void LockService() {
    for (uint64_t bits = service_; bits != 0; bits &= bits - 1) FirstOf(bits).lock();
  }

 private:
  static_assert(kShards - kClientShards == 64);

  ShardLock& FirstOf(uint64_t service_bits) {
    return locks_[kClientShards + std::countr_zero(service_bits)];
  }
  void Hold(size_t shard) {
    is_held_[shard / 64] |= uint64_t{1} << shard % 64;
    held_[held_count_++] = static_cast<uint16_t>(shard);
  }
  void UnlockClients() {
    for (size_t i = 0; i < held_count_; ++i) locks_[held_[i]].unlock();
    held_count_ = 0;
    is_held_ = {};
  }

  ShardLocks& locks_;
  std::array<uint64_t, kClientShards / 64> is_held_{};
  uint64_t service_ = 0;
  size_t busy_ = 0;  // The shard at which TryAdd last gave up.
  size_t held_count_ = 0;
  std::array<uint16_t, kClientShards> held_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_SHARD_GUARD_H_
