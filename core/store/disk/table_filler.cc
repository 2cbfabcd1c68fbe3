#include "core/store/disk/table_filler.h"

#include "core/store/disk/stored_marks.h"

namespace sluice {

void TableFiller::Prefetch(const LimitName& limit, const Algorithm& rule, CounterKey key) {
  Shard& shard = ShardFor(limit, key);
  shard.lock.AssertHeld();
  if (const Table* table = shard.Find(limit.id, rule.kind())) table->Prefetch(key.fingerprint);
}

void TableFiller::Reserve(const LimitName& limit, const Algorithm& rule, CounterKey key,
                          size_t count) {
  Shard& shard = ShardFor(limit, key);
  shard.lock.AssertHeld();
  Table& table = shard.FindOrAdd(limit, rule.kind(), tables_.budget());
  const ScopedMemoryAccount account(shard, table, tables_.budget());
  table.Reserve(count);
}

bool TableFiller::Apply(const LimitName& limit, const Algorithm& rule, CounterKey key,
                        const State& marks, bool whole) {
  Shard& shard = ShardFor(limit, key);
  shard.lock.AssertHeld();
  Table* table = shard.Find(limit.id, rule.kind());
  Counter counter;
  if (table != nullptr) table->Find(key.fingerprint, counter);
  const bool valid = ApplyMarks(marks, whole, rule, now_, counter.state());
  tables_.WriteInPlace(shard, table, key, rule, counter);
  tables_.FinishWrite(shard, table, limit, key, rule, counter);
  return valid;
}

void TableFiller::KeepNearCap() {
  const Budget& budget = tables_.budget();
  if (!budget.IsShort()) return;
  if (budget.client_growth() - growth_at_last_room_ < budget.max_bytes() / 32) return;
  UnlockAll();
  store_.FitToCap();
  LockAll();
  growth_at_last_room_ = budget.client_growth();
}

void TableFiller::LockAll() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  for (size_t i = 0; i < kShards; ++i) tables_.shard(i).lock.lock();
}

void TableFiller::UnlockAll() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  for (size_t i = 0; i < kShards; ++i) tables_.shard(i).lock.unlock();
}

}  // namespace sluice
