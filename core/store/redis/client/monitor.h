#ifndef SLUICE_CORE_STORE_REDIS_CLIENT_MONITOR_H_
#define SLUICE_CORE_STORE_REDIS_CLIENT_MONITOR_H_

#include <functional>

#include "absl/status/status.h"
#include "core/units.h"

namespace sluice::redis {

// How often Redis is asked how it stands.
inline constexpr Micros kCalmInterval = kSecond;
inline constexpr Micros kTroubleInterval = 50 * kMillisecond;

// Keeps Nodes told which node has each slot. Not thread-safe.
class Monitor {
 public:
  // Gets why the nodes are not known, or OK, and whether they are a cluster.
  using OnOutcome = std::function<void(const absl::Status&, bool is_cluster)>;

  virtual ~Monitor() = default;
  // Brings the next look forward, as something has failed.
  virtual void RefreshSoon() = 0;
};

}  // namespace sluice::redis

#endif  // SLUICE_CORE_STORE_REDIS_CLIENT_MONITOR_H_
