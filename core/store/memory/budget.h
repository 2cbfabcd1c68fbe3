#ifndef SLUICE_CORE_STORE_MEMORY_BUDGET_H_
#define SLUICE_CORE_STORE_MEMORY_BUDGET_H_

#include <atomic>
#include <cstdint>

namespace sluice {

// The memory that the counters hold, against its cap. Thread-safe. Threads that ask at the same
// moment may each be granted the last of it, which is at most one table's growth for each.
class Budget {
 public:
  explicit Budget(int64_t max_bytes) : max_bytes_(max_bytes) {}

  int64_t max_bytes() const { return max_bytes_; }
  int64_t used_bytes() const { return used_bytes_.load(std::memory_order_relaxed); }
  void Add(int64_t bytes) {
    if (bytes != 0) used_bytes_.fetch_add(bytes, std::memory_order_relaxed);
  }

  // What the overflow counters of all limits may take.
  int64_t overflow_bytes() const { return max_bytes_ / 10; }

  // Where clients keep logs, newcomers stop early and leave room for the known ones' logs to grow.
  void ReserveForLogs(bool reserve) { tenths_for_newcomers_ = reserve ? 6 : 9; }
  bool AdmitsNewcomer(int64_t bytes) const {
    return bytes == 0 || used_bytes() + bytes <= max_bytes_ / 10 * tenths_for_newcomers_;
  }
  bool AdmitsLongerLog(int64_t bytes) const { return used_bytes() + bytes <= max_bytes_ / 10 * 9; }

  // Charges that met a shared counter, accepted or not, and logs that were coarsened.
  std::atomic<int64_t> overflows = 0;

 private:
  const int64_t max_bytes_;
  std::atomic<int64_t> used_bytes_ = 0;
  int tenths_for_newcomers_ = 9;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_BUDGET_H_
