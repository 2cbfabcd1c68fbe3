#ifndef SLUICE_CORE_STORE_MEMORY_EVICTOR_H_
#define SLUICE_CORE_STORE_MEMORY_EVICTOR_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/base/mutex.h"
#include "core/store/memory/counter_tables.h"

namespace sluice {

// Keeps the counters within the memory cap by forgetting some: those of the limit that takes the
// most memory, and among them those that have used the smallest share of it. Thread-safe.
//
// It works a shard at a time. A sample of the limit's counters gives a share at which to cut, and
// every counter of the shard that has used no more is forgotten. Under a flood that is a large part
// of the shard, so each new client pays for only a few counters to be looked at.
class Evictor {
 public:
  explicit Evictor(CounterTables& tables) : tables_(tables) {}

  // Returns once memory is not short. The caller holds no shard's lock.
  void MakeRoom() ABSL_LOCKS_EXCLUDED(mutex_);

  // Counters that were as new anyway are not counted.
  int64_t forgotten() const { return forgotten_; }
  double largest_share() const { return largest_share_; }
  // Whether any was forgotten in the last few seconds.
  bool is_active() const { return std::chrono::steady_clock::now() < active_until_.load(); }

 private:
  struct Ranked {
    int64_t bytes;
    std::shared_ptr<LimitMemory> limit;

    bool operator<(const Ranked& other) const { return bytes < other.bytes; }
  };

  // Null if no limit has clients' counters.
  LimitMemory* LargestLimit() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Rank() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  double SampleCutoff(const LimitMemory& limit) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // In the next shard that has any of the limit's counters. Returns how many it looked at.
  int64_t ForgetUpTo(double cutoff, LimitMemory& limit) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  CounterTables& tables_;
  std::atomic<int64_t> forgotten_ = 0;
  std::atomic<double> largest_share_ = 0;
  std::atomic<std::chrono::steady_clock::time_point> active_until_{};

  Mutex mutex_;
  // A heap of the limits by the memory that each had when it was last looked at.
  std::vector<Ranked> ranking_ ABSL_GUARDED_BY(mutex_);
  int64_t growth_when_ranked_ ABSL_GUARDED_BY(mutex_) = 0;
  // The latest sample: whose it is, its result, and for how many more counters it will do.
  uint64_t sampled_limit_ ABSL_GUARDED_BY(mutex_) = 0;
  double cutoff_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t visits_left_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_EVICTOR_H_
