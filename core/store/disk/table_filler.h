#ifndef SLUICE_CORE_STORE_DISK_TABLE_FILLER_H_
#define SLUICE_CORE_STORE_DISK_TABLE_FILLER_H_

#include <cstddef>

#include "core/store/memory/memory_store.h"

namespace sluice {

// Puts stored counters in a memory store that has not started, near its cap. It holds every
// shard's lock for as long as it lives, which costs less than one for each counter.
class TableFiller {
 public:
  explicit TableFiller(MemoryStore& store) : store_(store), tables_(store.tables()) { LockAll(); }
  TableFiller(const TableFiller&) = delete;
  TableFiller& operator=(const TableFiller&) = delete;
  ~TableFiller() { UnlockAll(); }

  // Gives the time at which the next changes were recorded.
  void Advance(Micros time) { tables_.Advance(now_ = time); }
  void Prefetch(const LimitName& limit, const Algorithm& rule, CounterKey key);
  // Makes room for `count` counters in this key's table. A snapshot has them in the order of their
  // slots, which in a smaller table would all collide.
  void Reserve(const LimitName& limit, const Algorithm& rule, CounterKey key, size_t count);
  // As ApplyMarks, on the counter with this key.
  bool Apply(const LimitName& limit, const Algorithm& rule, CounterKey key, const State& marks,
             bool whole);
  // Makes room, if memory has been short for a while. Not for the middle of a reserved table.
  void KeepNearCap();

 private:
  Shard& ShardFor(const LimitName& limit, CounterKey key) {
    return tables_.shard(ShardOf(limit.scope, limit.id, key.fingerprint));
  }
  void LockAll();
  void UnlockAll();

  MemoryStore& store_;
  CounterTables& tables_;
  Micros now_ = 0;
  int64_t growth_at_last_room_ = 0;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_DISK_TABLE_FILLER_H_
