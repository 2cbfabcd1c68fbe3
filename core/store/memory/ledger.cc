#include "core/store/memory/ledger.h"

#include <utility>

#include "absl/container/flat_hash_map.h"

namespace sluice {

void Ledger::Redefine(std::vector<Definition> definitions,
                      absl::FunctionRef<void(absl::FunctionRef<void()>)> pause) {
  const std::lock_guard upkeep(upkeep_);
  absl::flat_hash_map<Definition::Identity, std::shared_ptr<Counters>> old;
  for (const auto& counters : counters_) old.emplace(counters->definition().identity(), counters);

  std::vector<std::shared_ptr<Counters>> next;
  std::vector<uint32_t> overflow_slots;
  std::vector<std::pair<Counters*, std::shared_ptr<Counters>>> successions;
  bool has_client_logs = false;
  for (Definition& definition : definitions) {
    has_client_logs |= definition.has_client_logs();
    overflow_slots.push_back(definition.overflow_slots);
    auto previous = old.extract(definition.identity());
    if (previous && previous.mapped()->definition().HasSameRules(definition)) {
      next.push_back(previous.mapped());
      continue;
    }
    next.push_back(std::make_shared<Counters>(std::move(definition), budget_));
    if (previous) successions.emplace_back(next.back().get(), previous.mapped());
  }

  pause([&] {
    const std::lock_guard listing(listing_);
    for (const auto& [successor, previous] : successions) successor->Succeed(*previous, latest());
    for (uint32_t i = 0; i < next.size(); ++i) next[i]->Place(i, overflow_slots[i]);
    counters_.swap(next);
    migrating_ = true;
    budget_.ReserveForLogs(has_client_logs);
  });

  for (size_t shard = 0; shard < kShards && !successions.empty(); ++shard) {
    const std::lock_guard lock(locks_[shard]);
    for (const auto& succession : successions) succession.first->Migrate(shard);
  }
  migrating_ = false;
}

std::vector<const Definition*> Ledger::definitions() const {
  std::vector<const Definition*> definitions;
  definitions.reserve(counters_.size());
  for (const auto& counters : counters_) definitions.push_back(&counters->definition());
  return definitions;
}

size_t Ledger::Sweep(size_t shard, Recorder* recorder) {
  const std::lock_guard upkeep(upkeep_);
  return SweepDuringUpkeep(shard, recorder);
}

size_t Ledger::TrySweep(size_t shard) {
  const std::unique_lock upkeep(upkeep_, std::try_to_lock);
  return upkeep.owns_lock() ? SweepDuringUpkeep(shard, nullptr) : 0;
}

size_t Ledger::SweepDuringUpkeep(size_t shard, Recorder* recorder) {
  size_t left = 0;
  const std::lock_guard lock(locks_[shard]);
  const Micros now = latest();
  for (const auto& counters : counters_) left += counters->Sweep(shard, now, recorder);
  if (recorder != nullptr) recorder->Commit(now);
  return left;
}

void Ledger::WhileDefined(absl::FunctionRef<void()> read) const {
  const std::lock_guard upkeep(upkeep_);
  read();
}

int64_t Ledger::CountClients() const {
  const std::lock_guard listing(listing_);
  int64_t clients = 0;
  for (const auto& counters : counters_) {
    if (counters->definition().scope == Scope::kClient) clients += counters->size(Part::kOwn);
  }
  return clients;
}

}  // namespace sluice
