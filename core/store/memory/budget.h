#ifndef SLUICE_CORE_STORE_MEMORY_BUDGET_H_
#define SLUICE_CORE_STORE_MEMORY_BUDGET_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/mutex.h"
#include "core/policy/policy.h"

namespace sluice {

// The memory of one limit's counters. It exists for as long as any do, whether or not the policies
// still have the limit.
class LimitMemory {
 public:
  explicit LimitMemory(const LimitName& name)
      : id_(name.id), scope_(name.scope), policy_(name.policy), limit_(name.limit) {}

  LimitName name() const { return {id_, scope_, policy_, limit_}; }
  int64_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

 private:
  friend class Budget;
  friend class Evictor;

  const uint64_t id_;
  const Scope scope_;
  const std::string policy_;
  const std::string limit_;
  std::atomic<int64_t> bytes_ = 0;
  uint32_t tables_ = 0;      // Under Budget's lock.
  uint32_t next_shard_ = 0;  // Under Evictor's.
};

// The memory that the counters hold, by limit, against its cap. Thread-safe.
class Budget {
 public:
  explicit Budget(int64_t max_bytes) : max_bytes_(max_bytes) {}

  int64_t max_bytes() const { return max_bytes_; }
  int64_t used_bytes() const { return client_bytes() + Read(service_bytes_); }
  int64_t client_bytes() const { return client_growth() - Read(client_shrinkage_); }
  // All that clients' counters have ever taken.
  int64_t client_growth() const { return Read(client_growth_); }

  // Whether clients' counters must be forgotten. A little is kept free for the tables that grow
  // meanwhile. Service-wide counters are never forgotten, and leave clients half the cap at least.
  bool IsShort() const {
    const int64_t room = max_bytes_ - std::min(Read(service_bytes_), max_bytes_ / 2);
    return client_bytes() > room - room / 32;
  }

  // Each table of a limit is opened once and closed once.
  LimitMemory& OpenTable(const LimitName& name) ABSL_LOCKS_EXCLUDED(lock_);
  void CloseTable(LimitMemory& limit) ABSL_LOCKS_EXCLUDED(lock_);
  void Add(LimitMemory& limit, int64_t bytes);

  // The limits that have tables.
  std::vector<std::shared_ptr<LimitMemory>> Limits() const ABSL_LOCKS_EXCLUDED(lock_);

 private:
  static int64_t Read(const std::atomic<int64_t>& count) {
    return count.load(std::memory_order_relaxed);
  }

  const int64_t max_bytes_;
  std::atomic<int64_t> client_growth_ = 0;
  std::atomic<int64_t> client_shrinkage_ = 0;
  std::atomic<int64_t> service_bytes_ = 0;

  mutable BriefLock lock_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<LimitMemory>> limits_ ABSL_GUARDED_BY(lock_);
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_BUDGET_H_
