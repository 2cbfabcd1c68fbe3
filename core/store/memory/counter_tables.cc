#include "core/store/memory/counter_tables.h"

#include <cassert>

namespace sluice {

void CounterTables::FinishWrite(Shard& shard, Table* table, const LimitName& limit, CounterKey key,
                                const Algorithm& rule, Counter& counter) {
  if (!counter.stored() && counter.state().empty()) return;
  if (table == nullptr) table = &shard.FindOrAdd(limit, rule.kind(), budget_);
  const ScopedMemoryAccount account(shard, *table, budget_);
  if (!counter.stored()) {
    table->Insert(key, counter.state(), rule);
  } else if (!counter.written()) {
    table->Erase(key.fingerprint);
  }
  if (table->should_widen()) table->Widen();
}

int64_t CounterTables::ForgetIdle(size_t shard_index, double least_load) {
  Shard& shard = shards_[shard_index];
  const ScopedLock lock(shard.lock);
  const auto forget_if_idle = [now = latest()](const Counter& counter) {
    return counter.rule().IsFresh(counter.state(), now) ? Table::Visited::kErase
                                                        : Table::Visited::kKeep;
  };
  shard.Sweep(forget_if_idle, least_load, budget_);
  return shard.size();
}

void CounterTables::RewindTo(Micros now) {
  const Micros before = latest_.exchange(now);
  assert(now <= before);
  const auto rewind = [&](const Counter& counter) {
    if (counter.rule().IsFresh(counter.state(), before)) return Table::Visited::kErase;
    counter.rule().Rewind(counter.state(), before - now, now);
    return Table::Visited::kChanged;
  };
  for (Shard& shard : shards_) {
    const ScopedLock lock(shard.lock);
    shard.Sweep(rewind, kLeastIdleLoad, budget_);
  }
}

int64_t CounterTables::CountClients() const {
  int64_t clients = 0;
  for (size_t i = 0; i < kClientShards; ++i) clients += shards_[i].size();
  return clients;
}

}  // namespace sluice
