#ifndef SLUICE_CORE_STORE_MEMORY_SHARD_H_
#define SLUICE_CORE_STORE_MEMORY_SHARD_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/base/mutex.h"
#include "core/policy/policy.h"
#include "core/store/memory/budget.h"
#include "core/store/memory/table.h"

namespace sluice {

// Some of the counters of every limit, and the lock over them. A table is made for its first
// counter and dropped by the sweep after its last, so a limit that has none costs nothing.
class alignas(64) Shard {
 public:
  BriefLock lock;

  // Null if there is no such table. One that is found lasts while the lock is held.
  Table* Find(uint64_t limit_id, AlgorithmKind kind) ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock) {
    const uint64_t key = TableKey(limit_id, kind);
    if (recent_ != nullptr && recent_key_ == key) return recent_;
    const auto found = tables_.find(key);
    if (found == tables_.end()) return nullptr;
    recent_key_ = key;
    return recent_ = found->second.get();
  }
  Table& FindOrAdd(const LimitName& limit, AlgorithmKind kind, Budget& budget)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock);

  void ForEachTable(absl::FunctionRef<void(const Table&)> visit) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock);

  // As Table::Sweep, for every table or for those of one limit.
  void Sweep(Table::Visitor visit, double least_load, Budget& budget)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock);
  void Sweep(uint64_t limit_id, Table::Visitor visit, double least_load, Budget& budget)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock);

  // How many counters it has. Thread-safe.
  int64_t size() const { return size_.load(std::memory_order_relaxed); }

 private:
  friend class ScopedMemoryAccount;
  using Tables = absl::flat_hash_map<uint64_t, std::unique_ptr<Table>>;

  static uint64_t TableKey(uint64_t limit_id, AlgorithmKind kind) {
    return limit_id + static_cast<uint64_t>(kind);
  }
  void Sweep(Tables::iterator entry, Table::Visitor visit, double least_load, Budget& budget)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock);

  // The table that was last found, on the lock's cache line.
  uint64_t recent_key_ ABSL_GUARDED_BY(lock) = 0;
  Table* recent_ ABSL_GUARDED_BY(lock) = nullptr;
  std::atomic<int64_t> size_ = 0;
  Tables tables_ ABSL_GUARDED_BY(lock);
};

// Accounts for whatever happens to a table during its lifetime, under the shard's lock.
class ScopedMemoryAccount {
 public:
  ScopedMemoryAccount(Shard& shard, const Table& table, Budget& budget)
      : shard_(shard), table_(table), budget_(budget), size_(table.size()), bytes_(table.bytes()) {
    shard.lock.AssertHeld();
  }
  ScopedMemoryAccount(const ScopedMemoryAccount&) = delete;
  ScopedMemoryAccount& operator=(const ScopedMemoryAccount&) = delete;
  ~ScopedMemoryAccount() {
    shard_.size_.store(shard_.size() + static_cast<int64_t>(table_.size() - size_),
                       std::memory_order_relaxed);
    if (table_.bytes() != bytes_) budget_.Add(table_.limit(), table_.bytes() - bytes_);
  }

 private:
  Shard& shard_;
  const Table& table_;
  Budget& budget_;
  const size_t size_;
  const int64_t bytes_;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_SHARD_H_
