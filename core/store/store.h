#ifndef SLUICE_CORE_STORE_STORE_H_
#define SLUICE_CORE_STORE_STORE_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "core/decision/batch.h"
#include "core/policy/policy.h"

namespace sluice {

struct StoreStatus {
  absl::string_view kind;  // "memory", "disk" or "redis".
  bool ready = true;       // It can decide requests now.
  std::string problem;     // Empty when all is well.
  int64_t clients = 0;     // Per-client counters in this process.
  int64_t memory_bytes = 0;
  int64_t max_memory_bytes = 0;
  int64_t overflows = 0;  // Charges decided less than exactly, for want of memory.
  int64_t errors = 0;
  int64_t disk_bytes = 0;
};

// Keeps the counters, and decides each request against them atomically. Thread-safe. A store's
// time never goes back: a request is decided no earlier than the latest one that changed anything.
class Store {
 public:
  // Puts the new policies in force, and runs its argument at that moment, while no call to Decide
  // is under way. Decisions wait for it, so the argument must be quick.
  using SwitchOver = absl::FunctionRef<void(absl::FunctionRef<void()>)>;

  // Every batch that it was given is done before it is gone.
  virtual ~Store() = default;

  // Whether requests carry their time, rather than the store reading a clock.
  virtual bool uses_caller_time() const = 0;

  // Decides each request of the batch that has no error yet, in order. Never waits on the network.
  // Returns true if the batch is decided. Otherwise it calls a copy of `done` later, on another
  // thread, which may come before this call returns.
  virtual bool Decide(Batch& batch, const Done& done) = 0;

  // Carries usage over to `policies`, calling `switch_over` once. It is called before the first
  // decision, and never by two threads at once.
  virtual void ApplyPolicies(const std::shared_ptr<const PolicySet>& policies,
                             SwitchOver switch_over) = 0;

  virtual StoreStatus status() const = 0;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_STORE_H_
