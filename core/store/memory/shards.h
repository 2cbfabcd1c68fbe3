#ifndef SLUICE_CORE_STORE_MEMORY_SHARDS_H_
#define SLUICE_CORE_STORE_MEMORY_SHARDS_H_

#include <cstddef>
#include <cstdint>

#include "core/policy/policy.h"

namespace sluice {

// A counter's key: its shard in the top nine bits, and 55 bits that tell it from the shard's
// others. How keys are made is part of the stored format.
using CounterKey = uint64_t;

inline constexpr size_t kShards = 512;
// The shards after these hold the service-wide counters.
inline constexpr size_t kClientShards = 448;
inline constexpr int kShardShift = 55;
inline constexpr uint64_t kWithinShard = (uint64_t{1} << kShardShift) - 1;

inline size_t ShardOf(CounterKey key) { return key >> kShardShift; }

// A hash table doubles when it is full, so equal shards would all double at once and memory would
// swing by 2x. These shards' shares run from 1x to 2x, so they take turns: the shard is about
// log2(1 + u) of the way along, for a uniform u below 1, which u + 0.346 * u * (1 - u) follows.
inline CounterKey ClientKey(uint64_t fingerprint, OverrideTag tag) {
  const uint64_t u = fingerprint >> 44;
  const uint64_t along = (u << 30) + 354 * u * ((1 << 20) - u);  // Out of 2^50.
  return (along * kClientShards >> 50) << kShardShift | ((fingerprint ^ tag) & kWithinShard);
}

inline CounterKey ServiceKey(uint64_t policy_hash) {
  return (kClientShards + policy_hash % (kShards - kClientShards)) << kShardShift;
}

// Which of its shard's `slots` overflow counters a client shares. Overrides never share one.
inline CounterKey OverflowKey(CounterKey key, OverrideTag tag, uint32_t slots) {
  return (key & ~kWithinShard) | (((key & kWithinShard) % slots ^ tag) & kWithinShard);
}

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_SHARDS_H_
