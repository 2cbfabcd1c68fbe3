#ifndef SLUICE_SERVICE_METRICS_H_
#define SLUICE_SERVICE_METRICS_H_

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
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

  // Why a call may get no decision: its error's code, its label, and what to tell the operator.
  struct RejectionCause {
    absl::StatusCode code;
    absl::string_view label;
    absl::string_view words;
  };
  static constexpr auto kRejectionCauses = std::to_array<RejectionCause>({
      {absl::StatusCode::kUnauthenticated, "unauthenticated",
       "had no valid token or certificate. Envoy lets such requests pass"},
      {absl::StatusCode::kPermissionDenied, "forbidden", "lacked the right to their method"},
      {absl::StatusCode::kUnimplemented, "unknown_method",
       "were for no method or path of their port"},
      {absl::StatusCode::kInvalidArgument, "malformed", "were malformed"},
      {absl::StatusCode::kResourceExhausted, "too_large",
       "were too large, or found --max-call-memory used up"},
      {absl::StatusCode::kCancelled, "cancelled",
       "were given up by their callers before an answer"},
      {absl::StatusCode::kDeadlineExceeded, "late",
       "passed their deadline undecided, or kept the server waiting too long"},
  });

  // Counts a decided batch.
  void Count(const Batch& batch);
  // Counts calls that each took so long from their arrival to their decision.
  void CountLatency(std::chrono::nanoseconds latency, int64_t calls);
  // Counts a call that ends with this error before the limiter has seen it.
  void CountRejection(const absl::Status& error);

  std::array<std::atomic<int64_t>, kRejectionCauses.size()> rejections{};
  // Calls by their latency, not cumulative, and the sum of those times.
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
