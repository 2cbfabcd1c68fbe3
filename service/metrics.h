#ifndef SLUICE_SERVICE_METRICS_H_
#define SLUICE_SERVICE_METRICS_H_

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "core/decision/batch.h"
#include "service/refused_clients.h"

namespace sluice {

// What the server has decided since it started, for its metrics and status. Its size depends on the
// policies, never on the requests. Counts by policy and limit are kept in Policy::counts() and
// Limit::counts. Thread-safe.
class Metrics {
 public:
  // The upper bounds of the latency buckets, in nanoseconds. One more bucket holds the rest.
  static constexpr std::array<int64_t, 12> kLatencyBounds = {
      1'000,     5'000,     25'000,     100'000,    250'000,     500'000,
      1'000'000, 2'500'000, 10'000'000, 25'000'000, 100'000'000, 1'000'000'000};

  // Counts a decided batch, which took `latency`.
  void Count(const Batch& batch, std::chrono::nanoseconds latency);

  // Batches by how long they took to decide, not cumulative, and the sum of those times.
  std::array<std::atomic<int64_t>, kLatencyBounds.size() + 1> latency_buckets{};
  std::atomic<int64_t> latency_nanos = 0;
  // Requests that got an error: through their own fault, and through the store's.
  std::atomic<int64_t> invalid_requests = 0;
  std::atomic<int64_t> failed_requests = 0;
  std::atomic<int64_t> reloads = 0;
  std::atomic<int64_t> failed_reloads = 0;
  RefusedClients refused_clients;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_METRICS_H_
