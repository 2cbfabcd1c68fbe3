#include "core/policy/spec.h"

namespace sluice {

LimitSpec ClientBucket(int64_t burst, Micros refill_every) {
  return {"client", {AlgorithmKind::kTokenBucket, 1, refill_every, burst}, Scope::kClient};
}

LimitSpec ServiceWindow(int64_t limit, Micros window) {
  return {"service", {AlgorithmKind::kSlidingWindow, limit, window}, Scope::kService};
}

}  // namespace sluice
