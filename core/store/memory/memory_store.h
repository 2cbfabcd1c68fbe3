#ifndef SLUICE_CORE_STORE_MEMORY_MEMORY_STORE_H_
#define SLUICE_CORE_STORE_MEMORY_MEMORY_STORE_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "absl/types/span.h"
#include "core/base/clock.h"
#include "core/base/periodic_task.h"
#include "core/store/fingerprint.h"
#include "core/store/memory/ledger.h"
#include "core/store/memory/recorder.h"
#include "core/store/store.h"

namespace sluice {

struct MemoryOptions {
  // Null means that requests carry their time. It must outlive the store.
  const Clock* clock = nullptr;
  // The cap on the clients' state.
  int64_t max_bytes = std::numeric_limits<int64_t>::max();
  // Idle state is forgotten in small steps: by a thread of the store's own, or else by the calls
  // that decide, in proportion to their number.
  bool sweep_in_background = false;
};

// Keeps the counters in this process.
class MemoryStore final : public Store {
 public:
  explicit MemoryStore(const MemoryOptions& options);

  // Goes on from a ledger whose keys were made with `key`, and tells `recorder`, which must outlive
  // it, of every change. If the clock is behind the ledger, time goes on from the ledger's.
  MemoryStore(const MemoryOptions& options, std::unique_ptr<Ledger> ledger,
              const FingerprintKey& key, Recorder* recorder);

  bool uses_caller_time() const override { return options_.clock == nullptr; }
  bool Decide(Batch& batch, const Done& done) override;
  void ApplyPolicies(const std::shared_ptr<const PolicySet>& policies,
                     SwitchOver switch_over) override;
  StoreStatus status() const override;

  // Forgets, now, every counter that is as new. It changes no decision.
  void ForgetIdle();

  Ledger& ledger() const { return *ledger_; }

 private:
  // The counters of one limit: for its own settings, and for its overrides'.
  struct Binding {
    Counters* plain;
    Counters* overridden;
  };

  Counters& CountersOf(const Check& check) const {
    const Binding& binding = bindings_[check.limit->index];
    return *(check.tag == kNoOverride ? binding.plain : binding.overridden);
  }
  Micros ReadClock() const { return uses_caller_time() ? 0 : options_.clock->Now() + clock_lag_; }

  void MakeKeys(absl::Span<Check> checks) const;
  // Decides as many of the requests as make a group, from the first on, and returns that number.
  size_t DecideGroup(Batch& batch, absl::Span<Request> requests, Micros clock_time);
  // Returns whether it changed anything. `counters` and `states` have room for every check.
  bool DecideLocked(Request& request, absl::Span<Check> checks, Micros now, Counter* counters,
                    State** states);
  void ForgetOverridden(const Limit& limit, size_t place);
  void SweepInProportion(size_t requests);
  PeriodicTask::Pause SweepInBackground();

  const MemoryOptions options_;
  const std::unique_ptr<Ledger> ledger_;
  const FingerprintKey key_;
  Recorder* const recorder_;
  Micros clock_lag_ = 0;
  std::vector<Binding> bindings_;  // By Limit::index.

  alignas(64) std::atomic<int64_t> requests_until_sweep_ = 0;
  std::atomic<size_t> next_sweep_ = 0;
  std::chrono::steady_clock::duration pass_time_{};
  int64_t logged_overflows_ = 0;
  std::atomic<bool> overflowing_ = false;
  PeriodicTask sweeper_;  // Last, so that it stops first.
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_MEMORY_STORE_H_
