#ifndef SLUICE_SERVICE_HANDLER_H_
#define SLUICE_SERVICE_HANDLER_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>

#include "absl/status/status.h"
#include "core/decision/batch.h"
#include "core/limiter/limiter.h"
#include "service/metrics.h"
#include "sluice/v1/rate_limiter.pb.h"

namespace sluice {

// Called once with a call's outcome, before the call returns or later on another thread.
using Reply = std::function<void(const absl::Status&)>;

// What every transport calls, once it has checked access. Thread-safe, and never waits on the
// network. A call's messages and its batch, which is only room to work in, must live until it
// replies.
class Handler {
 public:
  explicit Handler(Limiter& limiter) : limiter_(limiter) {}

  // Decides a batch that the transport has filled, and counts and times it.
  void Decide(Batch& batch, Done done);
  // The same for one that is filled under the policies that will decide it.
  void Decide(Batch& batch, Limiter::Fill fill, Done done);

  void Allow(const v1::AllowRequest& request, v1::AllowResponse& response, Batch& batch,
             Reply reply);
  void RetryAfter(const v1::RetryAfterRequest& request, v1::RetryAfterResponse& response,
                  Batch& batch, Reply reply);
  void Adjust(const v1::AdjustRequest& request, v1::AdjustResponse& response, Batch& batch,
              Reply reply);
  void Reset(const v1::ResetRequest& request, v1::ResetResponse& response, Batch& batch,
             Reply reply);
  v1::GetStatusResponse GetStatus() const;

  // Whether the server should be sent requests: the store is ready, and it is not stopping.
  bool ready() const { return !draining_ && limiter_.store().status().ready; }
  void BeginDraining() { draining_ = true; }

  Limiter& limiter() const { return limiter_; }
  Metrics& metrics() { return metrics_; }

 private:
  template <typename Message, typename Response>
  void DecideOne(const Message& request, Response& response, Batch& batch, Reply reply);

  Limiter& limiter_;
  Metrics metrics_;
  std::atomic<bool> draining_ = false;
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace sluice

#endif  // SLUICE_SERVICE_HANDLER_H_
