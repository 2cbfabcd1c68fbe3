#ifndef SLUICE_CORE_STORE_MEMORY_MEMORY_STORE_H_
#define SLUICE_CORE_STORE_MEMORY_MEMORY_STORE_H_

#include <cstdint>
#include <limits>
#include <memory>

#include "core/clock.h"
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
class MemoryStore : public Store {
 public:
  explicit MemoryStore(const MemoryOptions& options);
  ~MemoryStore() override;

  bool uses_caller_time() const override;
  bool Decide(Batch& batch, const Done& done) override;
  void Adopt(const std::shared_ptr<const PolicySet>& policies, SwitchOver switch_over) override;
  StoreStatus status() const override;

  // Forgets, now, every counter that is as new. It changes no decision.
  void ForgetIdle();
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_MEMORY_STORE_H_
