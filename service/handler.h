#ifndef SLUICE_SERVICE_HANDLER_H_
#define SLUICE_SERVICE_HANDLER_H_

#include <atomic>
#include <chrono>
#include <cstdint>

#include "core/limiter/limiter.h"
#include "service/backups.h"
#include "service/call_budget.h"
#include "service/metrics.h"
#include "sluice/v1/rate_limiter.pb.h"

namespace sluice {

// What the calls of every listener share. Thread-safe.
class Handler {
 public:
  explicit Handler(Limiter& limiter, int64_t max_call_bytes = CallBudget::kDefaultBytes)
      : limiter_(limiter), call_budget_(max_call_bytes), backups_(limiter.store()) {}

  Limiter& limiter() const { return limiter_; }
  Metrics& metrics() { return metrics_; }
  CallBudget& call_budget() { return call_budget_; }
  Backups& backups() { return backups_; }

  v1::GetStatusResponse GetStatus() const;

  // Whether the server should be sent requests: it answers them, and it is not stopping.
  bool ready() const { return !draining_ && limiter_.ready(); }
  void BeginDraining() { draining_ = true; }

  // What gRPC's health checks say: ready(), as of the last update. That returns whether it changed.
  bool serving() const { return serving_; }
  bool UpdateServing() {
    const bool now = ready();
    return serving_.exchange(now) != now;
  }

 private:
  Limiter& limiter_;
  std::atomic<bool> draining_ = false;
  std::atomic<bool> serving_ = ready();
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  Metrics metrics_;
  CallBudget call_budget_;
  Backups backups_;
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_HANDLER_H_
