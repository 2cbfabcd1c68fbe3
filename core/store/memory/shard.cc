#include "core/store/memory/shard.h"

namespace sluice {

Table& Shard::FindOrAdd(const LimitName& limit, AlgorithmKind kind, Budget& budget) {
  if (Table* table = Find(limit.id, kind)) return *table;
  auto& table = tables_[TableKey(limit.id, kind)];
  table = std::make_unique<Table>(budget.OpenTable(limit));
  budget.Add(table->limit(), table->bytes());
  return *table;
}

void Shard::ForEachTable(absl::FunctionRef<void(const Table&)> visit) const {
  for (const auto& [key, table] : tables_) visit(*table);
}

void Shard::Sweep(Table::Visitor visit, double least_load, Budget& budget) {
  for (auto next = tables_.begin(); next != tables_.end();)
    Sweep(next++, visit, least_load, budget);
  if (tables_.size() < tables_.capacity() / 4) tables_.rehash(0);
}

void Shard::Sweep(uint64_t limit_id, Table::Visitor visit, double least_load, Budget& budget) {
  for (const AlgorithmEntry* algorithm : Algorithms()) {
    const auto found = tables_.find(TableKey(limit_id, algorithm->kind));
    if (found != tables_.end()) Sweep(found, visit, least_load, budget);
  }
}

void Shard::Sweep(Tables::iterator entry, Table::Visitor visit, double least_load, Budget& budget) {
  Table& table = *entry->second;
  {
    const ScopedMemoryAccount account(*this, table, budget);
    table.Sweep(visit, least_load);
  }
  if (table.size() > 0) return;
  budget.Add(table.limit(), -table.bytes());
  budget.CloseTable(table.limit());
  recent_ = nullptr;
  tables_.erase(entry);
}

}  // namespace sluice
